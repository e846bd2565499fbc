"""Applies every augmentation, and removes the rows that one has turned into a held-out text."""

import random
from dataclasses import replace

import numpy as np

import tweetsent
from common.augmentation.constructions import generate_construction_examples
from common.augmentation.identity_terms import swap_identity_terms
from common.augmentation.negation import NEGATED_NEGATIVE, generate_negation_examples
from common.augmentation.rewrites import generate_rewrites
from common.augmentation.targets import rename_targets, splice_opposites
from common.augmentation.templates import generate_contrasts, generate_identity_examples
from common.examples import Examples
from common.splits import find_uncontaminated_rows
from common.student_tasks import SENTIMENT
from tweetsent.text.targets import mark_target
from tweetsent.train.initialization import MODEL_CLEANING_OPTIONS
from tweetsent.train.inputs import TARGET_MARKERS


def augment_examples(examples: Examples) -> Examples:
    rng, has_target = random.Random(0), examples.has_target
    parts = [_augment_plain_rows(examples.filter_rows(~has_target), rng)]
    if has_target.any():
        parts.append(_augment_target_rows(examples.filter_rows(has_target), rng))
    augmented = Examples.concatenate(parts)
    # Similar texts become neighbors, which makes the file smaller.
    rows = find_uncontaminated_rows(augmented.texts, MODEL_CLEANING_OPTIONS)
    return augmented.select_rows(sorted(rows, key=augmented.texts.__getitem__))


def _augment_plain_rows(examples: Examples, rng: random.Random) -> Examples:
    """A generated row has only a sentiment label, since profanity or a join changes the others."""
    examples = replace(examples, texts=tweetsent.clean(examples.texts, **MODEL_CLEANING_OPTIONS))
    is_negated = np.array([bool(NEGATED_NEGATIVE.search(text)) for text in examples.texts])
    examples.get_labels(SENTIMENT)[is_negated] = np.nan
    sentiments = examples.list_sentiments()
    generators = (
        *(generate_rewrites, generate_contrasts),
        *(generate_negation_examples, generate_construction_examples),
    )
    generated = (Examples.from_sentiments(generate(sentiments, rng)) for generate in generators)
    examples = Examples.concatenate(
        [examples, *generated, generate_identity_examples(examples, rng)]
    )
    texts = [" ".join(swap_identity_terms(text.split(), rng)) for text in examples.texts]
    has_label = ~np.isnan(examples.labels).all(1)
    return replace(examples, texts=texts).filter_rows(has_label & np.array(list(map(bool, texts))))


def _augment_target_rows(examples: Examples, rng: random.Random) -> Examples:
    """These texts stay raw, because cleaning would remove a mention before it is marked."""
    pairs = zip(examples.texts, examples.targets, strict=True)
    is_named = [mark_target(text, target, TARGET_MARKERS) is not None for text, target in pairs]
    examples = examples.filter_rows(np.array(is_named))
    return Examples.concatenate([rename_targets(examples, rng), splice_opposites(examples, rng)])
