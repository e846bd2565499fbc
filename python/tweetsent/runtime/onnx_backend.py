"""The only module that imports onnxruntime: it opens a graph on the CPU or on a GPU."""

import contextlib
import functools
import io
import os
import platform
from typing import Any

import onnxruntime

from tweetsent.errors import DeviceError
from tweetsent.runtime.device import CUDA_SYSTEMS, get_install_command
from tweetsent.runtime.graphs import GRAPH_FILE, OnnxGraphs

# This covers Windows, and a program that imported onnxruntime before tweetsent.
if os.environ["ORT_DISABLE_TELEMETRY"] == "1":
    onnxruntime.disable_telemetry_events()

CUDA_PROVIDER = "CUDAExecutionProvider"
ONNXRUNTIME_VERSION: str = onnxruntime.__version__
LOG_LEVEL_ERROR, LOG_LEVEL_FATAL = 3, 4

# Why CUDA failed to initialize. Each retry would log the same errors again.
_cuda_init_errors: list[str] = []


def get_available_providers() -> list[str]:
    """Return the execution providers of the installed build, whether or not they work."""
    return list(onnxruntime.get_available_providers())


def create_cpu_session(graphs: OnnxGraphs, *, float32: bool = False) -> Any:
    graph, options = _select_graph_and_options(graphs, float32)
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def create_cuda_session(
    graphs: OnnxGraphs, device_index: int, *, profile_prefix: str | None = None
) -> Any:
    """Return a session on that GPU, or raise `DeviceError`. `profile_prefix` names a trace file."""
    install = get_install_command(ONNXRUNTIME_VERSION)
    if CUDA_PROVIDER not in get_available_providers():
        if platform.system() not in CUDA_SYSTEMS:
            raise DeviceError("onnxruntime has CUDA only on Linux and Windows. Use device='cpu'.")
        raise DeviceError(f"This onnxruntime has no CUDA. For the GPU build, run:\n  {install}")
    if _cuda_init_errors:
        raise DeviceError(_cuda_init_errors[0])
    graph, options = _select_graph_and_options(graphs, float32=True)
    # Its errors come back as exceptions, and some, such as out-of-memory, are then handled.
    options.log_severity_level = LOG_LEVEL_FATAL
    if profile_prefix:
        options.enable_profiling, options.profile_file_prefix = True, profile_prefix
    advice = f"Check that nvidia-smi lists the GPU. To install CUDA's libraries, run:\n  {install}"
    load_error = _preload_cuda_libraries()
    try:
        session = onnxruntime.InferenceSession(
            graph, options, [(CUDA_PROVIDER, {"device_id": device_index})], enable_fallback=False
        )
    except Exception as error:  # Its errors share no narrower base.
        reason = " ".join(str(error).split())[:600]
        raise DeviceError(
            f"onnxruntime cannot use cuda:{device_index}: {reason}\n{advice}"
        ) from None
    # When CUDA's libraries fail to load, it gives a CPU session and no error.
    if CUDA_PROVIDER not in session.get_providers():
        _cuda_init_errors.append(
            f"onnxruntime's CUDA provider did not start. {load_error}\n{advice}"
        )
        raise DeviceError(_cuda_init_errors[0])
    return session


@functools.cache
def _preload_cuda_libraries() -> str:
    """Load the CUDA libraries that pip installed, and return the first error message, if any."""
    # Without this, each session warns about an unused plugin.
    onnxruntime.set_default_logger_severity(LOG_LEVEL_ERROR)
    # It prints to standard output, where a command may be writing its rows.
    with contextlib.redirect_stdout(io.StringIO()) as captured_output:
        onnxruntime.preload_dlls()
    return next((line for line in captured_output.getvalue().splitlines() if "Failed" in line), "")


def _select_graph_and_options(graphs: OnnxGraphs, float32: bool) -> tuple[bytes, Any]:
    options = onnxruntime.SessionOptions()
    # With one thread it starts no pool, so nothing spins, and it survives a fork.
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    # A memory pattern is cached for each input shape, and batch shapes rarely repeat.
    options.enable_mem_pattern = False
    if not (float32 and graphs.float32_graph):
        return graphs.default_graph, options
    options.add_external_initializers_from_files_in_memory(
        [GRAPH_FILE], [graphs.default_graph], [len(graphs.default_graph)]
    )
    return graphs.float32_graph, options
