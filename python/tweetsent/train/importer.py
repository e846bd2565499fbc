"""`import_model`: from a Hugging Face sequence classifier to a model directory."""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

import torch
import transformers
from tokenizers import Regex, normalizers

from tweetsent.errors import InputError
from tweetsent.inference.loading import load
from tweetsent.inference.model import Model
from tweetsent.labels import infer_class_order
from tweetsent.storage.config import DEFAULT_TASK, Precision, TaskSpec
from tweetsent.storage.directory import check_replaceable
from tweetsent.train.export.exporter import ExportParityError, TrainedModel, export_model
from tweetsent.train.huggingface import (
    PretrainedModel,
    configure_hugging_face_output,
    get_display_name,
)
from tweetsent.train.inputs import InputRows
from tweetsent.train.networks.transformer import Transformer
from tweetsent.train.tasks import create_multi_label_spec
from tweetsent.utils.formatting import format_names
from tweetsent.utils.typing import ModelName

# The preprocessing in the cards of cardiffnlp's models, which replaces whole words.
MASKS = {r"(?<!\S)@\S+": "@user", r"(?<!\S)http\S*": "http"}
# Their owner, also in a cache's path, or the names that a local copy keeps.
MASKED_MODEL_NAME = re.compile(r"cardiffnlp|(?<![\w-])twitter-(xlm-)?roberta-(base|large)", re.I)
OTHER_HEAD = re.compile(r"For(TokenClassification|QuestionAnswering|MultipleChoice)$")

_PREFIXES = ("", "@user Honestly, ", "Update from the station, 10:45 on Monday: ", "wow 😮 ")
_SENTENCES = (
    "I love it",
    "this is the worst service I've ever had",
    "the train leaves from platform 4",
    "what a lovely surprise, thank you all so much!",
    "they lost my bag AGAIN and nobody answers the phone",
    "tickets go on sale tomorrow",
)
_SUFFIXES = ("", " #weekend", "... More at https://example.com/news")
CALIBRATION_TEXTS = ["".join(parts) for parts in product(_PREFIXES, _SENTENCES, _SUFFIXES)]


type ClassNames = Sequence[str] | Mapping[str, str]


def import_model(
    name: ModelName,
    out: ModelName,
    *,
    int8: bool = False,
    classes: ClassNames | None = None,
    mask: bool | None = None,
    show_progress: bool = False,
) -> Model:
    """Convert a Hugging Face sequence classifier to a model directory. It has no language check.

    A multi-label classifier keeps its independent probabilities, with thresholds of 0.5.

    Args:
        name: A local directory, or `owner/model` to download from the Hugging Face hub.
        out: The model directory to write.
        int8: Whether to quantize the model, which makes it smaller and faster but less exact.
        classes: The model's labels from lowest to highest, or a dictionary from its labels to new
            names, in that order. If its labels are only numbered, as in LABEL_0, a list can also
            give their names in index order.
        mask: Whether the model reads each mention as "@user" and each link as "http". By default
            it does if `name` shows that it is one of cardiffnlp's, which were trained so.
        show_progress: Whether to show the progress bars of downloading and loading.

    Returns:
        The model, as `load(out)` would return it.

    Raises:
        FileExistsError: `out` holds something other than a model.
        ValueError: The model is not a trained classifier of texts with a fast tokenizer, has too
            many parameters or custom code, or does not match `classes`.
        RuntimeError: The exported graph's probabilities differ too much from PyTorch's.
        OSError: The model cannot be read or downloaded.
    """
    output_directory = Path(out).expanduser().resolve()
    check_replaceable(output_directory)
    with configure_hugging_face_output(show_progress=show_progress):
        pretrained = PretrainedModel.load(name)
    _check_classifier(pretrained, name)
    task, logit_indices = _resolve_classes(pretrained.network.config, classes)
    network = Transformer(pretrained.network).eval()
    with torch.no_grad():
        for parameter in network.output.parameters():
            parameter.copy_(parameter[logit_indices])

    origin = (
        f"Imported from `{get_display_name(name)}`, whose card has its data, terms and limits. "
        "It reads raw text, with its own tokenizer."
    )
    if _expects_masks(name) if mask is None else mask:
        _add_masks(pretrained.tokenizer)
        origin += " Mentions become `@user`, and links `http`."
    trained = TrainedModel(network, pretrained.create_encoder(None), {DEFAULT_TASK: task})
    precision = Precision.INT8 if int8 else Precision.FLOAT32
    try:
        export_model(trained, output_directory, InputRows(CALIBRATION_TEXTS), precision, origin)
    except ExportParityError as error:
        if not int8:
            raise
        raise ExportParityError(f"{error} Import it without `int8`.") from None
    return load(output_directory)


def _check_classifier(pretrained: PretrainedModel, name: ModelName) -> None:
    config = pretrained.network.config
    # The weights of these heads can have the names and shapes of a sequence classifier's.
    if architecture := next(filter(OTHER_HEAD.search, config.architectures or ()), None):
        raise InputError(
            f"{name} is a {architecture}, which gives no class for a whole text. "
            "Its encoder can be fine-tuned, as the base of a training run."
        )
    if pretrained.missing_weights:
        raise InputError(
            f"{name} is not a trained classifier: it lacks {pretrained.missing_weights[0]}. "
            "Fine-tune it first, as the base of a training run."
        )
    if (config.num_labels or 0) < 2 or config.problem_type == "regression":
        raise InputError(
            f"{name} predicts numbers, not the probabilities of two or more classes: it has "
            f"num_labels={config.num_labels} and problem_type={config.problem_type!r}. "
            "Its encoder can be fine-tuned, as the base of a training run."
        )
    if _is_decoder(config):
        raise InputError(
            f"{name} is a decoder ({config.model_type}), which classifies by the last token. "
            "Choose an encoder, such as a BERT or RoBERTa model."
        )


def _is_decoder(config: transformers.PreTrainedConfig) -> bool:
    """BERT has a causal variant too, but only encoders have a masked language model."""
    config_type = type(config)
    return (
        config_type in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        and config_type not in transformers.MODEL_FOR_MASKED_LM_MAPPING
    )


def _resolve_classes(
    config: transformers.PreTrainedConfig, classes: ClassNames | None
) -> tuple[TaskSpec, list[int]]:
    """Return the task, and the index of each of its classes among the model's logits."""
    labels = [str(label) for _, label in sorted((config.id2label or {}).items())]
    is_numbered = labels == [f"LABEL_{index}" for index in range(len(labels))]
    if classes is None:
        names, order = labels, infer_class_order(labels)
    elif sorted(classes) == sorted(labels):
        renamed = classes if isinstance(classes, Mapping) else {label: label for label in classes}
        names, order = [renamed[label] for label in labels], tuple(renamed.values())
    elif is_numbered and len(classes) == len(labels) and not isinstance(classes, Mapping):
        # These are in index order, so "positive, negative" must not make positive the lowest.
        names, order = list(classes), infer_class_order(classes) or tuple(classes)
    else:
        raise InputError(
            f"`classes` must list each of {format_names(labels)} once, got {format_names(classes)}."
        )
    if len(set(names)) < len(names):
        raise InputError(f"Each class needs its own name, got {format_names(names)}.")
    if config.problem_type == "multi_label_classification":
        task = create_multi_label_spec(tuple(names) if classes is None else order or ())
    else:
        task = TaskSpec(order or tuple(names), ordered=order is not None)
    return task, [names.index(name) for name in task.classes]


def _expects_masks(name: ModelName) -> bool:
    """Of a local path only the last name counts, unless it is in the Hugging Face cache."""
    is_cached = "models--cardiffnlp--" in os.fspath(name)
    return is_cached or bool(MASKED_MODEL_NAME.search(get_display_name(name)))


def _add_masks(tokenizer: transformers.TokenizersBackend) -> None:
    """The masks become the first steps of the normalizer, so tokenizer.json carries them."""
    backend = tokenizer.backend_tokenizer
    steps = [normalizers.Replace(Regex(pattern), text) for pattern, text in MASKS.items()]
    own_steps = [] if backend.normalizer is None else [backend.normalizer]
    backend.normalizer = normalizers.Sequence(steps + own_steps)
