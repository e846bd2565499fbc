"""Sessions run a graph on the calling thread. Many threads may call one at once, which scales
better on small graphs than onnxruntime's own pool."""

import ctypes
import os
import re
import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tweetsent.errors import DeviceError
from tweetsent.runtime.device import AUTO, CPU, parse_device_index
from tweetsent.runtime.graphs import FEATURES_INPUT, IDS_INPUT, OnnxGraphs
from tweetsent.utils.parallel import lock_unless_main_thread
from tweetsent.utils.typing import Array, Floats

# The messages of CUDA, cuBLAS, cuDNN and onnxruntime's arena.
OUT_OF_MEMORY = re.compile(
    r"out.of.memory|_ALLOC_FAILED|ALLOCATION_FAILED|failed to allocate|available memory of", re.I
)
# One batch can be copied while another is computed. More would only take memory.
MAX_CONCURRENT_GPU_BATCHES = 2

_reported_errors: set[str] = set()


class Session:
    device = CPU

    def __init__(self, onnx_session: Any) -> None:
        self._onnx_session = onnx_session
        self.output_widths: dict[str, int] = {
            output.name: output.shape[1] for output in onnx_session.get_outputs()
        }
        input_shapes = {value.name: value.shape for value in onnx_session.get_inputs()}
        self.feature_count: int = input_shapes.get(FEATURES_INPUT, (0, 0))[1]

    def run(self, inputs: Mapping[str, Array], outputs: Sequence[str]) -> list[Floats]:
        """Return the named `outputs` for one batch. All `inputs` have the same number of rows."""
        values: list[Floats] = self._onnx_session.run(outputs, inputs)
        return values

    def get_for_current_process(self) -> Session:
        """Return this session, or its replacement if a fork has made it unusable."""
        return self


class GpuSession(Session):
    def __init__(self, onnx_session: Any, device: str, graphs: OnnxGraphs) -> None:
        super().__init__(onnx_session)
        self.device, self._process_id = f"cuda:{parse_device_index(device)}", os.getpid()
        self._cpu_fallback_graphs = graphs if device == AUTO else None
        self._semaphore = threading.Semaphore(MAX_CONCURRENT_GPU_BATCHES)
        self._max_batch_tokens = 2**62

    def run(self, inputs: Mapping[str, Array], outputs: Sequence[str]) -> list[Floats]:
        """A batch that runs out of memory is halved, and so are later ones of its size."""
        row_count, width = inputs[IDS_INPUT].shape
        middle = -(-row_count // 2)
        if row_count * width <= self._max_batch_tokens or row_count == 1:
            try:
                with lock_unless_main_thread(self._semaphore):
                    return super().run(inputs, outputs)
            except Exception as error:
                if not OUT_OF_MEMORY.search(str(error)):
                    raise DeviceError(f"{self.device} failed to run the model: {error}") from error
                if row_count == 1:
                    raise DeviceError(
                        f"{self.device} has no memory left for even one text. "
                        "Free some, or use device='cpu'."
                    ) from error
                self._max_batch_tokens = min(self._max_batch_tokens, middle * width)
        halves = [
            self.run({name: array[rows] for name, array in inputs.items()}, outputs)
            for rows in (slice(middle), slice(middle, None))
        ]
        return [np.vstack(pair) for pair in zip(*halves, strict=True)]

    def get_for_current_process(self) -> Session:
        if self._process_id == os.getpid():
            return self
        if self._cpu_fallback_graphs is None:
            raise DeviceError(
                "CUDA cannot be used after a fork. Start worker processes with the 'spawn' method."
            )
        return open_session(self._cpu_fallback_graphs, CPU)

    def __del__(self) -> None:
        # Freeing it in a forked child would call CUDA, whose context a fork does not inherit.
        if self._process_id != os.getpid():
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._onnx_session))


def open_session(graphs: OnnxGraphs, device: str) -> Session:
    """`"auto"` uses a GPU that works, and otherwise the CPU. A named GPU is used, or it raises."""
    from tweetsent.runtime import onnx_backend

    index = parse_device_index(device)
    has_cuda = onnx_backend.CUDA_PROVIDER in onnx_backend.get_available_providers()
    if index is None or (device == AUTO and not has_cuda):
        return Session(onnx_backend.create_cpu_session(graphs))
    try:
        session = GpuSession(onnx_backend.create_cuda_session(graphs, index), device, graphs)
        # cuDNN, and the kernels for this GPU, are only loaded by a run.
        inputs: dict[str, Array] = {IDS_INPUT: np.ones((1, 2), np.int32)}
        if session.feature_count:
            inputs[FEATURES_INPUT] = np.zeros((1, session.feature_count), np.float32)
        session.run(inputs, list(session.output_widths))
    except DeviceError as error:
        if device != AUTO:
            raise
        if str(error) not in _reported_errors:
            _reported_errors.add(str(error))
            warnings.warn(f"Using the CPU. {error}", RuntimeWarning, stacklevel=2)
        return open_session(graphs, CPU)
    return session
