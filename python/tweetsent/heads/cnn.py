"""A head on a CNN, folded into its weights, so that the result is a plain CNN for the kernel.

Each class's token weights become one more embedding dimension, which one filter copies and one
hidden unit passes on from that filter's mean.
"""

from dataclasses import replace

import numpy as np

from tweetsent.heads.base_model import extend_vocabulary
from tweetsent.heads.cnn_weights import CnnWeights
from tweetsent.heads.network import compute_graph_output
from tweetsent.heads.onnx_format import Linear
from tweetsent.heads.regression import Head
from tweetsent.inference.backends import KernelBackend
from tweetsent.inference.encoder_files import serialize_encoder
from tweetsent.inference.model import Model
from tweetsent.runtime.graphs import EMBEDDING_OUTPUT, GRAPH_FILE, LOGITS_OUTPUT
from tweetsent.storage.config import Precision, TaskSpec
from tweetsent.storage.directory import WEIGHTS_FILE, ModelArtifacts
from tweetsent.text.encoders import WordEncoder
from tweetsent.text.vocabulary import Vocabulary
from tweetsent.utils.typing import Floats

MAX_INT8 = 127
# The kernel's time grows with the filters, in groups of 64. So if the head needs no more than
# this share of them, it replaces the least useful ones instead of adding to them.
MAX_REPLACED_FILTER_SHARE = 0.1


class CnnNetwork:
    output_name = LOGITS_OUTPUT

    def __init__(
        self, base: Model, task: TaskSpec, texts: list[str], class_count: int, *, adds_words: bool
    ) -> None:
        """With `adds_words`, the repeated words of `texts` join the vocabulary."""
        assert isinstance(base.encoder, WordEncoder)
        self.encoder, self._config = base.encoder, base.config
        weights = CnnWeights.read(base.artifacts.files[GRAPH_FILE], task.output)
        if adds_words:
            vocabulary = extend_vocabulary(self.encoder.vocabulary, texts)
            weights = _add_embeddings(weights, self.encoder.vocabulary, vocabulary)
            self.encoder = replace(self.encoder, vocabulary=vocabulary)
        backend = KernelBackend(base.config, self.encoder, weights.serialize_graph())
        pooled = compute_graph_output(backend, texts, EMBEDDING_OUTPUT, base.threads)
        self._typical_activation = float(pooled.max(axis=1).mean()) / 4 or 1.0
        if class_count <= MAX_REPLACED_FILTER_SHARE * len(weights.filters):
            weights, pooled = _remove_filters(weights, pooled, class_count)
        self._weights, self.output_layer = weights, weights.output_layer
        self.hidden = np.maximum(weights.hidden_layer.apply(pooled), 0)

    def attach_head(self, head: Head) -> ModelArtifacts:
        weights = _fold_head(self._weights, head, self._typical_activation)
        _, files = serialize_encoder(self.encoder)
        files |= {GRAPH_FILE: weights.serialize_graph(), WEIGHTS_FILE: weights.serialize_metadata()}
        config = replace(self._config, precision=Precision.FLOAT32)
        return ModelArtifacts(config, files)


def _add_embeddings(weights: CnnWeights, old: Vocabulary, new: Vocabulary) -> CnnWeights:
    """A new word starts as the mean of the subwords that it was split into."""
    ids, offsets = old.encode_ragged(new.tokens[len(old) :])
    lengths, codes = np.diff(offsets), weights.embedding_codes
    sums = np.zeros((len(lengths), codes.shape[1]))
    np.add.at(sums, np.arange(len(lengths)).repeat(lengths), codes[ids])
    means = (sums / np.maximum(lengths, 1)[:, None]).round().astype(np.int8)
    return replace(weights, embedding_codes=np.vstack([codes[: len(old)], means]))


def _remove_filters(weights: CnnWeights, pooled: Floats, count: int) -> tuple[CnnWeights, Floats]:
    """Replace the `count` filters that move the logits least by their mean activations."""
    weight, bias = weights.hidden_layer
    gains = np.linalg.norm(weights.output_layer.weight, axis=0) ** 2 @ weight**2
    importances = (gains * pooled.var(axis=0)).reshape(2, -1).sum(axis=0)
    is_kept = importances.argsort().argsort() >= count
    is_kept_input = np.tile(is_kept, 2)
    bias = bias + weight[:, ~is_kept_input] @ pooled[:, ~is_kept_input].mean(axis=0)
    hidden_layer = Linear(weight[:, is_kept_input], bias)
    weights = replace(weights, filters=weights.filters[is_kept], hidden_layer=hidden_layer)
    return weights, pooled[:, is_kept_input]


def _fold_head(weights: CnnWeights, head: Head, max_activation: float) -> CnnWeights:
    """New weights get the magnitudes of the old ones, which keeps `embed` and fine-tuning sound."""
    # Softmax ignores a shift of all classes, and a ReLU passes what is not negative.
    table = head.token_weights - head.token_weights.min(axis=1, keepdims=True)
    class_count, max_weight = table.shape[1], max(float(table.max()), 1e-6)
    codes = (table * (MAX_INT8 / max_weight)).round().astype(np.int8)
    codes = codes.take(np.arange(len(weights.embedding_codes)), axis=0, mode="clip")
    scale, identity = weights.embedding_scales.mean(), np.eye(class_count, dtype=np.float32)

    filters = np.pad(weights.filters, [(0, class_count), (0, 0), (0, class_count)])
    filters[-class_count:, 0, -class_count:] = identity * max_activation / (MAX_INT8 * scale)
    weight, bias = weights.hidden_layer
    weight = weight.reshape(len(bias), 2, -1)
    weight = np.pad(weight, [(0, class_count), (0, 0), (0, class_count)])
    gain = (max_weight / max_activation) ** 0.5
    weight[-class_count:, 1, -class_count:] = identity * gain
    output_weight = np.hstack([head.output_layer.weight, identity * gain])
    return replace(
        weights,
        embedding_codes=np.hstack([weights.embedding_codes, codes]),
        embedding_scales=np.append(weights.embedding_scales, [scale] * class_count),
        filters=filters,
        hidden_layer=Linear(weight.reshape(len(weight), -1), np.pad(bias, (0, class_count))),
        output_layer=head.output_layer._replace(weight=output_weight),
    )
