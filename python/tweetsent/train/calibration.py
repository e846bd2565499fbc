"""Probability calibration by temperature scaling with one bias for each class, and thresholds."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from tweetsent.train.tasks import DEFAULT_THRESHOLD
from tweetsent.utils.typing import Floats

# These keep the adjustment near the identity when there are few validation texts.
TEMPERATURE_L2_PENALTY, BIAS_L2_PENALTY = 1.0, 5.0
# With fewer positive examples than this, a class's best threshold is mostly noise.
MIN_THRESHOLD_EXAMPLE_COUNT = 5
MIN_PROBABILITY, MIN_SIGMOID_PROBABILITY = 1e-30, 1e-7


class Calibration(NamedTuple):
    """The calibrated logits are `logits * scale + biases`."""

    scale: Floats
    """One factor, or one for each class if the classes are independent."""
    biases: Floats

    @torch.no_grad()
    def apply(self, layer: torch.nn.Linear, rows: slice = slice(None)) -> None:
        """Adjust those rows of a network's last layer in place."""
        scale = torch.from_numpy(self.scale)
        layer.weight[rows] *= scale[:, None]
        layer.bias[rows] = layer.bias[rows] * scale + torch.from_numpy(self.biases)


def fit_calibration(
    probabilities: Floats,
    labels: Floats,
    weights: Floats | None = None,
    *,
    multi_label: bool = False,
) -> Calibration:
    """Minimize the cross-entropy of validation texts.

    Args:
        probabilities: One output's probabilities for the texts, with NaN for no answer.
        labels: The true probabilities, with NaN for a missing label.
        weights: Factors of the loss that broadcast to `labels`: one for each class, or each row.
        multi_label: Whether the activation is a sigmoid.
    """
    is_known = ~np.isnan(probabilities + labels)
    loss_weights = torch.from_numpy(is_known * (1.0 if weights is None else weights)).double()
    targets = torch.from_numpy(np.nan_to_num(labels)).double()
    logits = torch.from_numpy(np.nan_to_num(probabilities, nan=0.5)).double()
    if multi_label:
        logits = logits.logit(MIN_SIGMOID_PROBABILITY)
    else:
        logits = logits.clamp(min=MIN_PROBABILITY).log()
    # A rare class's logits are all low, so scaling them about 0 would need a large bias.
    centers = logits.mean(0) * multi_label
    scale_count = logits.shape[1] if multi_label else 1
    log_scale = torch.zeros(scale_count, dtype=torch.double, requires_grad=True)
    biases = torch.zeros(logits.shape[1], dtype=torch.double, requires_grad=True)
    optimizer = torch.optim.LBFGS([log_scale, biases], max_iter=100, line_search_fn="strong_wolfe")

    def compute_loss() -> torch.Tensor:
        optimizer.zero_grad()
        adjusted = (logits - centers) * log_scale.exp() + centers + biases
        if multi_label:
            loss = binary_cross_entropy_with_logits(
                adjusted, targets, loss_weights, reduction="sum"
            )
        else:
            loss = cross_entropy(adjusted, targets * loss_weights, reduction="sum")
        loss += TEMPERATURE_L2_PENALTY * log_scale.square().sum()
        loss += BIAS_L2_PENALTY * biases.square().sum()
        loss.backward()
        return loss

    optimizer.step(compute_loss)
    scale = log_scale.exp()
    offsets = biases + centers * (1 - scale)
    return Calibration(scale.float().numpy(force=True), offsets.float().numpy(force=True))


def choose_thresholds(probabilities: Floats, labels: Floats) -> tuple[float, ...]:
    """Return the threshold that maximizes each class's F1. The arguments are as above."""
    return tuple(map(_choose_threshold, probabilities.T, labels.T, strict=True))


def _choose_threshold(probabilities: Floats, labels: Floats) -> float:
    from sklearn.metrics import precision_recall_curve

    is_known = ~np.isnan(probabilities + labels)
    applies = labels[is_known] >= DEFAULT_THRESHOLD
    if applies.sum() < MIN_THRESHOLD_EXAMPLE_COUNT:
        return DEFAULT_THRESHOLD
    precisions, recalls, candidates = precision_recall_curve(applies, probabilities[is_known])
    best_index = (precisions * recalls / (precisions + recalls).clip(1e-12))[:-1].argmax()
    # Any value in the gap below that text has the same F1. The middle generalizes best.
    lower_bound = candidates[best_index - 1] if best_index else 0
    return float(candidates[best_index] + lower_bound) / 2
