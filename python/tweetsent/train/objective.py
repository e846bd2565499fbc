"""The loss and the validation score of a classifier, on the same windows that inference uses."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import torch
from torch.nn.functional import logsigmoid

from tweetsent.storage.config import Architecture
from tweetsent.text.chunking import map_chunks
from tweetsent.text.encoders import EncodedTexts, Encoder, split_windows
from tweetsent.train.dataset import Dataset
from tweetsent.train.export.weights import TrainableNetwork
from tweetsent.train.outputs import Output
from tweetsent.train.tasks import Balance
from tweetsent.train.trainer import has_native_bfloat16, make_length_batches
from tweetsent.utils.typing import Array, Indices

MAX_TRAINING_TOKENS = 512


@dataclass(frozen=True)
class WeightedLabels:
    """One output's labels, with a row for each window. Missing labels are zeros."""

    output: Output
    positives: torch.Tensor
    """The weight of each class's log-probability in the loss."""
    negatives: torch.Tensor | None
    """If multi-label: the weight of the log-probability that the class does not apply."""

    def compute_loss(self, logits: torch.Tensor, row_indices: Indices) -> torch.Tensor:
        logits, positives = logits[:, self.output.columns], self.positives[row_indices]
        if self.negatives is None:
            return -(positives * logits.log_softmax(1)).sum()
        negatives = self.negatives[row_indices]
        return -(positives * logsigmoid(logits) + negatives * logsigmoid(-logits)).sum()

    def compute_score(self, logits: torch.Tensor) -> float:
        """Return the weighted accuracy, which is macro recall for hard labels and balanced weights.

        If multi-label, return the mean average precision, which needs no thresholds.
        """
        logits = logits[:, self.output.columns]
        if self.negatives is None:
            correct_weight = self.positives.gather(1, logits.argmax(1, keepdim=True)).sum()
            return float(correct_weight / self.positives.sum().clamp(min=1e-9))
        order = logits.argsort(dim=0, descending=True, stable=True)
        positives, negatives = self.positives.gather(0, order), self.negatives.gather(0, order)
        precisions = positives.cumsum(0) / (positives + negatives).cumsum(0).clamp(min=1e-9)
        return float(((precisions * positives).sum(0) / positives.sum(0).clamp(min=1e-9)).mean())


class WindowedDataset:
    """One row for each window of each text's first `MAX_TRAINING_TOKENS` tokens.

    A window has its text's labels, weighted by its fraction of those tokens and by the class and
    task weights. A text with no ids has no window. There is no language check.
    """

    def __init__(
        self,
        dataset: Dataset,
        encoder: Encoder,
        balances: Mapping[str, Balance],
        device: torch.device,
    ) -> None:
        chunks = map_chunks(encoder.encode, dataset.inputs.marked_texts, torch.get_num_threads())
        encoded = EncodedTexts._make(map(np.concatenate, zip(*chunks, strict=True)))
        self.truncated_text_count = np.count_nonzero(encoded.lengths > MAX_TRAINING_TOKENS)
        windows = split_windows(encoder, encoded, MAX_TRAINING_TOKENS)
        self.ids, self.lengths, text_indices = windows.ids, windows.lengths, windows.text_indices
        self._offsets, self._device = self.lengths.cumsum() - self.lengths, device
        features = dataset.inputs.features
        self._features = None if features is None else features[text_indices]

        def to_tensor(weights: Array) -> torch.Tensor:
            return torch.from_numpy(np.nan_to_num(weights, copy=False)).to(device)

        self.labels = []
        for output, labels in dataset.outputs:
            probabilities = labels.probabilities[text_indices]
            weights = windows.weights[:, None] * np.float32(dataset.tasks[output.task].weight)
            class_weights = labels.compute_class_weights(balances[output.task])
            positives = to_tensor(probabilities * weights * class_weights)
            negatives = to_tensor((1 - probabilities) * weights) if labels.is_multi_label else None
            self.labels.append(WeightedLabels(output, positives, negatives))

    def __len__(self) -> int:
        return len(self.lengths)

    def list_arrays(self) -> list[Array]:
        """Return everything that determines the loss, for a checkpoint's hash."""
        tensors = [x for labels in self.labels for x in (labels.positives, labels.negatives)]
        arrays = [
            self.ids,
            self._features,
            *(x.numpy(force=True) for x in tensors if x is not None),
        ]
        return [array for array in arrays if array is not None]

    def get_network_inputs(self, row_indices: Indices) -> list[torch.Tensor]:
        """Return the padded ids, and the features if there are any."""
        positions = np.arange(int(self.lengths[row_indices].max()))
        ids = self.ids.take(self._offsets[row_indices, None] + positions, mode="clip")
        ids[positions >= self.lengths[row_indices, None]] = 0
        arrays = [ids] if self._features is None else [ids, self._features[row_indices]]
        return [torch.from_numpy(array).to(self._device) for array in arrays]


@dataclass(frozen=True)
class ClassificationObjective:
    network: TrainableNetwork
    windows: WindowedDataset

    def compute_loss(self, row_indices: Indices) -> torch.Tensor:
        """Return the weighted cross-entropy of a batch, summed over the outputs."""
        logits = self._compute_logits(row_indices)
        losses = [labels.compute_loss(logits, row_indices) for labels in self.windows.labels]
        return torch.stack(losses).sum() / len(row_indices)

    def compute_score(self, batch_size: int) -> float:
        """Return the mean score of the outputs. One with no label adds a constant 0."""
        batches = make_length_batches(self.windows.lengths, batch_size)
        logits = torch.cat([self._compute_logits(row_indices) for row_indices in batches])
        logits = logits[np.concatenate(batches).argsort()]
        return fmean(labels.compute_score(logits) for labels in self.windows.labels)

    def _compute_logits(self, row_indices: Indices) -> torch.Tensor:
        inputs = self.windows.get_network_inputs(row_indices)
        device = inputs[0].device
        is_transformer = self.network.architecture == Architecture.TRANSFORMER
        use_bfloat16 = is_transformer and has_native_bfloat16(device)
        with torch.autocast(device.type, torch.bfloat16, enabled=use_bfloat16):
            logits: torch.Tensor = self.network(*inputs)
        return logits.float()
