"""How new labels relate to the model that training starts from: classes, languages and words."""

from contextlib import suppress

import numpy as np

from tweetsent.labels import encode_labels
from tweetsent.storage.config import ModelConfig, TaskSpec
from tweetsent.text.encoders import Languages
from tweetsent.text.vocabulary import RESERVED_TOKENS, Vocabulary
from tweetsent.utils.typing import Texts

MAX_ADDED_TOKENS, MIN_ADDED_TOKEN_COUNT = 50_000, 2
# With this token, rust/vocab/mod.rs answers any text that has one known word.
ANY_SCRIPT_TOKEN = "<any-script>"


def select_base_task(base: ModelConfig, task: TaskSpec, name: str | None = None) -> str:
    """Return the task of `base` to start from: `name`, or the first that has all the classes of
    `task`, or else the default one."""
    if name is not None and name in base.tasks:
        return name
    for base_name, base_task in base.tasks.items():
        with suppress(ValueError):
            encode_labels(task.classes, base_task.classes)
            return base_name
    return next(iter(base.tasks))


def match_base_classes(base: TaskSpec, task: TaskSpec) -> list[int] | None:
    """Return, for each class of `task`, the index of the class of `base` with the same name or
    the nearest rank. Return `None` if the names differ and either task is unordered."""
    try:
        return [int(index) for index in encode_labels(task.classes, base.classes)]
    except ValueError:
        if not (base.ordered and task.ordered):
            return None
    middle = (len(base.classes) - 1) / 2
    # The factor breaks ties away from the middle: "somewhat negative" maps to "negative".
    return [round(middle + middle * rank * 1.001) for rank in np.linspace(-1, 1, len(task.classes))]


def merge_languages(first: Languages, second: Languages) -> Languages:
    """Return the languages of both, or `None` if either has no language check."""
    return None if first is None or second is None else tuple(dict.fromkeys(first + second))


def extend_vocabulary(base: Vocabulary, texts: Texts) -> Vocabulary:
    """Append the repeated words of `texts`. In a new language, many share the unknown id."""
    fitted = Vocabulary.fit(
        texts, MAX_ADDED_TOKENS, min_count=MIN_ADDED_TOKEN_COUNT, **base.options
    )
    tokens = list(dict.fromkeys(base.tokens + fitted.tokens))
    added = tokens[len(base) :]
    # A few hundred texts cover too little of a new script to pass the usual unknown-word check.
    if 2 * sum(map(str.isascii, added)) < len(added) and ANY_SCRIPT_TOKEN not in tokens:
        tokens.append(ANY_SCRIPT_TOKEN)
    return Vocabulary(tokens[len(RESERVED_TOKENS) :], subwords=base.subwords, **base.options)
