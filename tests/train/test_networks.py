"""Each architecture learns, and its graph matches PyTorch with or without padding."""

import numpy as np
import pytest

import tweetsent
from training import SHORT_SCHEDULE, SMALL_CNN_ARGUMENTS, torch

# isort: split
import onnx

from tweetsent import _core
from tweetsent.runtime.onnx_backend import create_cpu_session
from tweetsent.runtime.session import Session
from tweetsent.storage.config import Precision
from tweetsent.train import PRESETS, Classic, CnnShape, Conv, Gru, Lstm, Network, fit

SHAPES = {name: shape for name, shape in PRESETS.items() if not isinstance(shape, Classic)} | {
    "every layer and pooling": Network(
        12,
        (Lstm(6, bidirectional=True), Conv(4, (1, 2, 5)), Gru(5), Gru(7, bidirectional=True)),
        ("last", "attention", "max", "mean", "sum", "counts", "squared"),
        (8, 6),
    ),
    "no encoder": Network(),
    "unidirectional": Network(8, (Lstm(8),), ("last",)),
    "cnn of width 1": CnnShape(width=1),
    "cnn of width 5": CnnShape(width=5),
}
IDS = np.array([[2, 3, 4, 5, 6, 7], [5, 1, 2, 0, 0, 0], [8, 0, 0, 0, 0, 0]], np.int32)


@pytest.mark.parametrize("name", SHAPES)
@torch.no_grad()
def test_graph_matches_pytorch_and_ignores_padding(name):
    torch.manual_seed(0)
    network = SHAPES[name].build_network(200, 3).eval()
    for parameter in network.parameters():
        parameter.normal_(0, 1.5 / parameter.shape[-1] ** 0.5)
    network.embedding.weight.normal_()[0] = 0
    unpadded_rows = [row[None, row > 0] for row in IDS]
    expected = torch.cat([network(torch.from_numpy(ids)) for ids in unpadded_rows]).numpy()
    np.testing.assert_allclose(network(torch.from_numpy(IDS)), expected, atol=1e-4)

    session = Session(
        create_cpu_session(network.to_onnx({"logits": 3}, [], Precision.FLOAT32).graphs)
    )
    padded, *unpadded = (session.run({"ids": ids}, ["logits"])[0] for ids in [IDS, *unpadded_rows])
    np.testing.assert_allclose(padded, np.vstack(unpadded), atol=1e-4)
    np.testing.assert_allclose(padded, expected, atol=0.1 * expected.std())


@pytest.mark.parametrize("name", PRESETS)
def test_preset_learns(name, labeled_texts, tmp_path):
    fit(*labeled_texts, tmp_path / "model", arch=name, schedule=SHORT_SCHEDULE, validation=0)
    assert tweetsent.evaluate(tmp_path / "model", *labeled_texts).accuracy == 1


@pytest.mark.parametrize(
    ("name", "expected"), [("cnn", "cnn"), ("decr", "recurrent"), ("conv", "feedforward")]
)
def test_network_reports_its_architecture(name, expected):
    assert PRESETS[name].build_network(10, 2).architecture == expected


@pytest.mark.parametrize("width", [1, 3, 4])
def test_cnn_is_one_float32_graph_that_the_kernel_runs(labeled_texts, tmp_path, width):
    shape = CnnShape(embedding=16, filters=16, hidden=8, width=width)
    model = fit(*labeled_texts, tmp_path, **SMALL_CNN_ARGUMENTS | {"arch": shape})
    assert (model.config.architecture, model.config.precision) == ("cnn", "float32")
    assert not (tmp_path / "float.onnx").exists()
    initializers = onnx.load(tmp_path / "model.onnx").graph.initializer
    assert {tensor.name: tensor.dims for tensor in initializers}["filters.weight"] == [
        16 * width,
        16,
    ]

    graphs, vocabulary = model.artifacts.graphs, model.encoder.vocabulary
    kernel = _core.CnnKernel(graphs.default_graph, vocabulary.encoder, model.encoder.window)
    texts = labeled_texts[0][:20]
    (logits,), _, _ = kernel.predict(_core.Chunk.from_list(texts), [("logits", "identity")])
    (expected,) = create_cpu_session(graphs).run(["logits"], {"ids": vocabulary.encode(texts)})
    np.testing.assert_allclose(logits, expected, atol=0.01 * np.abs(expected).max())


def test_invalid_shape_raises_an_error_that_names_the_field():
    with pytest.raises(ValueError, match=r"pooling=\('min',\).*mean, max"):
        Network(pooling=("min",))
    with pytest.raises(ValueError, match="width=0"):
        CnnShape(width=0)
