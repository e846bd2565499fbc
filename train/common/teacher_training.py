"""Fine-tunes a teacher with LoRA, with one output for each labeled set, and validates it.

The examples' order, the schedule and the order of the parameters are part of a checkpoint.
"""

import random
from pathlib import Path
from typing import Any

import numpy as np
import peft
import pyarrow as pa
import pyarrow.parquet as pq
import torch
import transformers
from numpy.typing import NDArray
from sklearn.metrics import f1_score, recall_score

from common import splits
from common.teacher_model import (
    SENTIMENTS,
    Output,
    Teacher,
    format_with_targets,
    invent_name,
    normalize_for_teacher,
)
from tweetsent.train import Schedule
from tweetsent.train.checkpoint import Checkpoint
from tweetsent.train.config import InitializationKind
from tweetsent.train.trainer import make_length_batches, run_training_loop
from tweetsent.utils.atomic_write import write_atomically

BATCH_SIZE = 32
SCHEDULE = Schedule(epochs=1, rate=3e-4, batch_size=BATCH_SIZE)
INVENTED_NAME_SHARE = 0.5


def encode_rows(
    teacher: Teacher, output: Output, rows: list[splits.Row], invented_name_share: float
) -> pa.Table:
    """Return each row's token ids, its output's index, and a 0 or 1 for each class."""
    texts, rng = [row["text"] for row in rows], random.Random(0)
    if "target" in rows[0]:
        targets = [row["target"] for row in rows]
        names = [
            invent_name(rng)
            if output.targets_are_names and rng.random() < invented_name_share
            else target.lstrip("@#")
            for target in targets
        ]
        inputs = format_with_targets(texts, targets, names)
    else:
        inputs = normalize_for_teacher(texts)
    labels = [row[output.label_column] for row in rows]
    label_lists = labels if output.multi_label else [[label] for label in labels]
    return pa.table(
        {
            "ids": teacher.tokenize_inputs(inputs),
            "output_index": [teacher.outputs.index(output)] * len(rows),
            "labels": [[float(name in names) for name in output.classes] for names in label_lists],
        }
    )


def load_examples(teacher: Teacher, path: Path) -> pa.Table:
    """Return the training examples. They are cached, so a run resumes if the cleaning changes."""
    if not path.exists():
        tables = []
        for output in teacher.outputs:
            rows = output.filter_rows(splits.read_training_rows(output.training_set))
            rows = rows[: output.max_row_count] * output.epochs
            tables.append(encode_rows(teacher, output, rows, INVENTED_NAME_SHARE))
        with write_atomically(path) as temporary_path:
            pq.write_table(pa.concat_tables(tables), temporary_path)
    return pq.read_table(path)


def build_network(teacher: Teacher) -> peft.PeftModel:
    """Return the base model with LoRA adapters on its upper layers and an untrained classifier."""
    torch.manual_seed(0)
    base: Any = transformers.AutoModelForSequenceClassification.from_pretrained(
        teacher.base_model,
        num_labels=teacher.logit_count,
        hidden_dropout_prob=0.0,  # One epoch does not overfit.
        attention_probs_dropout_prob=0.0,
    )
    # Sentiment outputs that start equal send the encoder consistent gradients.
    weights = base.classifier.out_proj.weight.data
    for output in teacher.outputs[1:]:
        if output.classes == SENTIMENTS:
            weights[teacher.logit_slices[output]] = weights[
                teacher.logit_slices[teacher.outputs[0]]
            ]
    config = peft.LoraConfig(
        task_type="SEQ_CLS",
        r=16,
        lora_alpha=32,
        target_modules=["query", "key", "value", "dense"],
        layers_to_transform=list(range(teacher.frozen_layer_count, base.config.num_hidden_layers)),
    )
    return peft.PeftModelForSequenceClassification(base, config)


def compute_logits(network: peft.PeftModel, id_rows: list[list[int]]) -> torch.Tensor:
    padding_id = network.config.pad_token_id
    ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in id_rows], True, padding_id)
    logits: torch.Tensor = network(input_ids=ids, attention_mask=ids != padding_id).logits
    return logits


def train_adapter(
    teacher: Teacher, network: peft.PeftModel, examples: pa.Table, checkpoint_path: Path
) -> None:
    id_rows, output_indices, labels = (column.to_pylist() for column in examples.columns)

    def compute_loss(batch: NDArray[np.intp]) -> torch.Tensor:
        losses = []
        batch_logits = compute_logits(network, [id_rows[row] for row in batch])
        for row, row_logits in zip(batch, batch_logits, strict=True):
            output = teacher.outputs[output_indices[row]]
            criterion = (
                torch.nn.BCEWithLogitsLoss if output.multi_label else torch.nn.CrossEntropyLoss
            )
            loss = criterion(reduction="sum")(
                row_logits[teacher.logit_slices[output]], torch.tensor(labels[row])
            )
            losses.append(output.loss_weight * loss)
        return torch.stack(losses).mean()

    # The checkpoint holds only the trainable parameters, not the 1.4 GB of frozen ones.
    trainable = torch.nn.ParameterList(p for p in network.parameters() if p.requires_grad)
    # Lengths times 4 keep the batch sampler's jitter, and so the padding, within one token.
    lengths = np.array([4 * len(row) for row in id_rows])
    checkpoint = Checkpoint(checkpoint_path, [np.array(output_indices)])
    schedule = SCHEDULE.resolve_defaults(len(lengths), InitializationKind.TRANSFORMER)
    run_training_loop(trainable, compute_loss, lengths, schedule, checkpoint)


@torch.inference_mode()
def format_metrics(
    teacher: Teacher, network: peft.PeftModel, output: Output, rows: list[splits.Row]
) -> str:
    examples = encode_rows(teacher, output, rows, invented_name_share=0)
    id_rows, expected = examples["ids"].to_pylist(), np.array(examples["labels"].to_pylist())
    logits = np.empty_like(expected)
    for batch in make_length_batches(np.array([len(row) for row in id_rows]), BATCH_SIZE):
        batch_logits = compute_logits(network, [id_rows[row] for row in batch])
        logits[batch] = batch_logits[:, teacher.logit_slices[output]].numpy()
    predicted = logits > 0 if output.multi_label else logits == logits.max(1, keepdims=True)
    recall, f1 = (
        metric(expected, predicted, average="macro", zero_division=0)
        for metric in (recall_score, f1_score)
    )
    return f"macro recall {recall:.1%}, macro F1 {f1:.1%}"


def train_teacher(teacher: Teacher, run_directory: Path) -> None:
    """Train or resume, save the adapter, and print the validation figures."""
    examples = load_examples(teacher, run_directory / f"{teacher.name}-examples.parquet")
    network = build_network(teacher).eval()
    train_adapter(teacher, network, examples, run_directory / f"{teacher.name}.pt")
    network.save_pretrained(str(run_directory / f"{teacher.name}-adapter"))
    for output in teacher.outputs:
        if output.validation_set:
            rows = output.filter_rows(splits.read_validation_rows(output.validation_set))
            for language in sorted({row.get("language", "") for row in rows}):
                subset = [row for row in rows if row.get("language", "") == language]
                metrics = format_metrics(teacher, network, output, subset)
                print(f"{output.validation_set} {language}".strip() + f": {metrics}", flush=True)
