"""A Hugging Face sequence classifier with the input and outputs that every architecture shares."""

import hashlib
import io
import json
import warnings
from collections.abc import Iterable, Sequence
from typing import Self

import onnx
import torch
import transformers
from torch import nn

from tweetsent.errors import InputError
from tweetsent.runtime.graphs import EMBEDDING_OUTPUT, IDS_INPUT, LOGITS_OUTPUT, OnnxGraphs
from tweetsent.storage.config import Architecture, Precision
from tweetsent.text.encoders import TOKENIZER_ID_OFFSET
from tweetsent.train.export.graph_builder import (
    IR_VERSION,
    OPSET,
    GraphBuilder,
    OnnxExport,
    OutputWidths,
    describe_outputs,
)
from tweetsent.train.export.quantization import ActivationStatistics, quantize_graph
from tweetsent.train.export.schema import InitializerLayout, TransformerDescription

# These classify by the first token alone, and their layers have the same submodules.
BERT_LIKE_MODEL_TYPES = ("bert", "roberta", "xlm-roberta", "camembert", "electra")
# An ONNX file is one protobuf message, which holds at most 2 GiB.
MAX_PARAMETER_COUNT = 530_000_000
# The default attention exports with guards against NaN, which slow the graph.
ATTENTION_IMPLEMENTATION = "eager"


class Transformer(nn.Module):
    """Its embedding is the mean of the penultimate layer, which encodes more than the classes."""

    architecture = Architecture.TRANSFORMER
    precisions = (Precision.INT8, Precision.FLOAT32)

    def __init__(
        self, network: transformers.PreTrainedModel, hidden_sizes: Sequence[int] = ()
    ) -> None:
        """`hidden_sizes` are those of dense ReLU layers to insert before the output layer."""
        super().__init__()
        if (parameter_count := network.num_parameters()) > MAX_PARAMETER_COUNT:
            raise InputError(
                f"The model has {parameter_count:,} parameters; "
                f"the limit is {MAX_PARAMETER_COUNT:,}, since an ONNX file holds at most 2 GiB."
            )
        self.network, self._hidden_sizes = network, tuple(map(int, hidden_sizes))
        for size in self._hidden_sizes:
            output = self.output
            name = next(name for name, module in network.named_modules() if module is output)
            hidden = nn.Linear(output.in_features, size)
            network.set_submodule(
                name, nn.Sequential(hidden, nn.ReLU(), nn.Linear(size, output.out_features))
            )
        if network.config.model_type in BERT_LIKE_MODEL_TYPES:
            # After the last attention only the first token is used, which saves most of a layer.
            last_layer = f"encoder.layer.{network.config.num_hidden_layers - 1}"
            projection = network.base_model.get_submodule(f"{last_layer}.attention.output")
            projection.register_forward_pre_hook(lambda _, inputs: tuple(x[:, :1] for x in inputs))

    @classmethod
    def from_description(cls, description: TransformerDescription, logit_count: int) -> Self:
        """Return a network with random weights."""
        config = transformers.AutoConfig.for_model(**description.config)
        config.num_labels = logit_count
        network = transformers.AutoModelForSequenceClassification.from_config(  # type: ignore[no-untyped-call]
            config, attn_implementation=ATTENTION_IMPLEMENTATION, trust_remote_code=False
        )
        return cls(network, description.hidden_sizes)

    @property
    def description(self) -> TransformerDescription:
        config = json.loads(self.network.config.to_json_string())
        config.pop("_name_or_path", None)
        return TransformerDescription(config, self._hidden_sizes)

    @property
    def output(self) -> nn.Linear:
        return [layer for layer in self.network.modules() if isinstance(layer, nn.Linear)][-1]

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.network(**self.make_inputs(ids)).logits
        return logits

    def make_inputs(self, ids: torch.Tensor) -> dict[str, torch.Tensor]:
        """Return the keyword arguments of the Hugging Face model for a batch of graph ids."""
        is_token, padding_id = ids > 0, self.network.config.pad_token_id or 0
        input_ids = torch.where(is_token, ids.long() - TOKENIZER_ID_OFFSET, padding_id)
        return {"input_ids": input_ids, "attention_mask": is_token.long()}

    @torch.no_grad()
    def to_onnx(
        self, outputs: OutputWidths, calibration: Iterable[torch.Tensor], precision: Precision
    ) -> OnnxExport:
        model = self._trace_graph()
        if len(outputs) > 1:
            self._split_output_layer(model.graph, outputs)
        layouts = self._restore_parameter_names(model.graph)
        if precision == Precision.INT8:
            return quantize_graph(model.graph, layouts, self.measure_activations(calibration))
        return OnnxExport(OnnxGraphs(model.SerializeToString()), layouts)

    @torch.no_grad()
    def measure_activations(
        self, batches: Iterable[torch.Tensor]
    ) -> dict[str, ActivationStatistics]:
        """Return statistics of each dense layer's input, without padding, by its weight's name."""
        # This import is slow, and most training needs no transformer.
        from transformers.activations import GELUActivation

        power_sums: dict[nn.Module, torch.Tensor] = {}
        follows_gelu: dict[nn.Module, bool] = {}
        last_gelu_output = None

        def record(layer: nn.Module, inputs: tuple[torch.Tensor], output: torch.Tensor) -> None:
            nonlocal last_gelu_output
            if isinstance(layer, GELUActivation):
                last_gelu_output = output
            elif inputs[0].ndim == 3:
                x = inputs[0][ids[:, : inputs[0].shape[1]] > 0].double()
                sums = torch.stack([(x**power).sum(0) for power in range(5)])
                power_sums[layer] = sums + power_sums.get(layer, 0)
                follows_gelu[layer] = inputs[0] is last_gelu_output

        layers = (
            layer for layer in self.modules() if isinstance(layer, nn.Linear | GELUActivation)
        )
        hooks = [layer.register_forward_hook(record) for layer in layers]
        for ids in batches:
            self(ids)
        for hook in hooks:
            hook.remove()
        return {
            f"{name}.weight": ActivationStatistics.from_moments(
                (power_sums[layer][1:] / power_sums[layer][0]).numpy(), follows_gelu[layer]
            )
            for name, layer in self.named_modules()
            if layer in power_sums
        }

    def _trace_graph(self) -> onnx.ModelProto:
        sample = torch.tensor([[6, 7, 8, 9, 5], [6, 7, 5, 0, 0]], dtype=torch.int32)
        module, file = _LogitsAndEmbedding(self).eval(), io.BytesIO()
        # The tracer warns about every Python branch on a shape. The parity check covers those.
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                module,
                (sample,),
                file,  # type: ignore[arg-type]
                input_names=[IDS_INPUT],
                output_names=[LOGITS_OUTPUT, EMBEDDING_OUTPUT],
                dynamic_axes={
                    IDS_INPUT: {0: "batch", 1: "tokens"},
                    LOGITS_OUTPUT: {0: "batch"},
                    EMBEDDING_OUTPUT: {0: "batch"},
                },
                opset_version=OPSET,
                dynamo=False,
            )
        model = onnx.load_from_string(file.getvalue())
        model.ir_version = IR_VERSION
        for output, values in zip(model.graph.output, module(sample), strict=True):
            output.type.tensor_type.shape.dim[1].dim_value = values.shape[1]
        return model

    def _split_output_layer(self, graph: onnx.GraphProto, outputs: OutputWidths) -> None:
        """Replace the last layer's node by one for each output, as the other networks have."""
        node = next(node for node in graph.node if node.output == [LOGITS_OUTPUT])
        if node.op_type != "Gemm":
            raise InputError(
                f"A {self.network.config.model_type} model cannot have several outputs: "
                f"its last operator is {node.op_type}, not a dense layer."
            )
        builder, embedding_output = GraphBuilder(), graph.output.pop()
        builder.add_outputs(node.input[0], self.output, outputs)
        for tensor in [tensor for tensor in graph.initializer if tensor.name in node.input[1:]]:
            graph.initializer.remove(tensor)
        graph.node.remove(node)
        graph.node.extend(builder.nodes)
        graph.initializer.extend(builder.initializers)
        del graph.output[:]
        graph.output.extend([*describe_outputs(outputs), embedding_output])

    def _restore_parameter_names(self, graph: onnx.GraphProto) -> dict[str, InitializerLayout]:
        """Give each initializer that holds a parameter the name that it has in `state_dict`.

        PyTorch's exporter prefixes the names, and drops them from the matrices that it
        transposes, so those are matched by content.
        """
        parameters = dict(self.named_parameters())
        new_names = {
            tensor.name: name
            for tensor in graph.initializer
            if (name := tensor.name.removeprefix("transformer.")) in parameters
        }
        layouts = dict.fromkeys(new_names.values(), InitializerLayout())
        names_by_digest = {
            hashlib.sha256(matrix.T.contiguous().numpy(force=True)).digest(): name
            for name, matrix in parameters.items()
            if matrix.ndim == 2 and name not in layouts
        }
        for tensor in graph.initializer:
            if tensor.name not in new_names:
                digest = hashlib.sha256(tensor.raw_data).digest()
                if matrix_name := names_by_digest.pop(digest, None):
                    new_names[tensor.name] = matrix_name
                    layouts[matrix_name] = InitializerLayout(transposed=True)
            tensor.name = new_names.get(tensor.name, tensor.name)
        for node in graph.node:
            node.input[:] = [new_names.get(name, name) for name in node.input]
        return layouts


class _LogitsAndEmbedding(nn.Module):
    def __init__(self, transformer: Transformer) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, ids: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        inputs = self.transformer.make_inputs(ids)
        result = self.transformer.network(**inputs, output_hidden_states=True)
        is_token = ids > 0
        weights = (is_token / is_token.sum(1, keepdim=True))[:, None]
        return result.logits, (weights @ result.hidden_states[-2])[:, 0]
