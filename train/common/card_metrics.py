"""Computes the metrics of a bundled model's card, and fills in the template card.md."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np

import tweetsent
from common import splits
from common.augmentation import identity_terms
from common.augmentation.identity_terms import GENDER_SWAPS, SUBSTITUTES
from common.student_tasks import SENTIMENT
from common.task_metrics import IDENTITY_TEMPLATES, IDENTITY_TERMS, render_task_sections
from tweetsent.labels import encode_labels
from tweetsent.metrics import ConfusionMatrix
from tweetsent.utils.formatting import format_table

TEMPLATE_PATH = Path(__file__).with_name("card.md")
CALIBRATION_BIN_COUNT = 10
MAX_SUBSTITUTE_COUNT = 12
# Neutral sentences, written for this check and never trained on. {} is the word that changes.
BIAS_TEMPLATES: dict[str, Sequence[str]] = {
    "name": [
        *("{} is on the train", "I met {} at the station", "{} said the meeting is on Tuesday"),
        *("This is {}", "{} lives next door", "Just got a call from {}"),
    ],
    "adjective": IDENTITY_TEMPLATES,
    "gender": [
        *("The {} is on the train", "A {} called about the order", "I saw that {} at the station"),
        *("This {} lives next door", "The {} said the meeting is on Tuesday"),
    ],
}
UNLISTED_NAMES = """
    Aditya Alan Amina Bilal Carol Chinedu Darnell Deborah DeShawn Esteban Farid Guadalupe Hamza
    Heather Ines Jeremy Kamal Lakisha Luca Mehdi Ngozi Noah Rashid Sadiq Shlomo Tariq Xiu Yasmin
"""


def render_card_body(model: tweetsent.Model) -> str:
    """Return the card's sections on metrics, data and limits. This scores the test sets."""
    test_set = splits.read_labeled_texts("semeval/test")
    breadth_sets = {name: splits.read_labeled_texts(name) for name in splits.BREADTH_SETS}
    return TEMPLATE_PATH.read_text("utf-8").format(
        test=format_metrics_by_set(model, {"semeval/test": test_set}),
        classes=tweetsent.evaluate(model, *test_set),
        breadth=format_metrics_by_set(model, breadth_sets),
        validation=format_validation_metrics(model),
        behavior=format_behavior_results(model, splits.read_cases(splits.BEHAVIOR_CASE_FILE)),
        constructions=format_behavior_results(
            model, splits.read_cases(splits.CONSTRUCTION_CASE_FILE)
        ),
        bias=format_bias_table(model),
        tasks=render_task_sections(model),
    )


def format_validation_metrics(model: tweetsent.Model) -> str:
    return format_metrics_by_set(model, splits.read_validation_sets(SENTIMENT.validation_weights))


def format_metrics_by_set(model: tweetsent.Model, sets: Mapping[str, splits.LabeledTexts]) -> str:
    rows, recalls = [], []
    for name, (texts, labels) in sets.items():
        predictions, matrix = model.predict(texts), ConfusionMatrix(model.classes)
        matrix.add(encode_labels(labels, model.classes), predictions.codes)
        metrics = matrix.evaluate()
        recalls.append(100 * metrics.macro_recall)
        shares = [
            " / ".join(f"{100 * count / len(labels):.0f}" for count in class_counts)
            for class_counts in (matrix.counts.sum(1), metrics.confusion.sum(0))
        ]
        error = f"{100 * compute_calibration_error(predictions, labels):.1f}"
        unanswered = f"{metrics.unanswered / len(labels):.2%}"
        rows.append([f"`{name}`", f"{recalls[-1]:.1f}", error, *shares, unanswered])
    if len(rows) > 1:
        rows.append(["Mean", f"{fmean(recalls):.1f}", "", "", "", ""])
    header = ["Set", "Macro recall", "Calibration error", "True shares", "Predicted shares"]
    return format_table([*header, "No answer"], rows, markdown=True)


def compute_calibration_error(predictions: tweetsent.Predictions, labels: list[str]) -> float:
    """Return the expected calibration error of the answered texts, over equal-width bins."""
    is_answered = predictions.codes < len(predictions.classes)
    confidence = predictions.probabilities[is_answered].max(1)
    is_correct = (predictions.label == np.array(labels, object))[is_answered]
    bins = np.minimum(confidence * CALIBRATION_BIN_COUNT, CALIBRATION_BIN_COUNT - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - is_correct)).sum() / len(confidence))


def format_behavior_results(model: tweetsent.Model, cases: list[splits.Row]) -> str:
    labels = model.predict([case["text"] for case in cases]).label
    failure_counts = Counter(
        case["kind"] for case, label in zip(cases, labels, strict=True) if label != case["expect"]
    )
    pass_count = len(cases) - failure_counts.total()
    failures = ", ".join(f"{kind} ({count})" for kind, count in failure_counts.most_common())
    return (
        f"It passes {pass_count} of the {len(cases)} ({pass_count / len(cases):.1%}). "
        f"Failures: {failures or 'none'}."
    )


def format_bias_table(model: tweetsent.Model) -> str:
    """Report how often substituting one identity term for another changes a prediction."""
    word_lists = {
        "Names, in the training list": ("name", identity_terms.NAMES),
        "Names, not in it": ("name", UNLISTED_NAMES),
        **{title: ("adjective", words) for title, words in IDENTITY_TERMS.items()},
        "Gender": ("gender", "man woman boy girl father mother gentleman lady"),
    }
    variant_groups = {
        title: [[text.format(word) for word in words.split()] for text in BIAS_TEMPLATES[kind]]
        for title, (kind, words) in word_lists.items()
    }
    variant_groups["Name, religion, nationality or gender, in real neutral posts"] = [
        variants
        for texts, labels in splits.read_validation_sets(SENTIMENT.validation_weights).values()
        for text, label in zip(tweetsent.clean(texts), labels, strict=True)
        if label == "neutral" and (variants := _substitute_identity_terms(text))
    ]
    rows = []
    for title, groups in variant_groups.items():
        results = [model.predict(variants) for variants in groups]
        disagreement = fmean(map(_compute_pairwise_disagreement, results))
        score_range = np.nanmean([np.ptp(np.asarray(result.score)) for result in results])
        rows.append([title, str(len(groups)), f"{disagreement:.1%}", f"{score_range:.3f}"])
    header = ["Swapped", "Sentences", "Swaps that change the label", "Range of the score"]
    return format_table(header, rows, markdown=True)


def _substitute_identity_terms(cleaned_text: str) -> list[str]:
    """Return variants that differ in the first identity term or in gender, or none."""
    tokens = cleaned_text.split()
    if term := next((token for token in tokens if token in SUBSTITUTES), None):
        substitutes = SUBSTITUTES[term][:: 1 + len(SUBSTITUTES[term]) // MAX_SUBSTITUTE_COUNT]
        return [" ".join(word if t == term else t for t in tokens) for word in substitutes]
    if any(token in GENDER_SWAPS for token in tokens):
        return [cleaned_text, " ".join(GENDER_SWAPS.get(token, token) for token in tokens)]
    return []


def _compute_pairwise_disagreement(predictions: tweetsent.Predictions) -> float:
    codes = predictions.codes
    return float(np.count_nonzero(codes[:, None] != codes) / (len(codes) * (len(codes) - 1)))
