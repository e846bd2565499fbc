"""Step 2: label texts with the teacher, the most useful first. Run again to resume or to add more.

One pass gives every output. RoBERTa-large has 302M weights outside its embeddings, so a row of 28
tokens takes 17 GFLOP. In int8, on two cores that reach 100 GFLOP/s in float32, that is about 45,000
rows an hour, and the default of 270,000 rows takes 6 hours. They fill about 7 MB of train/labels.
"""

import hashlib
import random
from collections.abc import Sequence
from itertools import batched, chain
from pathlib import Path

import numpy as np
import peft
import torch
import transformers

from common import soft_labels, teacher_model
from common.arguments import create_parser
from common.augmentation.emoticons import replace_with_glosses
from common.augmentation.targets import is_name
from common.candidates import prioritize_candidates
from common.soft_labels import Candidate
from common.teacher_model import ENGLISH_TEACHER, MAX_TOKENS
from tweetsent import _core
from tweetsent.runtime.graphs import IDS_INPUT, LOGITS_OUTPUT, OnnxGraphs
from tweetsent.runtime.session import Session, open_session
from tweetsent.storage.config import Precision
from tweetsent.text.encoders import TOKENIZER_ID_OFFSET
from tweetsent.train.export.exporter import MAX_MEAN_ABSOLUTE_ERROR
from tweetsent.train.networks.transformer import ATTENTION_IMPLEMENTATION, Transformer
from tweetsent.utils.atomic_write import write_atomically
from tweetsent.utils.parallel import get_default_thread_count, map_in_threads
from tweetsent.utils.typing import Floats, Ids

SHARD_ROW_COUNT, CALIBRATION_ROW_COUNT = 4_096, 256
TOKENS_PER_BATCH, MAX_PADDING = 512, 1


def format_candidates(candidates: Sequence[Candidate]) -> list[str]:
    """Return the teacher's inputs. It sees an invented name, so the real one moves no label."""
    plain_texts = [text for text, target in candidates if not target]
    plain_inputs = iter(teacher_model.normalize_for_teacher(plain_texts, replace_with_glosses))
    targeted = [candidate for candidate in candidates if candidate.target]
    names = [
        teacher_model.invent_name(random.Random(text)) if is_name(target) else target
        for text, target in targeted
    ]
    texts, targets = [x.text for x in targeted], [x.target for x in targeted]
    target_inputs = iter(teacher_model.format_with_targets(texts, targets, names))
    return [next(target_inputs if target else plain_inputs) for _, target in candidates]


def make_batches(candidates: Sequence[Candidate]) -> tuple[_core.BatchPlan, list[Ids]]:
    rows = ENGLISH_TEACHER.tokenize_inputs(format_candidates(candidates))
    ids = np.fromiter(chain.from_iterable(rows), np.int32) + np.int32(TOKENIZER_ID_OFFSET)
    windows = _core.Windows(ids, np.array(list(map(len, rows))), MAX_TOKENS, [], [], None)
    return windows.make_batches(TOKENS_PER_BATCH, MAX_PADDING, 1)


def run_batches(session: Session, batches: list[Ids]) -> list[Floats]:
    def run_batch(ids: Ids) -> Floats:
        return session.run({IDS_INPUT: ids}, [LOGITS_OUTPUT])[0]

    threads = get_default_thread_count()
    return list(map_in_threads(run_batch, batches, threads=threads, prefetch_count=2 * threads))


def measure_error(actual: list[Floats], expected: list[Floats]) -> float:
    """Return the mean over rows and outputs of the largest difference between probabilities."""
    errors = []
    for output, columns in ENGLISH_TEACHER.logit_slices.items():
        logits = torch.tensor(np.stack([np.vstack(actual), np.vstack(expected)]))[..., columns]
        probabilities = logits.sigmoid() if output.multi_label else logits.softmax(2)
        errors.append(probabilities.diff(dim=0).abs().amax(2).mean().item())
    return float(np.mean(errors))


@torch.no_grad()
def export_teacher(adapter_directory: Path, sample: Sequence[Candidate]) -> bytes:
    """Return the teacher as an int8 graph, or in float32 if that changes its labels too much."""
    base = transformers.AutoModelForSequenceClassification.from_pretrained(
        ENGLISH_TEACHER.base_model,
        num_labels=ENGLISH_TEACHER.logit_count,
        attn_implementation=ATTENTION_IMPLEMENTATION,
    )
    network = Transformer(
        peft.PeftModel.from_pretrained(base, adapter_directory).merge_and_unload()
    )
    network.eval()
    calibration_batches, test_batches = (make_batches(sample[half::2])[1] for half in (0, 1))
    widths, tensors = (
        {LOGITS_OUTPUT: ENGLISH_TEACHER.logit_count},
        map(torch.from_numpy, calibration_batches),
    )
    graph = network.to_onnx(widths, tensors, Precision.INT8).graphs.default_graph
    actual = run_batches(open_session(OnnxGraphs(graph), "cpu"), test_batches)
    error = measure_error(actual, [network(torch.from_numpy(x)).numpy() for x in test_batches])
    print(f"In int8 the teacher's probabilities change by {error:.4f} on average.", flush=True)
    if error <= MAX_MEAN_ABSOLUTE_ERROR:
        return graph
    print("That is over the limit, so it runs in float32, at about half the speed.", flush=True)
    return network.to_onnx(widths, [], Precision.FLOAT32).graphs.default_graph


def open_teacher(run_directory: Path, sample: Sequence[Candidate]) -> Session:
    adapter_directory = run_directory / f"{ENGLISH_TEACHER.name}-adapter"
    digest = hashlib.sha256((adapter_directory / "adapter_model.safetensors").read_bytes())
    path = run_directory / f"teacher-{digest.hexdigest()[:12]}.onnx"
    if not path.exists():
        with write_atomically(path) as temporary_path:
            temporary_path.write_bytes(export_teacher(adapter_directory, sample))
    return open_session(OnnxGraphs(path.read_bytes()), "cpu")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--rows", type=int, default=270_000, help="the number of labels in all")
    args = parser.parse_args(arguments)

    candidates, labeled_hashes = prioritize_candidates(), soft_labels.read_labeled_hashes()
    is_new = ~np.isin(soft_labels.hash_candidates(candidates), labeled_hashes)
    new_rows = np.flatnonzero(is_new)[: max(args.rows - len(labeled_hashes), 0)]
    if not new_rows.size:
        return
    session = open_teacher(args.run_directory, candidates[: 2 * CALIBRATION_ROW_COUNT])
    label_count = len(labeled_hashes)
    for shard in batched((candidates[row] for row in new_rows), SHARD_ROW_COUNT, strict=False):
        plan, batches = make_batches(shard)
        logits = plan.average(
            run_batches(session, batches), ENGLISH_TEACHER.logit_count, "identity"
        )
        soft_labels.write_shard(shard, logits)
        label_count += len(shard)
        print(f"{label_count:,} of {args.rows:,} rows", flush=True)


if __name__ == "__main__":
    main()
