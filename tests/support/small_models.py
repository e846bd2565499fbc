"""Models with several tasks and targets, on a graph with known arithmetic."""

from onnx import parser

from tweetsent import Vocabulary
from tweetsent.inference.encoder_files import serialize_encoder
from tweetsent.inference.loading import build_model
from tweetsent.storage.config import InputSpec, ModelConfig, TaskSpec
from tweetsent.storage.directory import ModelArtifacts
from tweetsent.text.encoders import WordEncoder

# Each output is a row of its table, chosen by the text's largest id. "[" marks a target.
WORDS = ["acme", "day", "bad", "good", "wow", "["]
GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
model (int32[N, T] ids FEATURES_INPUT)
    => (float[N, 2] logits, float[N, 2] emotion, float[N, 2] marked, float[N, 2] embedding)
    <float[8, 2] sentiments = {0, 0, 0, 0, 0, 0, 0.5, 0, 2, 0, 0, 2, 0, 4, 0, 0},
     float[8, 2] emotions = {0, 0, 0, 0, 0, 0, -1, -2, -3, 2, 3, -2, 3, 2, 0, 0},
     float[8, 2] towards = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 3, 0}> {
    float_ids = Cast<to = 1>(ids)
    float_max = ReduceMax<axes = [1], keepdims = 0>(float_ids)
    max_id = Cast<to = 7>(float_max)
    embedding = Gather(sentiments, max_id)
    logits = LOGITS
    emotion = Gather(emotions, max_id)
    marked = Gather(towards, max_id)
}"""
TASKS = {
    "sentiment": TaskSpec(("negative", "positive"), ordered=True, target_output="marked"),
    "emotion": TaskSpec(
        ("joy", "fear"), output="emotion", activation="sigmoid", thresholds=(0.9, 0.6)
    ),
}


def build_small_model(tasks=TASKS, *, feature_names=None):
    """Sentiment: "day" and "bad" are negative, and "good" and "wow" positive; towards a target,
    all is negative. Emotion: "day" has none, "bad" fear, "good" joy, and "wow" both. Two features,
    if named, are added to the sentiment logits."""
    spec, files = serialize_encoder(WordEncoder(Vocabulary(WORDS), window=16))
    inputs = InputSpec(
        spec.window,
        spec.preprocessing,
        feature_count=len(feature_names or ()),
        feature_names=feature_names,
    )
    graph = GRAPH.replace("FEATURES_INPUT", ", float[N, 2] features" if feature_names else "")
    logits = "Add(embedding, features)" if feature_names else "Identity(embedding)"
    files["model.onnx"] = parser.parse_model(graph.replace("LOGITS", logits)).SerializeToString()
    config = ModelConfig("feedforward", "float32", None, inputs, tasks)
    return build_model(ModelArtifacts(config, files), "cpu", threads=2)


# Ids: day 2, acme 3, "[" 4. `logits` are the features, `emotion` is their negation, and `marked`
# is [0, the largest id].
FEATURES_GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
model (int32[N, T] ids, float[N, 2] features)
    => (float[N, 2] logits, float[N, 2] emotion, float[N, 2] marked, float[N, 2] embedding)
    <float[1, 2] second = {0, 1}> {
    logits = Identity(features)
    emotion = Neg(features)
    float_ids = Cast<to = 1>(ids)
    max_id = ReduceMax<axes = [1]>(float_ids)
    marked = Mul(max_id, second)
    embedding = Identity(features)
}"""


def build_features_model(tasks, *, feature_names=None, threads=None):
    """The model of `FEATURES_GRAPH`, which reads long texts in windows of 5 tokens."""
    spec, files = serialize_encoder(WordEncoder(Vocabulary(["day", "acme", "["]), window=5))
    inputs = InputSpec(
        spec.window, spec.preprocessing, feature_count=2, feature_names=feature_names
    )
    files["model.onnx"] = parser.parse_model(FEATURES_GRAPH).SerializeToString()
    config = ModelConfig("feedforward", "float32", None, inputs, tasks)
    return build_model(ModelArtifacts(config, files), "cpu", threads=threads)
