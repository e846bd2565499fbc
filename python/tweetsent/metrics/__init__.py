"""`evaluate`: how well a model's labels match true ones. No answer counts as wrong."""

from tweetsent.metrics.counts import ConfusionMatrix, MultiLabelCounts
from tweetsent.metrics.evaluator import Evaluator, evaluate
from tweetsent.metrics.results import ClassMetrics, CoveragePoint, Evaluation

__all__ = [
    "ClassMetrics",
    "ConfusionMatrix",
    "CoveragePoint",
    "Evaluation",
    "Evaluator",
    "MultiLabelCounts",
    "evaluate",
]
