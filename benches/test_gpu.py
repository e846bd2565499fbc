"""Every check and benchmark that needs an NVIDIA GPU. They skip where there is none."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import tokenizers

import tweetsent
from tweetsent.runtime.onnx_backend import CUDA_PROVIDER, create_cuda_session
from tweetsent.storage.directory import list_bundled_models

pytestmark = pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU")
for_each_model = pytest.mark.parametrize("name", list_bundled_models())

DEVICE = "cuda:0"
TEXT_COUNTS = {"cnn": 500_000, "gru": 500_000, "bert": 100_000}
# onnxruntime keeps the arithmetic on shapes, a few integers at a time, on the CPU by design.
MAX_SHAPE_ELEMENTS = 8


@for_each_model
def test_no_compute_node_is_left_on_the_cpu(name, tmp_path):
    model = tweetsent.load(name, device=DEVICE)
    assert model.device == DEVICE
    session = create_cuda_session(model.artifacts.graphs, 0, profile_prefix=str(tmp_path / "trace"))
    session.run(None, {"ids": np.full((32, 24), 1000, np.int32)})
    events = json.loads(Path(session.end_profiling()).read_text())
    nodes = [event["args"] for event in events if "provider" in event.get("args", {})]
    sizes = lambda node: (math.prod(s) for o in node["output_type_shape"] for s in o.values())
    cpu_nodes = [
        n for n in nodes if n["provider"] != CUDA_PROVIDER and max(sizes(n)) > MAX_SHAPE_ELEMENTS
    ]
    assert nodes
    assert [node["op_name"] for node in cpu_nodes] == []


@for_each_model
def test_it_agrees_with_the_cpu(name, read_dataset):
    data = read_dataset("semeval/val")
    models = [tweetsent.load(name, device=device) for device in (DEVICE, "cpu")]
    gpu, cpu = (model.score(data["text"]) for model in models)
    np.testing.assert_array_equal(np.isnan(gpu), np.isnan(cpu))
    assert np.nanquantile(np.abs(gpu - cpu), 0.99) <= 0.01
    gpu, cpu = (tweetsent.evaluate(model, data["text"], data["label"]) for model in models)
    assert gpu.macro_recall == pytest.approx(cpu.macro_recall, abs=0.002)


@pytest.mark.parametrize(
    "start", [{"arch": "lstm"}, *({"base": n} for n in list_bundled_models())], ids=str
)
def test_a_short_training_run(start, read_dataset, tmp_path):
    from tweetsent.train import Schedule, fit

    train, test = read_dataset("finance/train"), read_dataset("finance/test")
    model = fit(
        train["text"], train["label"], tmp_path / "m", device=DEVICE, schedule=Schedule(3), **start
    )
    assert tweetsent.evaluate(model, test["text"], test["label"]).macro_recall > 0.55


@for_each_model
def test_pytorch_in_float16(measure_rate, posts, name):
    """The same weights, with `tokenizers` on every core and batches of similar length."""
    import torch

    from tweetsent.train.export.weights import load_network

    model, texts = tweetsent.load(name, device="cpu"), posts[: TEXT_COUNTS[name]]
    network, encoder = load_network(model.artifacts).half().to(DEVICE), model.encoder
    if is_transformer := model.config.architecture == "transformer":
        tokenizer = tokenizers.Tokenizer.from_buffer(encoder.tokenizer_json)
        network.network.set_attn_implementation("sdpa")
    else:
        ids = {token: i for i, token in enumerate(encoder.vocabulary.tokens)}
        tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(ids, "<unk>"))
        tokenizer.normalizer = tokenizers.normalizers.Lowercase()
        tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.enable_padding(pad_id=0)
    tokenizer.enable_truncation(96)

    @torch.inference_mode()
    def call():
        order, parts = np.argsort(list(map(len, texts))), []
        for rows in np.array_split(order, len(texts) // 2048):
            encoded = tokenizer.encode_batch_fast([texts[row] for row in rows])
            batch = torch.from_numpy(np.array([one.ids for one in encoded])).to(DEVICE)
            parts.append(
                network(batch + (batch > 0) if is_transformer else batch).float().softmax(1)
            )
        return torch.cat(parts).cpu().numpy()[np.argsort(order)] @ [0, 0.5, 1]

    scores = measure_rate(
        f"{name} on a GPU", "PyTorch float16", len(texts), call, peer=True, rounds=3
    )
    assert np.nanmean(np.abs(scores[:500] - tweetsent.score(texts[:500], name, device="cpu"))) < 0.1


@for_each_model
def test_throughput(measure_rate, posts, name):
    model, texts = tweetsent.load(name, device=DEVICE), posts[: TEXT_COUNTS[name]]
    scores = measure_rate(f"{name} on a GPU", "score(list)", len(texts), lambda: model.score(texts))
    np.testing.assert_allclose(
        scores[:500], tweetsent.score(texts[:500], name, device="cpu"), atol=0.1
    )
