"""The Rust CNN kernel against onnxruntime running the same graph."""

import multiprocessing
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper, load_from_string, numpy_helper

from tweetsent import _core
from tweetsent.runtime.onnx_backend import onnxruntime
from tweetsent.text.cleaning import get_cleaner

FIXTURES = Path(__file__).parents[1] / "fixtures" / "released-0.1.0"
WORDS = [f"w{a}{b}" for a in "aeiou" for b in "bcdfghjklmnp"]
ENCODER = _core.Encoder(get_cleaner({}), WORDS, False)
TASK_OUTPUTS = [("logits", "softmax"), ("emotion_logits", "sigmoid"), ("flag_logits", "softmax")]
WINDOW = 16384


def build_graph(embedding_width=8, filter_width=3, left_padding=2, filter_count=40, hidden=24):
    """Return a format 3 graph with random weights. Two of its tasks share a hidden layer."""
    rng = np.random.default_rng(0)
    table = rng.integers(-127, 128, (len(WORDS) + 2, embedding_width), np.int8)
    table[0] = 0

    def sample_weights(*shape, fan_in):
        return rng.normal(0, fan_in**-0.5, shape).astype(np.float32)

    input_count = filter_width * embedding_width
    constants = {
        "embedding.weight": table,
        "embedding.scale": rng.uniform(0.005, 0.02, embedding_width).astype(np.float32),
        "filters.weight": sample_weights(input_count, filter_count, fan_in=input_count),
        "filters.pads": np.array([0, left_padding, 0, 0, filter_width - 1, 0]),
        "axes": np.array([1]),
        "one": np.array(1, np.float32),
    }
    nodes = []

    def add_node(operator, *inputs, output=None, **attributes):
        output = output or f"{operator}_{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def add_linear(x, name, output_count, input_count):
        constants[f"{name}.weight"] = sample_weights(output_count, input_count, fan_in=input_count)
        constants[f"{name}.bias"] = sample_weights(output_count, fan_in=4)
        return add_node("Gemm", x, f"{name}.weight", f"{name}.bias", transB=1, output=name)

    x = add_node("Cast", add_node("Gather", "embedding.weight", "ids"), to=TensorProto.FLOAT)
    x = add_node("Pad", add_node("Mul", x, "embedding.scale"), "filters.pads")
    taps = []
    for tap in range(filter_width):
        constants[f"start{tap}"] = np.array([tap])
        constants[f"end{tap}"] = np.array([tap + 1 - filter_width or 2**62])
        taps.append(add_node("Slice", x, f"start{tap}", f"end{tap}", "axes"))
    x = add_node("Relu", add_node("MatMul", add_node("Concat", *taps, axis=2), "filters.weight"))
    is_token = add_node("Min", add_node("Cast", "ids", to=TensorProto.FLOAT), "one")
    sums = add_node("ReduceSum", x, "axes", keepdims=0)
    means = add_node("Div", sums, add_node("ReduceSum", is_token, "axes"))
    maxima = add_node("ReduceMax", x, axes=[1], keepdims=0)
    add_node("Concat", maxima, means, axis=1, output="embedding")
    shared, separate = (
        add_node("Relu", add_linear("embedding", name, hidden, 2 * filter_count))
        for name in ("shared", "separate")
    )
    add_linear(shared, "logits", 3, hidden)
    add_linear(separate, "emotion_logits", 6, hidden)
    add_linear(shared, "flag_logits", 2, hidden)
    graph = helper.make_graph(
        nodes,
        "cnn",
        [helper.make_tensor_value_info("ids", TensorProto.INT32, ["batch", "tokens"])],
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", None])
            for name in (*dict(TASK_OUTPUTS), "embedding")
        ],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return model.SerializeToString()


def generate_texts(lengths, words=WORDS):
    rng = np.random.default_rng(0)
    return [" ".join(rng.choice(words, length)) for length in lengths]


def make_chunk(texts):
    return next(_core.Reader(texts, False, 1_000_000))


def run_onnxruntime(graph, encoder, texts):
    """Return each graph output by name, from one right-padded batch."""
    chunk = make_chunk(texts)
    ids = encoder.encode_padded(chunk, encoder.encode_ragged(chunk)[1].max(), False, False)
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, {"ids": ids}), strict=True))


def apply_activation(logits, activation):
    exponentials = np.exp(logits)
    if activation == "sigmoid":
        return exponentials / (1 + exponentials)
    return exponentials / exponentials.sum(1, keepdims=True)


@pytest.fixture(scope="module")
def kernel():
    return _core.CnnKernel(build_graph(), ENCODER, WINDOW)


@pytest.mark.parametrize("instruction_set", _core.detect_instruction_sets())
@pytest.mark.parametrize(
    "shape",
    [
        (8, 3, 1, 40, 24),
        (1, 1, 0, 1, 3),
        (33, 2, 0, 33, 17),
        (300, 5, 4, 256, 128),
        (7, 9, 3, 70, 9),
    ],
)
def test_format_3_graph_matches_onnxruntime(shape, instruction_set):
    graph, texts = build_graph(*shape), generate_texts([*range(1, 40), 300])
    kernel = _core.CnnKernel(graph, ENCODER, WINDOW, instruction_set)
    expected = run_onnxruntime(graph, ENCODER, texts)
    assert kernel.instruction_set == instruction_set
    assert kernel.output_widths == {name: rows.shape[1] for name, rows in expected.items()}
    results, _, _ = kernel.predict(make_chunk(texts), TASK_OUTPUTS)
    for actual, (name, activation) in zip(results, TASK_OUTPUTS, strict=True):
        np.testing.assert_allclose(actual, apply_activation(expected[name], activation), atol=0.01)
    np.testing.assert_allclose(kernel.embed(make_chunk(texts)), expected["embedding"], atol=0.05)


@pytest.mark.parametrize("instruction_set", _core.detect_instruction_sets())
def test_format_2_graph_matches_onnxruntime(instruction_set):
    graph = (FIXTURES / "cnn" / "model.onnx").read_bytes()
    texts = generate_texts(range(1, 200))
    kernel = _core.CnnKernel(graph, ENCODER, WINDOW, instruction_set)
    expected = run_onnxruntime(graph, ENCODER, texts)
    expected_scores = apply_activation(expected["logits"], "softmax") @ [0, 0.5, 1]
    np.testing.assert_allclose(
        kernel.score(make_chunk(texts), "logits"), expected_scores, atol=0.02
    )
    # The graph saturates activations at 255, and saved KNN examples are in those units.
    assert expected["embedding"].max() == 255
    np.testing.assert_allclose(kernel.embed(make_chunk(texts)), expected["embedding"], atol=3)


def test_sensitive_network_gets_an_int16_table_and_matches_onnxruntime(kernel):
    model, texts = load_from_string(build_graph()), generate_texts(range(1, 200))
    (weights,) = (
        tensor for tensor in model.graph.initializer if tensor.name == "flag_logits.weight"
    )
    weights.raw_data = (10 * numpy_helper.to_array(weights)).tobytes()
    graph = model.SerializeToString()
    sensitive = _core.CnnKernel(graph, ENCODER, WINDOW)
    assert (kernel.table_dtype, sensitive.table_dtype) == ("int8", "int16")
    expected = run_onnxruntime(graph, ENCODER, texts)["flag_logits"]
    actual = sensitive.predict(make_chunk(texts), [("flag_logits", "identity")])[0][0]
    np.testing.assert_allclose(actual, expected, atol=0.02)


def test_long_text_is_the_weighted_mean_of_its_windows(kernel):
    windows = generate_texts([6, 7, 7])
    windowed = _core.CnnKernel(build_graph(), ENCODER, 8)
    outputs = [*TASK_OUTPUTS, ("embedding", "identity")]
    actual, _, _ = windowed.predict(make_chunk([" ".join(windows)]), outputs)
    for rows, parts in zip(actual, kernel.predict(make_chunk(windows), outputs)[0], strict=True):
        np.testing.assert_allclose(rows[0], np.average(parts, 0, [6, 7, 7]), rtol=1e-5)


def test_one_megabyte_in_one_window_does_not_overflow():
    kernel = _core.CnnKernel(build_graph(), ENCODER, 10**6)
    period = " ".join(WORDS[:10]) + " "
    short, long = kernel.embed(make_chunk([period * 250, period * 25_000]))
    np.testing.assert_allclose(long, short, atol=0.01)
    assert long.max() > 1


def test_text_without_an_answer_gives_nan_and_a_reason(kernel):
    chunk = make_chunk([None, WORDS[0], "", "https://example.com", "N/A"])
    (probabilities,), reasons, languages = kernel.predict(chunk, TASK_OUTPUTS[:1])
    expected_reasons = ["empty", None, "empty", "no_words", "placeholder"]
    assert [_core.REASONS[code] for code in reasons] == expected_reasons
    np.testing.assert_array_equal(languages, ENCODER.encode_for_model(chunk)[3])
    np.testing.assert_array_equal(np.isnan(probabilities).all(1), reasons != 0)
    np.testing.assert_array_equal(np.isnan(kernel.score(chunk, "logits")), reasons != 0)
    np.testing.assert_array_equal(kernel.embed(chunk).any(1), reasons == 0)


def test_score_text_equals_the_score_in_a_batch(kernel):
    texts = [*generate_texts([1, 5, 30, 2000]), f"{WORDS[0]} \ud83d é", "", None, float("nan")]
    expected = kernel.score(make_chunk(texts), "logits")
    np.testing.assert_array_equal([kernel.score_text(text, "logits") for text in texts], expected)


def test_with_encoder_changes_only_the_encoder(kernel):
    swapped = kernel.with_encoder(_core.Encoder(get_cleaner({}), WORDS[::-1], False))
    assert swapped.score_text(WORDS[0], "logits") == kernel.score_text(WORDS[-1], "logits")
    assert swapped.score_text(WORDS[0], "logits") != kernel.score_text(WORDS[0], "logits")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a reliable fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
def test_forked_child_scores_while_a_parent_thread_fills_the_table():
    graph, chunk = build_graph(300, 5, 4, 256), make_chunk(generate_texts([20] * 200))
    expected = _core.CnnKernel(graph, ENCODER, WINDOW).score(chunk, "logits")
    for _ in range(5):
        kernel = _core.CnnKernel(graph, ENCODER, WINDOW)
        thread = threading.Thread(target=kernel.score, args=(chunk, "logits"))
        child = multiprocessing.get_context("fork").Process(
            target=lambda k=kernel: np.testing.assert_equal(k.score(chunk, "logits"), expected),
            daemon=True,
        )
        thread.start()
        child.start()
        thread.join()
        child.join(timeout=60)
        assert child.exitcode == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda k: k.score_text("a", "missing"), 'no output named "missing"'),
        (lambda k: k.score_text("a" * 1_000_001, "logits"), "limit is 1 MB"),
        (lambda k: k.predict(make_chunk(["a"]), [("logits", "tanh")]), 'activation="tanh"'),
        (lambda _: _core.CnnKernel(build_graph(), ENCODER, 1, "mmx"), "supports: .*portable"),
        (lambda _: _core.CnnKernel(build_graph()[:-100], ENCODER, 1), "not a valid ONNX file"),
        (lambda _: _core.CnnKernel(b"", ENCODER, 1), "not a supported CNN"),
        (lambda _: _core.CnnKernel(build_graph(left_padding=3), ENCODER, 1), r"pads are \[3, 2\]"),
    ],
)
def test_invalid_argument_is_named_in_the_error(kernel, call, message):
    with pytest.raises(ValueError, match=message):
        call(kernel)


@pytest.mark.parametrize("name", ["recurrent", "transformer", "classical"])
def test_other_architecture_is_rejected(name):
    with pytest.raises(ValueError, match="not a supported CNN"):
        _core.CnnKernel((FIXTURES / name / "model.onnx").read_bytes(), ENCODER, WINDOW)


def test_vocabulary_larger_than_the_table_is_an_error(kernel):
    encoder = _core.Encoder(get_cleaner({}), [*WORDS, "extra"], False)
    with pytest.raises(ValueError, match="id 62, but the graph's embedding table has 62 rows"):
        kernel.with_encoder(encoder).score_text("extra", "logits")
