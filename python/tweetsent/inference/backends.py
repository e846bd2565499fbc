"""A backend takes a chunk of raw texts to the values of a graph's outputs, one row for each."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from tweetsent import _core
from tweetsent.inference.inputs import ModelInput
from tweetsent.runtime.device import CPU
from tweetsent.runtime.graphs import EMBEDDING_OUTPUT, FEATURES_INPUT, IDS_INPUT
from tweetsent.runtime.session import Session
from tweetsent.storage.config import Architecture, ModelConfig
from tweetsent.text.batching import (
    GPU_TRANSFORMER_BATCH_CONFIG,
    GPU_WORD_MODEL_BATCH_CONFIG,
    RECURRENT_BATCH_CONFIG,
    TRANSFORMER_BATCH_CONFIG,
    WORD_MODEL_BATCH_CONFIG,
    BatchConfig,
)
from tweetsent.text.encoders import Encoder, WordEncoder, split_windows
from tweetsent.utils.typing import Array, Codes, Floats

type OutputRequest = tuple[str, str]
"""A graph output's name, and its activation: "identity", "softmax" or "sigmoid"."""

EMBEDDING_REQUEST = EMBEDDING_OUTPUT, "identity"
# For the CPU and for a GPU.
BATCH_CONFIGS = {
    Architecture.CNN: (WORD_MODEL_BATCH_CONFIG, GPU_WORD_MODEL_BATCH_CONFIG),
    Architecture.FEEDFORWARD: (
        WORD_MODEL_BATCH_CONFIG,
        GPU_WORD_MODEL_BATCH_CONFIG,
    ),
    Architecture.RECURRENT: (RECURRENT_BATCH_CONFIG, GPU_WORD_MODEL_BATCH_CONFIG),
    Architecture.TRANSFORMER: (
        TRANSFORMER_BATCH_CONFIG,
        GPU_TRANSFORMER_BATCH_CONFIG,
    ),
}


class ChunkResult(NamedTuple):
    values: list[Floats]
    """A matrix for each request. With no answer, probabilities are NaN and an embedding is 0."""
    reason_codes: Codes
    language_codes: Codes


class Backend(Protocol):
    @property
    def device(self) -> str: ...

    @property
    def batch_config(self) -> BatchConfig: ...

    @property
    def output_widths(self) -> dict[str, int]: ...

    def run(self, chunk: ModelInput, requests: Sequence[OutputRequest]) -> ChunkResult:
        """Compute all `requests` in one pass. A long text gets the mean over its windows."""


class KernelBackend:
    """Runs a CNN in Rust, from text to probabilities in one pass, with no padding or batches."""

    device = CPU
    batch_config = WORD_MODEL_BATCH_CONFIG

    def __init__(self, config: ModelConfig, encoder: WordEncoder, graph: bytes) -> None:
        core_encoder = encoder.vocabulary.encoder
        self._any_language_kernel = _core.CnnKernel(
            graph, core_encoder, encoder.window, logit_offsets=list(config.logit_offsets.items())
        )
        self.kernel = self._any_language_kernel.with_encoder(
            core_encoder.with_languages(config.languages)
        )
        self.output_widths = self.kernel.output_widths

    def run(self, chunk: ModelInput, requests: Sequence[OutputRequest]) -> ChunkResult:
        kernel = self.kernel if chunk.check_language else self._any_language_kernel
        return ChunkResult(*kernel.predict(chunk.texts, requests))


class OnnxBackend:
    """Pads texts into batches of similar length, and runs them in onnxruntime."""

    def __init__(self, config: ModelConfig, encoder: Encoder, session: Session) -> None:
        if session.feature_count != config.inputs.feature_count:
            raise ValueError(
                f"config.json lists {config.inputs.feature_count} features, "
                f"but its graph takes {session.feature_count}."
            )
        self._languages, self._encoder, self._session = config.languages, encoder, session
        self._cpu_batch_config, self._gpu_batch_config = BATCH_CONFIGS[config.architecture]
        self.output_widths, self._logit_offsets = session.output_widths, config.logit_offsets

    @property
    def device(self) -> str:
        return self._get_session().device

    @property
    def batch_config(self) -> BatchConfig:
        is_cpu = self._get_session().device == CPU
        return self._cpu_batch_config if is_cpu else self._gpu_batch_config

    def run(self, chunk: ModelInput, requests: Sequence[OutputRequest]) -> ChunkResult:
        config, session = self.batch_config, self._session
        languages = self._languages if chunk.check_language else None
        encoded = self._encoder.encode(chunk.texts, languages, parallel=config.parallel_tokenizer)
        plan, batches = split_windows(self._encoder, encoded).make_batches(
            config.tokens_per_batch, config.max_padding, config.width_multiple
        )
        inputs: list[dict[str, Array]] = [{IDS_INPUT: ids} for ids in batches]
        if chunk.features is not None:
            attach_features(inputs, chunk.features, plan)
        names = [name for name, _ in requests]
        outputs = [session.run(batch, names) for batch in inputs]
        for index, name in enumerate(names):
            if offsets := self._logit_offsets.get(name):
                for batch in outputs:
                    batch[index] = batch[index] + np.array(offsets, np.float32)
        values = [
            plan.average([batch[index] for batch in outputs], self.output_widths[name], activation)
            for index, (name, activation) in enumerate(requests)
        ]
        return ChunkResult(values, encoded.reason_codes, encoded.language_codes)

    def _get_session(self) -> Session:
        self._session = self._session.get_for_current_process()
        return self._session


def attach_features(
    inputs: list[dict[str, Array]], features: Floats, plan: _core.BatchPlan
) -> None:
    """Give each row of each batch the features of the text that it came from."""
    ends = np.cumsum([len(batch[IDS_INPUT]) for batch in inputs], dtype=np.intp)
    for batch, rows in zip(inputs, np.split(features[plan.text_indices], ends), strict=False):
        batch[FEATURES_INPUT] = rows
