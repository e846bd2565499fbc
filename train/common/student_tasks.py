"""The students' tasks: which teacher outputs label each, and which sets train and calibrate it."""

from dataclasses import dataclass
from itertools import accumulate

from common.teacher_model import EMOTIONS, SENTIMENTS


@dataclass(frozen=True)
class StudentTask:
    name: str
    classes: tuple[str, ...]
    teacher_weights: dict[str, float]
    """A soft label is the activation of this weighted mean of the teacher's outputs' logits."""
    human_sets: tuple[str, ...]
    """Their labels count as much as the teacher's, for the texts that have both."""
    validation_weights: dict[str, float]
    """How much each set counts when the class priors are chosen."""
    test_set: str
    label_column: str = "label"
    multi_label: bool = False
    takes_target: bool = False
    loss_weight: float = 1


SENTIMENT = StudentTask(
    "sentiment",
    SENTIMENTS,
    {"semeval/train": 0.7, "tse/train": 0.2, "dynasent/train": 0.1},
    ("semeval/train", "tse/train"),
    # gop is 61% negative and brands 6%, so each pulls the priors its own way.
    {
        "semeval/val": 0.35,
        "tse/train": 0.25,
        "gop/all": 0.2,
        "brands/all": 0.1,
        "selfdrive/all": 0.1,
    },
    "semeval/test",
)
EMOTION = StudentTask(
    "emotion",
    EMOTIONS,
    {"goemotions_fine/train": 1},
    ("goemotions_fine/train",),
    {"goemotions_fine/val": 1},
    "goemotions_fine/test",
    label_column="ekman",
    multi_label=True,
    loss_weight=0.7,
)
OFFENSIVE = StudentTask(
    "offensive",
    ("not_offensive", "offensive"),
    {"tweeteval_offensive/train": 1},
    ("tweeteval_offensive/train",),
    {"tweeteval_offensive/val": 1},
    "tweeteval_offensive/test",
    loss_weight=0.7,
)
SARCASM = StudentTask(
    "sarcasm",
    ("not_sarcasm", "sarcasm"),
    {"isarcasm/train": 1},
    ("isarcasm/train",),
    {"isarcasm/train": 1},
    "isarcasm/test",
    loss_weight=0.5,
)
_TARGET_WEIGHTS = {
    **{"semeval_topic/train": 0.35, "dong14/train": 0.25, "twitter17/train": 0.15},
    **{"newsmtsc/train": 0.1, "mams/train": 0.15},
}
# The task `sentiment`, in the rows that have a target.
TARGET_SENTIMENT = StudentTask(
    "sentiment",
    SENTIMENTS,
    _TARGET_WEIGHTS,
    tuple(_TARGET_WEIGHTS),
    {"semeval_topic/val": 0.35, "dong14/train": 0.25, "twitter17/val": 0.25, "mams/val": 0.15},
    "dong14/test",
    takes_target=True,
)
PLAIN_TASKS = (SENTIMENT, EMOTION, OFFENSIVE, SARCASM)
ALL_TASKS = (*PLAIN_TASKS, TARGET_SENTIMENT)

*_STARTS, COLUMN_COUNT = accumulate((len(task.classes) for task in PLAIN_TASKS), initial=0)
# Each task's part of a row of labels.
COLUMNS = {
    task.name: slice(start, start + len(task.classes))
    for task, start in zip(PLAIN_TASKS, _STARTS, strict=True)
}
