"""Builds the network and the encoder that a recipe starts from."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Unpack

import numpy as np
import torch

from tweetsent.errors import InputError
from tweetsent.heads.base_model import extend_vocabulary, match_base_classes
from tweetsent.labels import get_label_key
from tweetsent.storage.config import Architecture, TaskSpec
from tweetsent.text.encoders import Encoder, Languages, WordEncoder
from tweetsent.text.options import Options
from tweetsent.text.vocabulary import RESERVED_TOKENS, Vocabulary
from tweetsent.train.config import (
    FromHuggingFace,
    FromSavedModel,
    FromScratch,
    InitializationKind,
    NetworkRecipe,
    VectorSource,
    VocabularyConfig,
)
from tweetsent.train.dataset import Dataset
from tweetsent.train.export.weights import TrainableNetwork, load_network
from tweetsent.train.huggingface import PretrainedModel, configure_hugging_face_output
from tweetsent.train.networks.cnn import Cnn
from tweetsent.train.networks.embeddings import (
    ConcatenatedEmbedding,
    ProjectedEmbedding,
    create_embedding,
)
from tweetsent.train.networks.features import FeatureBranch
from tweetsent.train.networks.sequential import SequentialClassifier
from tweetsent.train.networks.transformer import Transformer
from tweetsent.train.outputs import Output, count_logits, list_outputs
from tweetsent.utils.typing import Floats, Texts
from tweetsent.vectors import read_vectors

# A mention, a link, a skin tone or a ticker symbol must not change a score.
MODEL_CLEANING_OPTIONS: Options = {
    "urls": "remove",
    "mentions": "remove",
    "emails": "mask",
    "cashtags": "mask",
    "skin_tones": False,
}
# Words that occur once stay unknown, which trains the embedding of the unknown token.
MIN_TOKEN_COUNT = 2
# Pooling accepts any length, so the window only bounds memory: about 10 MB for each thread.
WORD_MODEL_WINDOW = 16_384
# MiniLM has fewer parameters than this, and DistilBERT more.
MAX_SMALL_TRANSFORMER_PARAMETERS = 40_000_000


class InitialState(NamedTuple):
    network: TrainableNetwork
    encoder: Encoder
    kind: InitializationKind


class BaseMatch(NamedTuple):
    output: Output
    """An output of the base model."""
    indices: list[int]
    """For each class of the new output, the index of the base's class that it starts from."""


def initialize_network(
    recipe: NetworkRecipe, dataset: Dataset, languages: Languages, seed: int, *, show_progress: bool
) -> InitialState:
    """Return a network to train on `dataset`, whose texts are in `languages`."""
    torch.manual_seed(seed)
    match recipe:
        case FromScratch():
            return _initialize_from_scratch(recipe, dataset)
        case FromSavedModel():
            return _initialize_from_saved_model(recipe, dataset, languages)
        case FromHuggingFace():
            with configure_hugging_face_output(show_progress=show_progress):
                return _initialize_from_hugging_face(recipe, dataset)


def fit_vocabulary(
    texts: Texts, max_size: int, subwords: bool = True, **options: Unpack[Options]
) -> Vocabulary:
    """Fit a vocabulary with the settings that a model has by default."""
    all_options: Options = MODEL_CLEANING_OPTIONS | options
    vocabulary = Vocabulary.fit(
        texts, max_size, min_count=MIN_TOKEN_COUNT, subwords=subwords, **all_options
    )
    if len(vocabulary) == len(RESERVED_TOKENS):
        raise InputError("No word occurs twice in the training texts, so the vocabulary is empty.")
    return vocabulary


def create_word_encoder(config: VocabularyConfig, texts: Texts, max_size: int) -> WordEncoder:
    vocabulary = config.vocabulary or fit_vocabulary(
        texts, max_size, config.subwords, **config.options
    )
    return WordEncoder(vocabulary, WORD_MODEL_WINDOW)


def load_word_vectors(sources: Sequence[VectorSource], vocabulary: Vocabulary) -> list[Floats]:
    """Return a matrix for each source, with a row for each known token: NaN if it has no vector."""
    tokens, matrices = vocabulary.tokens[len(RESERVED_TOKENS) :], []
    for source in sources:
        rows = source(tokens) if callable(source) else read_vectors(source, tokens)
        matrix = np.array(rows, np.float32)
        if matrix.ndim != 2 or len(matrix) != len(tokens) or np.isinf(matrix).any():
            raise InputError(
                f"`vectors` must give one row of finite numbers for each of {len(tokens):,} "
                f"tokens, got an array of shape {matrix.shape}."
            )
        if np.isnan(matrix).all():
            raise InputError(f"{source} has no vector for any token of the training texts.")
        matrices.append(matrix)
    return matrices


def find_base_output(base_tasks: Mapping[str, TaskSpec], output: Output) -> BaseMatch | None:
    """Return the base's output that `output` starts from, if the classes of any correspond.

    Preferred in turn: the same class names, the same task name, and the same use of a target.
    """
    matches = [
        BaseMatch(candidate, indices)
        for candidate in list_outputs(base_tasks)
        if candidate.spec.activation == output.spec.activation
        and (indices := match_base_classes(candidate.spec, output.spec))
    ]

    def get_preference(match: BaseMatch) -> tuple[bool, ...]:
        base_keys = set(map(get_label_key, match.output.spec.classes))
        return (
            base_keys.issuperset(map(get_label_key, output.spec.classes)),
            match.output.task == output.task,
            match.output.takes_target == output.takes_target,
        )

    return max(matches, key=get_preference, default=None)


def _initialize_from_scratch(recipe: FromScratch, dataset: Dataset) -> InitialState:
    shape = recipe.shape
    texts = dataset.inputs.marked_texts
    encoder = create_word_encoder(recipe.vocabulary_config, texts, shape.vocabulary)
    vectors = load_word_vectors(recipe.vector_sources, encoder.vocabulary)
    if vectors and recipe.vector_use != "guide":
        shape = replace(shape, embedding=sum(matrix.shape[1] for matrix in vectors))
    network = shape.build_network(len(encoder.vocabulary), count_logits(dataset.specs))
    if vectors and recipe.vector_use == "guide":
        network.embedding = ProjectedEmbedding(network.embedding, vectors)
    elif vectors:
        frozen = recipe.vector_use == "freeze"
        network.embedding = ConcatenatedEmbedding(network.embedding, vectors, frozen=frozen)
    _set_feature_branch(network, dataset)
    return InitialState(network, encoder, InitializationKind.SCRATCH)


@torch.no_grad()
def _initialize_from_saved_model(
    recipe: FromSavedModel, dataset: Dataset, languages: Languages
) -> InitialState:
    network = load_network(recipe.model.artifacts, dither=True)
    layer = network.output
    resized = torch.nn.Linear(layer.in_features, count_logits(dataset.specs))
    for output in list_outputs(dataset.specs):
        if match := find_base_output(recipe.model.config.tasks, output):
            resized.weight[output.columns] = layer.weight[match.output.columns][match.indices]
            resized.bias[output.columns] = layer.bias[match.output.columns][match.indices]
    layer.weight, layer.bias, layer.out_features = resized.weight, resized.bias, len(resized.bias)
    encoder, base_languages = recipe.model.encoder, recipe.model.languages
    adds_language = languages and base_languages and not set(languages) <= set(base_languages)
    if adds_language and isinstance(encoder, WordEncoder):
        encoder = replace(encoder, vocabulary=extend_vocabulary(encoder.vocabulary, dataset.texts))
        base_table = network.get_parameter("embedding.weight")
        embedding = create_embedding(len(encoder.vocabulary), base_table.shape[1])
        embedding.weight[: len(base_table)] = base_table
        network.set_submodule("embedding", embedding)
    if not isinstance(network, Transformer):
        _set_feature_branch(network, dataset)
    return InitialState(network, encoder, _get_fine_tuning_kind(network))


def _set_feature_branch(network: Cnn | SequentialClassifier, dataset: Dataset) -> None:
    """A base's branch is replaced, since nothing shows that its columns mean the same."""
    network.feature_branch = None
    if (features := dataset.inputs.features) is not None:
        network.feature_branch = FeatureBranch(features.shape[1], network.pooled_width)
        network.feature_branch.scaler.fit(features)


def _initialize_from_hugging_face(recipe: FromHuggingFace, dataset: Dataset) -> InitialState:
    names = [name for output in list_outputs(dataset.specs) for name in output.spec.classes]
    pretrained = PretrainedModel.load(
        recipe.name, id2label=dict(enumerate(names)), ignore_mismatched_sizes=True
    )
    pretrained.add_emoji_tokens()
    config = recipe.vocabulary_config
    options: Options = MODEL_CLEANING_OPTIONS | {"lowercase": not pretrained.is_cased}
    options |= config.options
    encoder = pretrained.create_encoder(config.vocabulary or Vocabulary([], **options))
    network = Transformer(pretrained.network, recipe.hidden_sizes)
    return InitialState(network, encoder, _get_fine_tuning_kind(network))


def _get_fine_tuning_kind(network: TrainableNetwork) -> InitializationKind:
    if network.architecture != Architecture.TRANSFORMER:
        return InitializationKind.SAVED_WORD_MODEL
    if sum(map(torch.numel, network.parameters())) < MAX_SMALL_TRANSFORMER_PARAMETERS:
        return InitializationKind.SMALL_TRANSFORMER
    return InitializationKind.TRANSFORMER
