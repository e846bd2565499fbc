"""Saves and restores a PyTorch network, so that a model directory can be fine-tuned.

Each parameter is found by its name: as an initializer of model.onnx, or else as a tensor in
weights.safetensors, whose metadata describes the network.
"""

import msgspec
import numpy as np
import onnx
import safetensors.numpy
import torch
from onnx.numpy_helper import to_array

from tweetsent.errors import InputError
from tweetsent.heads.appended import HEAD_NAME, HEAD_OUTPUT
from tweetsent.heads.onnx_format import GraphReader
from tweetsent.inference.encoder_files import restore_encoder
from tweetsent.runtime.graphs import GRAPH_FILE
from tweetsent.storage.directory import FORMAT_2_WEIGHTS_FILE, WEIGHTS_FILE, ModelArtifacts
from tweetsent.train.export.graph_builder import OnnxExport
from tweetsent.train.export.migration import Format2Weights
from tweetsent.train.export.saved_tensor import SavedTensor
from tweetsent.train.export.schema import (
    CnnDescription,
    NetworkDescription,
    SequentialDescription,
    TransformerDescription,
    WeightsMetadata,
)
from tweetsent.train.networks.base import ExportableNetwork
from tweetsent.train.networks.cnn import Cnn
from tweetsent.train.networks.features import FeatureBranch
from tweetsent.train.networks.sequential import SequentialClassifier
from tweetsent.train.networks.transformer import Transformer
from tweetsent.train.outputs import count_logits, list_outputs

type TrainableNetwork = Cnn | SequentialClassifier | Transformer

METADATA_KEY = "tweetsent"
HEADER_LENGTH_BYTES = 8


def serialize_weights(network: ExportableNetwork, export: OnnxExport) -> bytes:
    """Return the content of weights.safetensors for `network` and its exported graph."""
    tensors = {
        name: tensor.contiguous().numpy(force=True)
        for name, tensor in network.state_dict().items()
        if name not in export.initializers
    }
    metadata = WeightsMetadata(network.description, export.initializers)
    encoded_metadata = msgspec.json.encode(metadata).decode()
    return safetensors.numpy.save(tensors, {METADATA_KEY: encoded_metadata})


def load_network(artifacts: ModelArtifacts, *, dither: bool = False) -> TrainableNetwork:
    """Rebuild the PyTorch network of a saved model.

    Args:
        artifacts: The content of a model directory.
        dither: Whether to add uniform noise of up to half a quantization step to int8 weights.
            Fine-tuning moves most weights by less than that, so without the noise the next
            quantization would round the updates away.

    Returns:
        The network, in evaluation mode. Its biases include the tasks' `logit_offsets`.

    Raises:
        InputError: The model was saved without weights for fine-tuning.
    """
    files = artifacts.files
    weights: _NamedWeights | Format2Weights
    if WEIGHTS_FILE in files:
        weights = _NamedWeights(files[WEIGHTS_FILE], files[GRAPH_FILE])
    elif FORMAT_2_WEIGHTS_FILE in files:
        weights = Format2Weights(files[FORMAT_2_WEIGHTS_FILE], files[GRAPH_FILE])
    else:
        raise InputError(
            f"The model in `base` has no {WEIGHTS_FILE}, so it cannot be fine-tuned. Classical, "
            "KNN and imported models have none. For an imported model, name the Hugging Face "
            "original."
        )
    network = _build_network(weights.description, artifacts)
    feature_count = artifacts.config.inputs.feature_count
    if feature_count and not isinstance(network, Transformer):
        network.feature_branch = FeatureBranch(feature_count, network.pooled_width)
    head = _read_appended_head(artifacts, network)
    network.load_state_dict(
        {
            name: (head.get(name) or weights.read_tensor(name, tuple(tensor.shape))).decode(
                dither=dither
            )
            for name, tensor in network.state_dict().items()
        }
    )
    for output in list_outputs(artifacts.config.tasks):
        if offsets := artifacts.config.logit_offsets.get(output.name):
            network.output.bias.data[output.columns] += torch.tensor(offsets)
    return network.eval()


def _read_appended_head(
    artifacts: ModelArtifacts, network: TrainableNetwork
) -> dict[str, SavedTensor]:
    """Return the last layer that `fit_head` appended to the graph, if any, by parameter name.

    That head also has a weight for each word, for which the network has no parameter.
    """
    if artifacts.config.default_task.output != HEAD_OUTPUT:
        return {}
    graph = GraphReader(artifacts.files[GRAPH_FILE])
    layer_name = next(name for name, layer in network.named_modules() if layer is network.output)
    return {
        f"{layer_name}.{kind}": SavedTensor(graph.read_tensor(f"{HEAD_NAME}.{kind}"))
        for kind in ("weight", "bias")
    }


class _NamedWeights:
    def __init__(self, content: bytes, graph: bytes) -> None:
        # The safetensors library reads metadata only from a path, so this decodes the header.
        header_length = int.from_bytes(content[:HEADER_LENGTH_BYTES], "little")
        header = msgspec.json.decode(content[HEADER_LENGTH_BYTES:][:header_length])
        metadata = msgspec.json.decode(header["__metadata__"][METADATA_KEY], type=WeightsMetadata)
        self.description, self._layouts = metadata.network, metadata.initializers
        self._tensors = safetensors.numpy.load(content)
        self._initializers = {t.name: t for t in onnx.load_from_string(graph).graph.initializer}

    def read_tensor(self, name: str, shape: tuple[int, ...]) -> SavedTensor:
        if (layout := self._layouts.get(name)) is None:
            return SavedTensor(self._tensors[name])
        values, scales = to_array(self._initializers[name]), None
        if layout.row_scale or layout.column_scale:
            row_scales, column_scales = (
                to_array(self._initializers[scale_name]) if scale_name else np.float32(1)
                for scale_name in (layout.row_scale, layout.column_scale)
            )
            scales = np.outer(row_scales, column_scales)
        return SavedTensor(values, scales, layout.transposed)


def _build_network(description: NetworkDescription, artifacts: ModelArtifacts) -> TrainableNetwork:
    logit_count = count_logits(artifacts.config.tasks)
    vocabulary_size = len(restore_encoder(artifacts).vocabulary or ())
    match description:
        case CnnDescription():
            return Cnn(description, vocabulary_size, logit_count)
        case SequentialDescription():
            return SequentialClassifier(description, vocabulary_size, logit_count)
        case TransformerDescription():
            return Transformer.from_description(description, logit_count)
