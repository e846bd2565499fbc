"""Step 3: train the students. Run the stages in this order; each resumes when it is run again.

The times are estimates for 100 GFLOP/s, with 6 FLOP for each weight and token in training.

prepare  Joins the teacher's labels to their texts, adds human labels and augments: about 540,000
         rows and 18 MB in examples.parquet. Prunes MiniLM-L6. About 10 minutes.
bert     7.1M weights * 6 * 28 tokens = 1.2 GFLOP a row. 2 epochs: 1.3 PFLOP, 4 hours. It reads
         only what `prepare` wrote, so it can run on another machine, with --device cuda.
relay    `bert` in int8 labels all 3M posts and short texts: 0.4 GFLOP each, about 1.5 hours.
         RoBERTa-base would need 14 GFLOP a row, 16 hours, just to learn the teacher's labels.
search   Trains 8 CNN shapes on 1M rows each, at up to 20 MFLOP a row. With the optimizer's pass
         over the embedding table in each step, about 1 hour.
cnn      The best shape: 2 epochs on 3.5M relay rows, then 2 on examples.parquet. About 1 hour.
gru      The same schedule, for sentiment alone: 10 MFLOP a row, in small products. About 2 hours.

No stage shifts the class priors. bundle.py does that, once.
"""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

import tweetsent
from common import splits
from common.arguments import create_parser, enable_training_log
from common.augmentation.emoticons import ALL_EMOTICONS_AND_EMOJI
from common.augmentation.pipeline import augment_examples
from common.augmentation.targets import generate_comparisons
from common.candidates import list_candidates
from common.examples import Examples, read_human_examples
from common.pruning import save_pruned_encoder
from common.soft_labels import read_teacher_examples
from common.student_models import TokenEmbedder, compile_student, restore_student
from common.student_tasks import PLAIN_TASKS, SENTIMENT, StudentTask
from common.unlabeled_texts import generate_synthetic_texts, read_recent_posts, read_unlabeled_posts
from tweetsent.storage.directory import ModelArtifacts
from tweetsent.train import CnnShape, Gru, Network, Schedule, Task, fit
from tweetsent.train.initialization import fit_vocabulary
from tweetsent.utils.atomic_write import write_atomically
from tweetsent.utils.formatting import format_table

EXAMPLES_FILE, SHAPE_FILE, PRUNED_ENCODER = "examples.parquet", "cnn-shape.json", "MiniLM-L6-pruned"
# pyarrow skips a name with a leading underscore when it reads a directory.
RELAY_END_FILE = "_complete"
BERT_SCHEDULE = Schedule(2, rate=2e-4, batch_size=64)
RELAY_SCHEDULE = Schedule(2, rate=4e-3, batch_size=512, weight_decay=0.1)
FINAL_SCHEDULE = Schedule(2, rate=1e-3, batch_size=256)
BERT_VOCABULARY_SIZE = 50_000
# The posts hold a third of the emoji. This many copies put the others in a vocabulary too.
EMOJI_COPIES = 50
RELAY_SYNTHETIC_TEXT_COUNT, RELAY_SHARD_ROW_COUNT = 400_000, 65_536
SEARCH_ROW_COUNT, SEARCH_TEST_ROW_COUNT, TIMING_ROUNDS = 1_000_000, 50_000, 15
# The first is the reference for speed. The vocabulary and the embedding cost mostly file size.
CNN_SHAPES = (
    CnnShape(),
    CnnShape(embedding=96),
    CnnShape(100_000, 96),
    CnnShape(80_000, 128),
    CnnShape(100_000, 96, hidden=96),
    CnnShape(100_000, 96, width=4),
    CnnShape(100_000, 96, filters=64, width=5),
    CnnShape(100_000, 96, filters=192),
)
MIN_RELATIVE_SPEED = 0.9
GRU_SHAPE = Network(64, (Gru(64, bidirectional=True),), ("max", "mean"), (64,), vocabulary=80_000)


def prepare_examples(run_directory: Path, max_megabytes: float | None) -> None:
    """Write examples.parquet anew, since the teacher may have labeled more rows."""
    parts = read_teacher_examples(list_candidates()), read_human_examples(), generate_comparisons()
    examples = augment_examples(Examples.concatenate(parts).merge_duplicates())
    examples.write(path := run_directory / EXAMPLES_FILE)
    while max_megabytes and (excess := path.stat().st_size / (max_megabytes * 1e6)) > 1:
        examples = examples.sample_rows(int(0.98 * len(examples) / excess))
        examples.write(path)
    print(f"{path} has {len(examples):,} rows in {path.stat().st_size / 1e6:.1f} MB.")
    if not (run_directory / PRUNED_ENCODER).exists():
        save_pruned_encoder(read_unlabeled_posts(), run_directory / PRUNED_ENCODER)


def fit_student(
    directory: Path, examples: Examples, tasks: Sequence[StudentTask], **arguments: Any
) -> None:
    """Train with no class weights and no calibration. A transformer stays in float32."""
    labels = {
        task.name: Task(examples.get_labels(task), task.classes, task.multi_label, task.loss_weight)
        for task in tasks
    }
    target = examples.targets if any(examples.targets) else None
    checkpoint = directory.with_name(f"{directory.name}.pt")
    arguments |= {"balance": "none", "validation": 0, "int8": False, "checkpoint": checkpoint}
    fit(examples.texts, labels, directory, target=target, **arguments)
    checkpoint.unlink()


def fit_student_vocabulary(examples: Examples, max_size: int) -> tweetsent.Vocabulary:
    return fit_vocabulary(examples.texts + ALL_EMOTICONS_AND_EMOJI * EMOJI_COPIES, max_size)


def train_bert(run_directory: Path, device: str, epochs: int | None) -> None:
    examples = Examples.read(run_directory / EXAMPLES_FILE)
    fit_student(
        run_directory / "bert",
        examples,
        PLAIN_TASKS,
        base=run_directory / PRUNED_ENCODER,
        vocabulary=fit_student_vocabulary(examples, BERT_VOCABULARY_SIZE),
        schedule=replace(BERT_SCHEDULE, epochs=epochs or BERT_SCHEDULE.epochs),
        device=device,
    )


def get_relay_directory(run_directory: Path) -> Path:
    """The name has a hash of `bert`, so that the labels of two versions are never mixed."""
    content_hash = ModelArtifacts.read(run_directory / "bert").compute_content_hash()
    return run_directory / f"relay-{content_hash[:12]}"


def relay_labels(run_directory: Path) -> None:
    examples = Examples.read(run_directory / EXAMPLES_FILE)
    bert = compile_student(restore_student(run_directory / "bert"), examples)
    posts, directory = read_unlabeled_posts(), get_relay_directory(run_directory)
    synthetic_texts = generate_synthetic_texts(posts, RELAY_SYNTHETIC_TEXT_COUNT)
    texts = splits.filter_training_texts([*synthetic_texts, *read_recent_posts(), *posts])
    for index, shard in enumerate(batched(texts, RELAY_SHARD_ROW_COUNT, strict=False)):
        if not (path := directory / f"{index:04}.parquet").exists():
            predictions = bert.predict_tasks(shard, [task.name for task in PLAIN_TASKS])
            labels = np.hstack([result.probabilities for result in predictions.values()])
            answered = Examples(list(shard), [""] * len(shard), labels)
            augment_examples(answered.filter_rows(~np.isnan(labels[:, 0]))).write(path)
            print(f"{index * RELAY_SHARD_ROW_COUNT + len(shard):,} of {len(texts):,}", flush=True)
    (directory / RELAY_END_FILE).touch()


def read_word_model_examples(run_directory: Path) -> tuple[Examples, Examples, TokenEmbedder]:
    """Return the relay's rows, the prepared rows that have no target, and the word vectors."""
    if not ((relay_directory := get_relay_directory(run_directory)) / RELAY_END_FILE).exists():
        raise SystemExit(f"{relay_directory} is incomplete. Run the relay stage to its end.")
    prepared = Examples.read(run_directory / EXAMPLES_FILE)
    embedder = TokenEmbedder(restore_student(run_directory / "bert"), prepared)
    relayed = Examples.read(relay_directory)
    return relayed, prepared.filter_rows(~prepared.has_target), embedder


def pretrain_word_model(
    directory: Path,
    shape: CnnShape | Network,
    examples: Examples,
    tasks: Sequence[StudentTask],
    **arguments: Any,
) -> None:
    if not directory.exists():
        vocabulary = fit_student_vocabulary(examples, shape.vocabulary)
        arguments |= {"arch": shape, "vocabulary": vocabulary, "vector_use": "guide"}
        fit_student(directory, examples, tasks, **arguments)


def get_shape_name(shape: CnnShape) -> str:
    return "-".join(f"{name}{value}" for name, value in asdict(shape).items() if name != "dropout")


def measure_speeds(models: Sequence[tweetsent.Model], texts: list[str]) -> list[float]:
    """Return each model's speed relative to the first, from its best of interleaved rounds."""
    seconds = np.full(len(models), np.inf)
    for _ in range(TIMING_ROUNDS):
        for index, model in enumerate(models):
            start_time = time.process_time()
            model.score(texts)
            seconds[index] = min(seconds[index], time.process_time() - start_time)
    return [float(seconds[0] / value) for value in seconds]


def search_cnn_shape(run_directory: Path, device: str) -> None:
    """Select the shape that is fast enough, and closest to the teacher's sentiment labels.

    That cross-entropy is far less noisy than accuracy on a validation set, and needs no priors.
    """
    relayed, prepared, embedder = read_word_model_examples(run_directory)
    relayed, test_set = (
        relayed.sample_rows(SEARCH_ROW_COUNT),
        prepared.sample_rows(SEARCH_TEST_ROW_COUNT),
    )
    arguments = {
        "vectors": embedder,
        "schedule": replace(RELAY_SCHEDULE, epochs=1),
        "device": device,
    }
    models, losses = [], []
    for shape in CNN_SHAPES:
        directory = get_relay_directory(run_directory).with_suffix(".shapes") / get_shape_name(
            shape
        )
        pretrain_word_model(directory, shape, relayed, PLAIN_TASKS, **arguments)
        models.append(model := tweetsent.load(directory, device="cpu", threads=1))
        log_probabilities = np.log(model.predict(test_set.texts).probabilities.clip(1e-9))
        losses.append(-np.nanmean((test_set.get_labels(SENTIMENT) * log_probabilities).sum(1)))
    speeds = measure_speeds(models, read_unlabeled_posts()[:SEARCH_TEST_ROW_COUNT])
    results = list(zip(CNN_SHAPES, losses, speeds, strict=True))
    rows = [
        [get_shape_name(shape), f"{loss:.4f}", f"{speed:.2f}"] for shape, loss, speed in results
    ]
    print(format_table(["Shape", "Cross-entropy", "Relative speed"], rows))
    best_shape, _, _ = min((x for x in results if x[2] >= MIN_RELATIVE_SPEED), key=lambda x: x[1])
    with write_atomically(run_directory / SHAPE_FILE) as temporary_path:
        temporary_path.write_text(json.dumps(asdict(best_shape)))
    print(f"{SHAPE_FILE} has {best_shape}.")


def train_word_model(run_directory: Path, name: str, device: str, epochs: int | None) -> None:
    """Learn from the relay's many labels, and then from the teacher's and the human ones."""
    relayed, prepared, embedder = read_word_model_examples(run_directory)
    is_cnn = name == "cnn"
    tasks = PLAIN_TASKS if is_cnn else (SENTIMENT,)
    shape = (
        CnnShape(**json.loads((run_directory / SHAPE_FILE).read_text())) if is_cnn else GRU_SHAPE
    )
    schedule = replace(RELAY_SCHEDULE, epochs=epochs or RELAY_SCHEDULE.epochs)
    base = run_directory / f"{name}-pretrained"
    arguments = {"vectors": embedder, "schedule": schedule, "device": device}
    pretrain_word_model(base, shape, relayed, tasks, **arguments)
    directory = run_directory / name
    fit_student(directory, prepared, tasks, base=base, schedule=FINAL_SCHEDULE, device=device)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = create_parser(__doc__)
    parser.add_argument("stage", choices=["prepare", "bert", "relay", "search", "cnn", "gru"])
    parser.add_argument("--device", default="cpu", help="where to train, as in cuda")
    parser.add_argument("--epochs", type=int, help="for bert, or the relay rows of cnn and gru")
    parser.add_argument("--max-megabytes", type=float, help="for prepare: sample rows to fit this")
    args = parser.parse_args(arguments)
    enable_training_log()

    match args.stage:
        case "prepare":
            prepare_examples(args.run_directory, args.max_megabytes)
        case "relay":
            relay_labels(args.run_directory)
        case "search":
            search_cnn_shape(args.run_directory, args.device)
        case name if (args.run_directory / name).exists():
            print(f"{args.run_directory / name} exists. Delete it to train it again.")
        case "bert":
            train_bert(args.run_directory, args.device, args.epochs)
        case name:
            train_word_model(args.run_directory, name, args.device, args.epochs)


if __name__ == "__main__":
    main()
