"""Models whose answers follow from keywords, so that a report's true figures are known."""

import numpy as np
from onnx import numpy_helper, parser

from tweetsent import Vocabulary
from tweetsent.inference.encoder_files import serialize_encoder
from tweetsent.inference.loading import build_model
from tweetsent.storage.config import InputSpec, ModelConfig, TaskSpec
from tweetsent.storage.directory import ModelArtifacts
from tweetsent.text.encoders import WordEncoder

WORDS = ["awful", "okay", "great", "]"]
# "awful", "okay" and "great" each vote for one class. With a target, only the word after the
# closing marker votes, as in "[ acme ] great".
GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
model (int32[N, T] ids)
    => (float[N, 3] logits, float[N, 3] marked, float[N, 3] emotion, float[N, 2] offensive,
        float[N, 3] embedding)
    <int64[1] axis = {1}, int32 closing = {5}, int64[1] last_axis = {2},
     int64[4] pads = {0, 1, 0, 0}, int64[1] zero = {0}, int64[1] end = {-1}, float bias = {5},
     float[3, 2] to_offensive = {0, 1, 1, 0, 1, 0}> {
    votes = Gather(table, ids)
    logits = ReduceMax<axes = [1], keepdims = 0>(votes)
    padded = Pad(ids, pads)
    previous = Slice(padded, zero, end, axis)
    follows_target = Equal(previous, closing)
    flat_mask = Cast<to = 1>(follows_target)
    mask = Unsqueeze(flat_mask, last_axis)
    target_votes = Mul(votes, mask)
    marked = ReduceMax<axes = [1], keepdims = 0>(target_votes)
    emotion = Sub(logits, bias)
    offensive = MatMul(logits, to_offensive)
    embedding = Identity(logits)
}"""
SENTIMENT = TaskSpec(("negative", "neutral", "positive"), ordered=True, target_output="marked")
EMOTION = TaskSpec(
    ("anger", "calm", "joy"), output="emotion", activation="sigmoid", thresholds=(0.5, 0.5, 0.5)
)
OFFENSIVE = TaskSpec(("not_offensive", "offensive"), output="offensive")
DEPARTMENT = TaskSpec(("billing", "sales", "support"))


def build_keyword_model(words=(), **tasks):
    """Return a model with `tasks`, which also knows `words` and gives them no vote."""
    vocabulary = Vocabulary([*WORDS, *words])
    table = np.zeros((len(vocabulary), 3), np.float32)
    table[2:5] = 10 * np.eye(3)
    graph = parser.parse_model(GRAPH)
    graph.graph.initializer.append(numpy_helper.from_array(table, "table"))
    spec, files = serialize_encoder(WordEncoder(vocabulary, window=64))
    files["model.onnx"] = graph.SerializeToString()
    inputs = InputSpec(spec.window, spec.preprocessing)
    config = ModelConfig("feedforward", "float32", None, inputs, tasks)
    return build_model(ModelArtifacts(config, files), "cpu", threads=1)
