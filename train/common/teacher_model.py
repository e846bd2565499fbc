"""A teacher's outputs and input format. It has one output for each labeled set."""

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import emoji
import transformers

import tweetsent
from common.splits import Row

MAX_TOKENS = 96
SENTIMENTS = ("negative", "neutral", "positive")
EMOTIONS = ("anger", "disgust", "fear", "joy", "sadness", "surprise")
SENWAVE_MOODS = (
    *("annoyed", "anxious", "denial", "empathetic", "joking"),
    *("official_report", "optimistic", "pessimistic", "sad", "thankful"),
)
# Cleaning leaves this word unchanged, so it holds a target's position while mentions are masked.
TARGET_PLACEHOLDER = "tweetsenttarget"
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


@dataclass(frozen=True)
class Output:
    """The logits for one labelled set. Sets disagree on class boundaries, so none are shared."""

    training_set: str
    classes: tuple[str, ...] = SENTIMENTS
    validation_set: str | None = None
    max_row_count: int | None = None
    epochs: int = 1
    label_column: str = "label"
    multi_label: bool = False
    loss_weight: float = 1.0
    targets_are_names: bool = False
    """Whether a target can be replaced by an invented name without changing the label."""
    language: str | None = None
    """The only language to use, of a set that has several."""

    def filter_rows(self, rows: list[Row]) -> list[Row]:
        return [row for row in rows if not self.language or row["language"] == self.language]


@dataclass(frozen=True)
class Teacher:
    name: str
    """The prefix of its files in the run directory."""
    base_model: str
    frozen_layer_count: int
    outputs: tuple[Output, ...]

    @property
    def logit_count(self) -> int:
        return sum(len(output.classes) for output in self.outputs)

    @cached_property
    def logit_slices(self) -> dict[Output, slice]:
        slices, start = {}, 0
        for output in self.outputs:
            slices[output] = slice(start, start := start + len(output.classes))
        return slices

    def tokenize_inputs(self, inputs: Sequence[str]) -> list[list[int]]:
        """Return the token ids of normalized texts, truncated to `MAX_TOKENS`."""
        tokenizer = transformers.AutoTokenizer.from_pretrained(self.base_model)
        return list(tokenizer(list(inputs), truncation=True, max_length=MAX_TOKENS)["input_ids"])


# twitter15 and semeval14_laptops are left out, to test targets on sets that were not trained on.
OUTPUTS = (
    Output("semeval/train", validation_set="semeval/val"),
    Output("tse/train", validation_set="tse/train", max_row_count=12_000),
    Output("dynasent/train", validation_set="dynasent/train", max_row_count=20_000),
    Output(
        "goemotions_fine/train",
        EMOTIONS,
        "goemotions_fine/val",
        max_row_count=30_000,
        label_column="ekman",
        multi_label=True,
    ),
    Output("senwave/train", SENWAVE_MOODS, max_row_count=4_000, multi_label=True, loss_weight=0.3),
    Output("tweeteval_offensive/train", ("not_offensive", "offensive"), "tweeteval_offensive/val"),
    Output("davidson/train", ("neither", "offensive", "hate"), max_row_count=3_000),
    Output("hatemoji_build/train", ("not_hate", "hate"), "hatemoji_build/val", 3_000),
    Output("isarcasm/train", ("not_sarcasm", "sarcasm"), "isarcasm/train", epochs=2),
    Output("semeval_topic/train", SENTIMENTS, "semeval_topic/val", 10_000, targets_are_names=True),
    Output("dong14/train", validation_set="dong14/train", targets_are_names=True),
    Output("twitter17/train", validation_set="twitter17/val", targets_are_names=True),
    Output("newsmtsc/train", SENTIMENTS, "newsmtsc/val", 3_000, targets_are_names=True),
    Output("mams/train", validation_set="mams/val", max_row_count=7_000),
)
ENGLISH_TEACHER = Teacher("teacher", "FacebookAI/roberta-large", 12, OUTPUTS)


def normalize_for_teacher(texts: list[str], rewrite: Callable[[str], str] = str) -> list[str]:
    """Return posts in the form nearest to RoBERTa's pretraining text, with emoji as their names.

    Links are removed: in SemEval's training split they mark neutral posts, and many exports
    strip them. `rewrite` is applied to each cleaned text.
    """
    normalized = []
    for text in tweetsent.clean(texts, urls="remove", lowercase=False, skin_tones=False):
        text = re.sub(r"<user>( <user>)*", "@user", rewrite(text))
        text = re.sub(r" ([.,;:!?%]+)(?= |$)", r"\1", text)
        text = re.sub(r"(?<!\S)(\S+)( \1(?!\S)){2,}", r"\1 \1", text)
        if not text.isascii():
            text = emoji.replace_emoji(text, lambda _, data: data["en"].replace("_", " "))
        normalized.append(text)
    return normalized


def invent_name(rng: random.Random) -> str:
    return "".join(rng.choices(SYLLABLES, k=rng.randint(2, 3))).title()


def format_with_targets(texts: list[str], targets: list[str], names: list[str]) -> list[str]:
    """Return "About NAME: text" for each text, with every match of its target as "[NAME]"."""
    masked_texts = [
        re.sub(
            rf"(?:[@#] ?)?(?<!\w){re.escape(target.lstrip('@#'))}(?!\w)",
            f" {TARGET_PLACEHOLDER} ",
            text,
            flags=re.IGNORECASE,
        )
        for text, target in zip(texts, targets, strict=True)
    ]
    return [
        f"About {name}: {text.replace(TARGET_PLACEHOLDER, f'[{name}]')}"
        for text, name in zip(normalize_for_teacher(masked_texts), names, strict=True)
    ]
