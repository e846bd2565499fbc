"""Prunes MiniLM-L6 to the encoder from which the bundled `bert` is trained."""

import re
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import nn

import tweetsent
from tweetsent.train.initialization import MODEL_CLEANING_OPTIONS
from tweetsent.utils.atomic_write import write_atomically

BASE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# Out of 1,536 in each feed-forward layer. Those layers are two thirds of the computation.
KEPT_UNIT_COUNT = 768
# The model is trained on posts, so long text is read in windows of about their length.
MAX_POSITIONS = 98
CALIBRATION_POST_COUNT = 1_500
RIDGE_PENALTY = 1e-4
# Reserved tokens and the letters of other scripts would take a megabyte.
UNUSED_TOKEN = re.compile(r"^\[unused|[^\W\x00-\x7f]")


@torch.no_grad()
def save_pruned_encoder(posts: list[str], output_directory: Path) -> None:
    """Save a Hugging Face model with fewer units, tokens and positions, calibrated on `posts`.

    It is stored in float16, at half the size. Training reads it as float32.
    """
    tokenizer = transformers.AutoTokenizer.from_pretrained(BASE_MODEL)
    network: Any = transformers.AutoModel.from_pretrained(
        BASE_MODEL, hidden_dropout_prob=0, attention_probs_dropout_prob=0
    )
    texts = tweetsent.clean(posts[:CALIBRATION_POST_COUNT], **MODEL_CLEANING_OPTIONS)
    id_rows = tokenizer(texts, truncation=True, max_length=MAX_POSITIONS)["input_ids"]
    hidden_states = [network.embeddings(torch.tensor([row])) for row in id_rows]
    for layer in network.encoder.layer:
        attention_outputs = torch.cat([layer.attention(x)[0][0] for x in hidden_states])
        activations = layer.intermediate(attention_outputs)
        prune_feed_forward(layer.intermediate.dense, layer.output.dense, activations)
        hidden_states = [layer(x) for x in hidden_states]

    tokens = tokenizer.convert_ids_to_tokens(list(range(len(tokenizer))))
    kept_ids = [index for index, token in enumerate(tokens) if not UNUSED_TOKEN.search(token)]
    words, positions = network.embeddings.word_embeddings, network.embeddings.position_embeddings
    words.weight.data = words.weight[kept_ids]
    positions.weight.data = positions.weight[:MAX_POSITIONS].clone()
    network.config.vocab_size = len(kept_ids)
    network.config.intermediate_size = KEPT_UNIT_COUNT
    network.config.max_position_embeddings = MAX_POSITIONS
    vocabulary = {tokens[old_id]: new_id for new_id, old_id in enumerate(kept_ids)}
    with write_atomically(output_directory) as temporary_directory:
        network.half().save_pretrained(temporary_directory)
        transformers.BertTokenizer(vocabulary).save_pretrained(temporary_directory)


def prune_feed_forward(first: nn.Linear, second: nn.Linear, activations: torch.Tensor) -> None:
    """Keep the most important units, and refit `second` to its old output by ridge regression.

    `activations` are the inputs of `second`, with one row for each calibration token.
    """
    kept_units = (activations.std(0) * second.weight.norm(dim=0)).topk(KEPT_UNIT_COUNT).indices
    features = nn.functional.pad(activations[:, kept_units], (0, 1), value=1).double()
    penalty = RIDGE_PENALTY * len(features) * torch.eye(KEPT_UNIT_COUNT + 1)
    targets = second(activations).double()
    solution = torch.linalg.solve(features.T @ features + penalty, features.T @ targets).float()
    first.weight.data, first.bias.data = first.weight[kept_units], first.bias[kept_units]
    second.weight.data, second.bias.data = solution[:-1].T.contiguous(), solution[-1].clone()
