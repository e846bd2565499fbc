"""The teacher's logits, in shards that are only added to. They hold no text, so git can keep them.

A row's key is a hash of its text and target. A reader supplies the texts, and finds their rows.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
import xxhash
from numpy.typing import NDArray

from common.examples import Examples
from common.splits import REPOSITORY_ROOT
from common.student_tasks import ALL_TASKS, COLUMN_COUNT, COLUMNS
from common.teacher_model import ENGLISH_TEACHER
from tweetsent.utils.atomic_write import write_atomically
from tweetsent.utils.typing import Floats

LABEL_DIRECTORY = REPOSITORY_ROOT / "train" / "labels"
# A logit is an int8 in steps of this size, which moves a probability by at most 0.016.
LOGIT_STEP = 1 / 8
SLICES_BY_SET = {x.training_set: columns for x, columns in ENGLISH_TEACHER.logit_slices.items()}


class Candidate(NamedTuple):
    """A row that the teacher may label."""

    text: str
    target: str = ""


def hash_candidates(candidates: Sequence[Candidate]) -> NDArray[np.uint64]:
    hashes = (xxhash.xxh3_64_intdigest(f"{text}\0{target}".encode()) for text, target in candidates)
    return np.fromiter(hashes, np.uint64, len(candidates))


def list_shards() -> list[Path]:
    return sorted(LABEL_DIRECTORY.glob("*.parquet"))


def read_labeled_hashes() -> NDArray[np.uint64]:
    parts = [pq.read_table(path, columns=["hash"])["hash"].to_numpy() for path in list_shards()]
    return np.concatenate([np.empty(0, np.uint64), *parts])


def write_shard(candidates: Sequence[Candidate], logits: Floats) -> None:
    """Save the outputs that a task uses, each by itself, so that their weights can change."""
    hashes, has_target = hash_candidates(candidates), np.array([bool(x.target) for x in candidates])
    columns: dict[str, NDArray[np.integer]] = {"hash": hashes}
    for task in ALL_TASKS:
        for set_name in task.teacher_weights:
            values = logits[:, SLICES_BY_SET[set_name]]
            # A softmax ignores the shift, and a column of zeros takes no space.
            values = values if task.multi_label else values - values[:, :1]
            values = values * (has_target == task.takes_target)[:, None]
            codes = (values / LOGIT_STEP).round().clip(-127, 127).astype(np.int8)
            names = [f"{set_name}:{name}" for name in task.classes]
            columns |= dict(zip(names, codes.T.copy(), strict=True))
    path = LABEL_DIRECTORY / f"{len(list_shards()):04}-{hashes[0]:016x}.parquet"
    with write_atomically(path) as temporary_path:
        pq.write_table(
            pa.table(columns),
            temporary_path,
            compression="zstd",
            use_dictionary=list(columns)[1:],
            write_statistics=False,
        )


def read_teacher_examples(candidates: Sequence[Candidate]) -> Examples:
    """Return the candidates that the teacher has labeled, with no class priors applied."""
    if not list_shards():
        raise SystemExit(f"{LABEL_DIRECTORY} has no labels. Run label.py first.")
    table = pq.read_table(list_shards())
    _, rows, table_rows = np.intersect1d(
        hash_candidates(candidates), table["hash"].to_numpy(), return_indices=True
    )
    print(f"Found the texts of {len(rows):,} of the teacher's {len(table):,} labels.", flush=True)
    order = rows.argsort()
    table, found = table.take(table_rows[order]), [candidates[row] for row in rows[order]]
    labels = np.full((len(found), COLUMN_COUNT), np.nan, np.float32)
    examples = Examples([x.text for x in found], [x.target for x in found], labels)
    for task in ALL_TASKS:
        codes = [
            [table[f"{set_name}:{name}"].to_numpy() for name in task.classes]
            for set_name in task.teacher_weights
        ]
        weights = list(task.teacher_weights.values())
        logits = torch.from_numpy(np.average(codes, 0, weights).T * LOGIT_STEP)
        probabilities = logits.sigmoid() if task.multi_label else logits.softmax(1)
        is_task_row = examples.has_target == task.takes_target
        labels[is_task_row, COLUMNS[task.name]] = probabilities.numpy()[is_task_row]
    return examples
