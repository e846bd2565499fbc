"""Helpers for the training tests. Without the `train` extra, importing this skips a module."""

import numpy as np
import pytest

from constants import LABEL_KEYWORDS

torch = pytest.importorskip("torch")
pytest.importorskip("tweetsent.train")

import transformers  # noqa: E402

from tweetsent.train import CnnShape, Schedule  # noqa: E402
from tweetsent.train.export.exporter import TrainedModel  # noqa: E402
from tweetsent.train.export.weights import load_network  # noqa: E402
from tweetsent.train.inputs import InputRows  # noqa: E402

torch.set_num_threads(1)

SHORT_SCHEDULE = Schedule(epochs=6, rate=1e-2, batch_size=32)
SMALL_CNN_ARGUMENTS = {
    "arch": CnnShape(embedding=16, filters=16, hidden=8),
    "schedule": Schedule(epochs=10, rate=1e-2, batch_size=32),
    "validation": 0,
}
WORDS = [
    *LABEL_KEYWORDS.values(),
    *("the", "a", "day", "it", "was", "red", "heart", "skull", "love", "i"),
]
SIZES = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "max_position_embeddings": 130,
    "initializer_range": 0.1,
}


def save_tiny_model(
    directory, kind="bert", labels=("positive", "negative", "neutral"), has_head=True, **config
):
    if kind == "bert":
        tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
        tokenizer = transformers.BertTokenizer({token: i for i, token in enumerate(tokens)})
    else:
        tokenizer = transformers.RobertaTokenizer().train_new_from_iterator(
            [f" {w}" for w in WORDS], 400
        )
    config |= {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id, **SIZES}
    config = transformers.AutoConfig.for_model(kind, id2label=dict(enumerate(labels)), **config)
    model_type = (
        transformers.AutoModelForSequenceClassification if has_head else transformers.AutoModel
    )
    torch.manual_seed(0)
    model_type.from_config(config).save_pretrained(directory)
    tokenizer.save_pretrained(directory)
    return directory


def predict_with_restored_network(model, texts, **columns):
    """Return the probabilities of the PyTorch network that fine-tuning `model` would start from."""
    restored = TrainedModel(load_network(model.artifacts), model.encoder, model.config.tasks)
    inputs = InputRows.from_arguments(texts, **columns)
    return restored.compute_probabilities(restored.make_batches(inputs))


def make_vector_function(vectors_by_word):
    """Return a `vectors` argument of `fit` that has NaN for every other word."""
    missing = [np.nan] * len(next(iter(vectors_by_word.values())))
    return lambda tokens: np.array([vectors_by_word.get(token, missing) for token in tokens])
