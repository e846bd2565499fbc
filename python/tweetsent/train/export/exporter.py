"""Saves a trained model. Its directory appears only after it is reloaded and matches PyTorch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from tweetsent import _core
from tweetsent.inference.backends import attach_features
from tweetsent.inference.encoder_files import serialize_encoder
from tweetsent.inference.loading import load
from tweetsent.inference.model import Model
from tweetsent.runtime.graphs import GRAPH_FILE, IDS_INPUT
from tweetsent.runtime.onnx_backend import create_cpu_session
from tweetsent.runtime.session import Session
from tweetsent.storage.config import ModelConfig, Precision, TaskSpec
from tweetsent.storage.directory import (
    FLOAT_GRAPH_FILE,
    WEIGHTS_FILE,
    ModelArtifacts,
    check_replaceable,
)
from tweetsent.text.batching import WORD_MODEL_BATCH_CONFIG
from tweetsent.text.chunking import map_chunks
from tweetsent.text.encoders import Encoder, Languages, split_windows
from tweetsent.train.export.weights import serialize_weights
from tweetsent.train.inputs import InputRows
from tweetsent.train.networks.base import ExportableNetwork
from tweetsent.train.outputs import get_output_widths, list_outputs
from tweetsent.utils.atomic_write import write_atomically
from tweetsent.utils.typing import Array, Floats

# An incorrect graph exceeds these limits, and so may a deep transformer in int8.
MAX_MEAN_ABSOLUTE_ERROR, MAX_99TH_PERCENTILE_ERROR = 0.02, 0.25


class ExportParityError(RuntimeError):
    """An exported graph's probabilities differ too much from PyTorch's."""


class BatchedChunk(NamedTuple):
    plan: _core.BatchPlan
    batches: list[dict[str, Array]]
    """The graph's inputs by name, in the order of the network's arguments."""


@dataclass(frozen=True)
class TrainedModel:
    network: ExportableNetwork
    """In evaluation mode, on the CPU."""
    encoder: Encoder
    tasks: dict[str, TaskSpec]
    languages: Languages = None
    is_tunable: bool = False
    """Whether to save the weights for fine-tuning."""

    def make_batches(self, inputs: InputRows) -> list[BatchedChunk]:
        """Encode rows with no language check. Batches are padded, to test that in any graph."""

        def batch_chunk(chunk: _core.Chunk) -> BatchedChunk:
            config = WORD_MODEL_BATCH_CONFIG
            windows = split_windows(self.encoder, self.encoder.encode(chunk))
            plan, id_batches = windows.make_batches(config.tokens_per_batch, config.max_padding, 1)
            batches: list[dict[str, Array]] = [{IDS_INPUT: ids} for ids in id_batches]
            if inputs.features is not None:
                attach_features(batches, inputs.features[slice(*chunk.row_range)], plan)
            return BatchedChunk(plan, batches)

        return list(map_chunks(batch_chunk, inputs.marked_texts, 1))

    @torch.no_grad()
    def compute_probabilities(
        self, chunks: Sequence[BatchedChunk], session: Session | None = None
    ) -> Floats:
        """Run the network in PyTorch, or its graph in `session`. No answer is a row of NaN.

        The result has the columns of every output.
        """
        outputs = list_outputs(self.tasks)

        def compute_logits(batch: dict[str, Array]) -> list[Floats]:
            if session:
                return session.run(batch, [output.name for output in outputs])
            logits = self.network(*map(torch.from_numpy, batch.values())).numpy()
            return [logits[:, output.columns].copy() for output in outputs]

        blocks = []
        for plan, batches in chunks:
            logits = list(map(compute_logits, batches))
            blocks.append([
                plan.average([x[index] for x in logits], len(spec.classes), spec.activation)
                for index, spec in enumerate(output.spec for output in outputs)
            ])  # fmt: skip
        return np.block(blocks)

    def to_artifacts(self, sample: InputRows, precision: Precision) -> ModelArtifacts:
        """`sample` has the model's feature columns, and calibrates any int8 scales."""
        batches = (
            torch.from_numpy(batch[IDS_INPUT])
            for chunk in self.make_batches(sample)
            for batch in chunk.batches
        )
        export = self.network.to_onnx(get_output_widths(self.tasks), batches, precision)
        inputs, files = serialize_encoder(self.encoder)
        files[GRAPH_FILE] = export.graphs.default_graph
        if export.graphs.float32_graph:
            files[FLOAT_GRAPH_FILE] = export.graphs.float32_graph
        if self.is_tunable:
            files[WEIGHTS_FILE] = serialize_weights(self.network, export)
        inputs = replace(
            inputs, feature_count=sample.feature_count, feature_names=sample.feature_names
        )
        architecture = self.network.architecture
        config = ModelConfig(architecture, precision, self.languages, inputs, self.tasks)
        return ModelArtifacts(config, files)


def export_model(
    trained: TrainedModel,
    output_directory: Path,
    sample: InputRows,
    precision: Precision,
    origin: str,
    model_card_callback: Callable[[Model], str] | None = None,
    amend_artifacts: Callable[[ModelArtifacts], ModelArtifacts] | None = None,
) -> None:
    """Write a model directory.

    Args:
        trained: The model.
        output_directory: The directory to create or replace.
        sample: Rows that calibrate any int8 scales, and are the inputs of the parity check.
        precision: One of `trained.network.precisions`.
        origin: The model card's account of how the model was made.
        model_card_callback: Returns more text for the card, given the saved model.
        amend_artifacts: Returns the artifacts to save, given the exported ones.

    Raises:
        ExportParityError: A graph fails the parity check. `output_directory` is unchanged.
        ValueError: The model can read none of `sample`.
    """
    chunks = trained.make_batches(sample)
    if not any(chunk.batches for chunk in chunks):
        raise ValueError("The model can read none of its training texts: too few words repeat.")
    artifacts = trained.to_artifacts(sample, precision)
    if amend_artifacts:
        artifacts = amend_artifacts(artifacts)
    expected = trained.compute_probabilities(chunks)
    if artifacts.graphs.float32_graph:
        session = Session(create_cpu_session(artifacts.graphs, float32=True))
        _check_export_parity(trained.compute_probabilities(chunks, session), expected, precision)

    check_replaceable(output_directory)
    with write_atomically(output_directory) as temporary_directory:
        artifacts.write(temporary_directory)
        model = load(temporary_directory, device="cpu")
        errors = _check_saved_model(model, sample, expected, precision)
        body = (
            f"## Origin\n\n{origin}\n\n"
            f"On {len(errors):,} texts the graph's probabilities differ from "
            f"PyTorch's by {errors.mean():.4f} on average and {errors.max():.4f} at most.\n\n"
            f"{model_card_callback(model) if model_card_callback else ''}"
        )
        artifacts.write_card(temporary_directory, output_directory.name, body)


def _check_saved_model(
    model: Model, sample: InputRows, expected: Floats, precision: Precision
) -> Floats:
    """Check each output on the rows that it answers, and return each row's largest error."""
    errors = np.full(len(sample), np.nan, np.float32)
    for output in list_outputs(model.config.tasks):
        rows = np.flatnonzero(sample.find_rows(output) & ~np.isnan(expected[:, 0]))
        if not rows.size:
            continue
        predictions = sample.select_rows(rows).predict(model, output)
        # The language check may reject a few training texts, which is not an error in the graph.
        is_read = predictions.reason != "unsupported_language"
        if (rows := rows[is_read]).size:
            actual = predictions.probabilities[is_read]
            row_errors = _check_export_parity(actual, expected[rows, output.columns], precision)
            errors[rows] = np.fmax(errors[rows], row_errors)
    return errors[~np.isnan(errors)]


def _check_export_parity(actual: Floats, expected: Floats, precision: Precision) -> Floats:
    """Return the largest absolute error of each answered text."""
    errors: Floats = np.abs(actual - expected).max(axis=1)[~np.isnan(expected[:, 0])]
    mean, percentile = errors.mean(), np.quantile(errors, 0.99)
    if not (mean <= MAX_MEAN_ABSOLUTE_ERROR and percentile <= MAX_99TH_PERCENTILE_ERROR):
        raise ExportParityError(
            f"The {precision} export was rejected: its probabilities differ from PyTorch's by "
            f"{mean:.3f} on average (limit {MAX_MEAN_ABSOLUTE_ERROR}) and {percentile:.3f} at "
            f"the 99th percentile (limit {MAX_99TH_PERCENTILE_ERROR})."
        )
    return errors
