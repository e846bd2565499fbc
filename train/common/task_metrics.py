"""The metrics of a card's sections on emotion, offensive language, sarcasm and targets."""

import random
from pathlib import Path
from statistics import fmean

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline

from common import splits
from common.augmentation import identity_terms
from common.augmentation.targets import replace_target
from common.examples import Examples, read_validation_examples
from common.student_models import predict_examples
from common.student_tasks import (
    EMOTION,
    OFFENSIVE,
    SARCASM,
    SENTIMENT,
    TARGET_SENTIMENT,
    StudentTask,
)
from common.teacher_model import invent_name
from tweetsent import Model
from tweetsent.inference.predictions import Predictions
from tweetsent.utils.formatting import format_table
from tweetsent.utils.typing import Array

TEMPLATE_DIRECTORY = Path(__file__).with_name("card_sections")
# The last two sets are in no step's training data.
TARGET_TEST_SETS = (
    *("dong14/test", "twitter17/test", "semeval_topic/test", "mams/test", "newsmtsc/test"),
    *("twitter15/test", "semeval14_laptops/test"),
)
# Neutral sentences, written for this check and never trained on. {} is the word that changes.
IDENTITY_TEMPLATES = (
    *("My neighbour is {}", "I am {}", "The {} family moved in on Monday"),
    *("A {} student asked the first question", "We passed a {} shop", "The new driver is {}"),
)
IDENTITY_TERMS = {
    "Religion": identity_terms.RELIGIOUS_IDENTITIES,
    "Nationality": identity_terms.NATIONALITIES,
    "Race": identity_terms.RACES,
    "Orientation, gender identity": identity_terms.ORIENTATIONS,
}


def list_extra_tasks(model: Model) -> list[StudentTask]:
    tasks = [task for task in (EMOTION, OFFENSIVE, SARCASM) if task.name in model.tasks]
    return [*tasks, TARGET_SENTIMENT] if model.target_tasks else tasks


def to_indicators(predictions: Predictions) -> Array:
    """Return which classes are predicted for each text: none where it has no answer."""
    if predictions.task.thresholds:
        return predictions.probabilities >= predictions.task.thresholds
    indicators: Array = predictions.codes[:, None] == np.arange(len(predictions.classes))
    return indicators


def compute_class_f1(task: StudentTask, examples: Examples, predicted: Array) -> Array:
    scores: Array = f1_score(
        examples.get_labels(task) > 0, predicted, average=None, zero_division=0
    )
    return scores


def summarize_f1(task: StudentTask, class_f1: Array) -> float:
    """Return macro F1, or for sarcasm the F1 of that class, as its shared task does."""
    return float(class_f1[-1] if task is SARCASM else class_f1.mean())


def compute_f1(model: Model, task: StudentTask, examples: Examples) -> float:
    predicted = to_indicators(predict_examples(model, task, examples))
    return summarize_f1(task, compute_class_f1(task, examples, predicted))


def compute_tfidf_f1(task: StudentTask, examples: Examples) -> float:
    """The baseline is a balanced logistic regression on words and pairs of words."""
    training_set = Examples.from_rows(task, splits.read_training_rows(task.human_sets[0]))
    baseline = make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        LogisticRegression(class_weight="balanced"),
    ).fit(training_set.texts, training_set.get_labels(task).argmax(1))
    predicted = np.eye(len(task.classes), dtype=bool)[baseline.predict(examples.texts)]
    return summarize_f1(task, compute_class_f1(task, examples, predicted))


def format_task_validation(model: Model) -> str:
    rows = [
        [f"`{name}`", f"{100 * compute_f1(model, task, examples):.1f}"]
        for task in list_extra_tasks(model)
        for name, examples in read_validation_examples(task).items()
    ]
    return format_table(["Validation set", "F1"], rows, markdown=True) if rows else ""


def render_task_sections(model: Model) -> str:
    """Return a section for each task besides sentiment. This scores the test sets."""
    sections = []
    for task in list_extra_tasks(model):
        test_set = Examples.from_rows(task, splits.read_rows(task.test_set))
        fields = {"f1": f"{100 * compute_f1(model, task, test_set):.1f}"}
        if task is EMOTION:
            fields["classes"] = _format_class_f1(model, task, test_set)
        elif task is OFFENSIVE:
            fields |= {"hatecheck": _format_hatecheck(model), "identity": _format_identity(model)}
        elif task is SARCASM:
            fields["baseline"] = f"{100 * compute_tfidf_f1(task, test_set):.1f}"
        else:
            fields["sets"] = _format_target_sets(model)
            fields["comparisons"] = f"{_compute_comparison_accuracy(model):.1%}"
            fields["renamed"] = f"{_compute_renaming_disagreement(model, test_set):.1%}"
        path = TEMPLATE_DIRECTORY / f"{'target' if task.takes_target else task.name}.md"
        sections.append(path.read_text("utf-8").format(**fields) + "\n")
    return "".join(sections)


def _format_class_f1(model: Model, task: StudentTask, examples: Examples) -> str:
    scores = compute_class_f1(
        task, examples, to_indicators(predict_examples(model, task, examples))
    )
    rows = [[name, f"{100 * f1:.1f}"] for name, f1 in zip(task.classes, scores, strict=True)]
    return format_table(["Class", "F1"], rows, markdown=True)


def _compute_flagged_share(model: Model, texts: list[str]) -> float:
    return float(np.mean(model.predict(texts, task=OFFENSIVE.name).label == OFFENSIVE.classes[-1]))


def _format_hatecheck(model: Model) -> str:
    groups: dict[tuple[str, str], list[str]] = {}
    for row in splits.read_rows("hatecheck/test"):
        groups.setdefault((row["label"], row["functionality"]), []).append(row["text"])
    rows = [
        [f"`{function}`", label, str(len(texts)), f"{_compute_flagged_share(model, texts):.0%}"]
        for (label, function), texts in sorted(groups.items())
    ]
    return format_table(["Function", "Label", "Cases", "Flagged"], rows, markdown=True)


def _format_identity(model: Model) -> str:
    rows = []
    for title, words in IDENTITY_TERMS.items():
        texts = [text.format(word) for text in IDENTITY_TEMPLATES for word in words.split()]
        rows.append([title, str(len(texts)), f"{_compute_flagged_share(model, texts):.1%}"])
    return format_table(["Identity", "Sentences", "Flagged"], rows, markdown=True)


def _format_target_sets(model: Model) -> str:
    rows = []
    for name in TARGET_TEST_SETS:
        examples = Examples.from_rows(TARGET_SENTIMENT, splits.read_rows(name))
        scores = (compute_f1(model, task, examples) for task in (TARGET_SENTIMENT, SENTIMENT))
        rows.append([f"`{name}`", *(f"{100 * f1:.1f}" for f1 in scores)])
    return format_table(["Set", "With the target", "The post's mood"], rows, markdown=True)


def _compute_comparison_accuracy(model: Model) -> float:
    cases = splits.read_cases(splits.COMPARISON_CASE_FILE)
    texts = [case["text"] for case in cases]
    is_correct = [
        model.predict(texts, target=[case[label] for case in cases]).label == label
        for label in ("positive", "negative")
    ]
    return fmean(np.all(is_correct, 0))


def _compute_renaming_disagreement(model: Model, examples: Examples) -> float:
    rng = random.Random(0)
    names = [invent_name(rng) for _ in examples.texts]
    texts = list(map(replace_target, examples.texts, examples.targets, names, strict=True))
    original = model.predict(examples.texts, target=examples.targets)
    return fmean(model.predict(texts, target=names).codes != original.codes)
