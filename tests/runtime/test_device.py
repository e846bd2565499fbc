"""The choice of device and its errors, on a machine that has no GPU."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow.parquet as pq
import pytest

import tweetsent
from tweetsent import DeviceError
from tweetsent.runtime import onnx_backend as runtime
from tweetsent.runtime import session
from tweetsent.storage.directory import list_bundled_models

INSTALL = f'install "onnxruntime-gpu[cuda,cudnn]=={runtime.ONNXRUNTIME_VERSION}"'
TEXTS = [f"{'so ' * (i % 40)}{'good' if i % 3 else 'awful'} day {i}" for i in range(300)]

requires_cpu_build = pytest.mark.skipif(
    runtime.CUDA_PROVIDER in runtime.get_available_providers(), reason="needs the CPU wheel"
)


@requires_cpu_build
def test_cuda_never_falls_back(run_cli):
    assert tweetsent.load().device == tweetsent.load(device="cpu").device == "cpu"
    with pytest.raises(DeviceError, match="has no CUDA") as caught:
        tweetsent.score("good", device="cuda:1")
    assert INSTALL in str(caught.value)
    code, output, errors = run_cli("score", "good", "--device", "cuda")
    assert (code, output, INSTALL in errors) == (1, "", True)


@requires_cpu_build
def test_doctor_on_a_working_install(run_cli):
    code, output, _ = run_cli("doctor")
    assert code == 0
    for expected in (
        tweetsent.__version__,
        runtime.ONNXRUNTIME_VERSION,
        "SIMD",
        "CPUExecutionProvider",
        "on cpu",
    ):
        assert expected in output


@pytest.fixture
def gpu(monkeypatch):
    """A fake GPU: the float32 graph on the CPU, with memory for `max_ids` ids."""
    state = SimpleNamespace(max_ids=10**9, shapes=[], failure_count=0)

    def create_fake_cuda_session(graphs, device_index):
        cpu_session = runtime.create_cpu_session(graphs, float32=True)

        def run(outputs, inputs):
            if inputs["ids"].size > state.max_ids:
                state.failure_count += 1
                raise RuntimeError("Failed to allocate memory for requested buffer of size 1")
            state.shapes.append(inputs["ids"].shape)
            return cpu_session.run(outputs, inputs)

        return SimpleNamespace(
            run=run, get_inputs=cpu_session.get_inputs, get_outputs=cpu_session.get_outputs
        )

    monkeypatch.setattr(runtime, "create_cuda_session", create_fake_cuda_session)
    monkeypatch.setattr(runtime, "get_available_providers", lambda: [runtime.CUDA_PROVIDER])
    return state


@pytest.mark.parametrize("name", list_bundled_models())
def test_batches_for_a_gpu_have_few_shapes_and_give_the_same_scores(gpu, name):
    model = tweetsent.load(name, device="cuda:2")
    expected = tweetsent.load(name, device="cpu").score(TEXTS)
    assert model.device == "cuda:2"
    assert np.quantile(np.abs(model.score(TEXTS) - expected), 0.9) < 0.01
    assert len(gpu.shapes) < 8
    assert all(width % 8 == 0 for _, width in gpu.shapes[2:])


@pytest.mark.parametrize("name", list_bundled_models())
def test_the_float_graph_agrees_with_the_cpu_on_real_posts(gpu, data_directory, name):
    texts = pq.read_table(data_directory / "semeval/val.parquet")["text"]
    floats, ints = (tweetsent.load(name, device=device).score(texts) for device in ("cuda", "cpu"))
    assert np.nanquantile(np.abs(floats - ints), 0.99) <= 0.01


def test_out_of_memory_halves_the_batch(gpu):
    model = tweetsent.load(device="cuda")
    expected, gpu.max_ids = model.score(TEXTS), 1000
    np.testing.assert_allclose(model.score(TEXTS), expected, atol=1e-5)
    failure_count = gpu.failure_count
    model.score(TEXTS)
    assert 0 < failure_count == gpu.failure_count
    with pytest.raises(DeviceError, match="even one text"):
        model.score("good " * 2000)


def test_after_a_fork_auto_moves_to_the_cpu_and_cuda_raises(gpu, monkeypatch):
    auto, named = tweetsent.load("gru"), tweetsent.load("gru", device="cuda")
    monkeypatch.setattr(session.os, "getpid", lambda: -1)
    assert (auto.score("I love it") > 0.8, auto.device) == (True, "cpu")
    with pytest.raises(DeviceError, match="spawn"):
        named.score("good")


@pytest.fixture
def run_in_gpu_build():
    """Runs Python in an environment that has the real onnxruntime-gpu wheel, with no GPU shown."""
    if not (python := os.environ.get("TWEETSENT_GPU_PYTHON")):
        pytest.skip("needs TWEETSENT_GPU_PYTHON")

    def run(*arguments, **variables):
        environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""} | variables
        process = subprocess.run(
            [python, *arguments], capture_output=True, text=True, env=environment
        )
        return process.returncode, process.stdout, process.stderr

    return run


def test_a_broken_gpu_build_is_reported_once(run_in_gpu_build):
    code = (
        f"import tweetsent as t; print(*{{t.load(n).device for n in {list_bundled_models() * 2}}})"
    )
    status, output, errors = run_in_gpu_build("-W", "always", "-c", code)
    assert (status, output, errors.count("Using the CPU")) == (0, "cpu\n", 1)


@pytest.mark.parametrize("name", list_bundled_models())
def test_a_broken_gpu_build_keeps_the_output_clean(run_in_gpu_build, name):
    arguments = "-m", "tweetsent", "score", "I love it", "--model", name
    status, output, _ = run_in_gpu_build(*arguments)
    assert (status, output.split("\t")[0], output.count("\n")) == (0, "positive", 1)
    status, output, errors = run_in_gpu_build(*arguments, "--device", "cuda")
    assert (status, output) == (1, "")
    assert "onnxruntime-gpu[cuda,cudnn]" in errors


@requires_cpu_build
def test_doctor_spots_the_cpu_wheel_over_the_gpu_one(run_in_gpu_build, tmp_path):
    assert run_in_gpu_build("-m", "tweetsent", "doctor")[0] == 1
    # What pip leaves behind: the CPU wheel's files, and the records of both.
    packages = Path(sys.modules["onnxruntime"].__file__).parents[1]
    for path in packages / "onnxruntime", *packages.glob("onnxruntime-*.dist-info"):
        (tmp_path / path.name).symlink_to(path)
    search = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    status, _, errors = run_in_gpu_build("-m", "tweetsent", "doctor", PYTHONPATH=search)
    assert (status, "has overwritten" in errors, INSTALL in errors) == (1, True, True)
