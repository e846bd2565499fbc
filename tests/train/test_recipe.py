"""The scripts in train/, end to end, on slices of the data sets and with tiny random networks."""

import importlib
import json
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tweetsent
from training import save_tiny_model, torch

# isort: split
from tweetsent.train import CnnShape, Gru, Network, Schedule

pytest.importorskip("peft")
pytest.importorskip("xxhash")

MODULES = (
    *("label", "students", "bundle", "multilingual_teacher", "common.splits", "common.pruning"),
    *("common.teacher_model", "common.teacher_training", "common.soft_labels", "common.priors"),
    *("common.candidates", "common.examples", "common.student_tasks"),
    *("common.augmentation.targets", "common.augmentation.pipeline"),
)
ROW_COUNTS = {"pool": 500, "pool_recent": 100, "semeval": 100, "afrisenti": 20}
DEFAULT_ROW_COUNT, VALIDATION_ROW_COUNT, LABEL_COUNT = 40, 20, 400
CASE = {"kind": "a", "text": "Zorp is fine, Blip is not", "expect": "neutral"}


@pytest.fixture(scope="module")
def patch():
    with pytest.MonkeyPatch.context() as monkeypatch:
        yield monkeypatch


@pytest.fixture(scope="module")
def recipe(patch):
    """The recipe's modules, by their last names."""
    patch.syspath_prepend(Path(__file__).parents[2] / "train")
    return SimpleNamespace(**{x.split(".")[-1]: importlib.import_module(x) for x in MODULES})


def copy_sampled_rows(source_directory, output_directory):
    """The rows are spread over a file's start, since some sets are sorted by label."""
    for path in source_directory.glob("*/*.parquet"):
        if (name := path.parent.name) == "afrisenti":
            table = pq.read_table(path, filters=[("language", "=", "pt")])
        else:
            table = pa.table(next(pq.ParquetFile(path).iter_batches(5000)))
        row_count = ROW_COUNTS.get(name, DEFAULT_ROW_COUNT)
        rows = table.take(np.linspace(0, len(table) - 1, row_count, dtype=int))
        (output_directory / name).mkdir(parents=True, exist_ok=True)
        pq.write_table(rows, output_directory / name / path.name)


@pytest.fixture(scope="module")
def run_directory(recipe, patch, data_directory, tmp_path_factory):
    """A run directory with a trained teacher. The frozen cases are replaced by one invented."""
    root, splits = tmp_path_factory.mktemp("recipe"), recipe.splits
    copy_sampled_rows(data_directory, root / "data")
    (root / "cases.jsonl").write_text(json.dumps(CASE | {"positive": "Zorp", "negative": "Blip"}))
    patch.setattr(splits, "DATA_DIRECTORY", root / "data")
    patch.setattr(splits, "CASE_FILES", [root / "cases.jsonl"])
    for kind in "BEHAVIOR", "CONSTRUCTION", "COMPARISON":
        patch.setattr(splits, f"{kind}_CASE_FILE", root / "cases.jsonl")
    row_counts = dict.fromkeys(splits.VALIDATION_ROW_COUNTS, VALIDATION_ROW_COUNT)
    patch.setattr(splits, "VALIDATION_ROW_COUNTS", row_counts)
    patch.setattr(recipe.soft_labels, "LABEL_DIRECTORY", root / "labels")
    patch.setattr(recipe.targets, "COMPARISON_COUNT", 30)
    patch.setattr(recipe.candidates, "SYNTHETIC_TEXT_COUNT", 240)
    patch.setattr(recipe.candidates, "ALL_EMOTICONS_AND_EMOJI", ["🙂", ":("])

    base = save_tiny_model(root / "roberta", "roberta", has_head=False)
    teacher = replace(recipe.label.ENGLISH_TEACHER, base_model=str(base), frozen_layer_count=1)
    patch.setattr(recipe.label, "ENGLISH_TEACHER", teacher)
    patch.setattr(recipe.teacher_training, "SCHEDULE", Schedule(steps=3, rate=1e-2, batch_size=32))
    recipe.teacher_training.train_teacher(teacher, root / "runs")
    return root / "runs"


@pytest.fixture(scope="module")
def labeled_directory(recipe, patch, run_directory):
    patch.setattr(recipe.label, "SHARD_ROW_COUNT", 150)
    patch.setattr(recipe.label, "CALIBRATION_ROW_COUNT", 20)
    for row_count in 100, LABEL_COUNT, LABEL_COUNT:
        recipe.label.main([str(run_directory), "--rows", str(row_count)])
    return run_directory


@pytest.fixture(scope="module")
def trained_directory(recipe, patch, labeled_directory):
    students, encoder_directory = recipe.students, labeled_directory.with_name("bert")
    patch.setattr(recipe.pruning, "BASE_MODEL", save_tiny_model(encoder_directory, has_head=False))
    patch.setattr(recipe.pruning, "KEPT_UNIT_COUNT", 32)
    patch.setattr(recipe.pruning, "CALIBRATION_POST_COUNT", 20)
    for name in "BERT_SCHEDULE", "RELAY_SCHEDULE", "FINAL_SCHEDULE":
        patch.setattr(students, name, Schedule(steps=4, rate=1e-3, batch_size=32))
    patch.setattr(students, "CNN_SHAPES", (CnnShape(500, 8, 8, 8), CnnShape(800, 12, 8, 8)))
    patch.setattr(students, "GRU_SHAPE", Network(8, (Gru(4),)))
    patch.setattr(students, "EMOJI_COPIES", 0)
    patch.setattr(students, "enable_training_log", lambda: None)
    patch.setattr(students, "RELAY_SYNTHETIC_TEXT_COUNT", 240)
    patch.setattr(students, "RELAY_SHARD_ROW_COUNT", 600)
    for stage in "prepare", "bert", "relay", "search", "cnn", "gru":
        students.main([str(labeled_directory), stage])
    return labeled_directory


def test_labels_resume_in_priority_order_and_hold_no_text(recipe, labeled_directory):
    soft_labels, candidates = recipe.soft_labels, recipe.candidates.prioritize_candidates()
    tables = list(map(pq.read_table, soft_labels.list_shards()))
    assert list(map(len, tables)) == [100, 150, 150]
    assert all(pa.types.is_integer(field.type) for field in tables[0].schema)
    expected_hashes = soft_labels.hash_candidates(candidates[:LABEL_COUNT])
    np.testing.assert_array_equal(soft_labels.read_labeled_hashes(), expected_hashes)
    for name, queue in recipe.candidates.list_queues().items():
        assert set(queue) & set(candidates[:100]), name


@torch.no_grad()
def test_stored_labels_are_those_of_the_adapter(recipe, labeled_directory):
    teacher, training = recipe.label.ENGLISH_TEACHER, recipe.teacher_training
    examples = recipe.soft_labels.read_teacher_examples(recipe.candidates.list_candidates())
    assert len(examples) == LABEL_COUNT
    network = training.build_network(teacher).eval()
    network.load_adapter(labeled_directory / "teacher-adapter", "default")
    rows = list(map(recipe.soft_labels.Candidate, examples.texts, examples.targets, strict=True))
    id_rows = teacher.tokenize_inputs(recipe.label.format_candidates(rows))
    logits, slices = training.compute_logits(network, id_rows), recipe.soft_labels.SLICES_BY_SET
    for task in recipe.student_tasks.ALL_TASKS:
        mean = sum(weight * logits[:, slices[x]] for x, weight in task.teacher_weights.items())
        expected = (mean.sigmoid() if task.multi_label else mean.softmax(1)).numpy()
        is_task_row = examples.has_target == task.takes_target
        actual = examples.get_labels(task)[is_task_row]
        np.testing.assert_allclose(actual, expected[is_task_row], atol=0.03)
    assert np.isnan(examples.get_labels(recipe.student_tasks.EMOTION)[examples.has_target]).all()


def test_prepared_file_has_no_held_out_text_and_fits_its_limit(recipe, trained_directory, tmp_path):
    path = trained_directory / "examples.parquet"
    examples = recipe.examples.Examples.read(path)
    keys = recipe.splits.get_duplicate_keys(examples.texts)
    assert not recipe.splits.get_held_out_keys() & set(keys)
    assert 0.1 < examples.has_target.mean() < 0.5
    max_megabytes = path.stat().st_size / 2e6
    recipe.students.main([str(tmp_path), "prepare", "--max-megabytes", str(max_megabytes)])
    assert 0.8 < (tmp_path / path.name).stat().st_size / 1e6 / max_megabytes <= 1


@pytest.mark.parametrize(
    ("name", "sarcasm_margin", "precision", "expected_sections"),
    [
        ("bert", -1, "int8", ["Emotion", "Offensive", "Sarcasm", "Sentiment"]),
        ("cnn", 2, "float32", ["Emotion", "Offensive"]),
        ("gru", -1, "float32", []),
    ],
)
def test_student_is_bundled_with_its_card(
    recipe,
    trained_directory,
    tmp_path,
    monkeypatch,
    name,
    sarcasm_margin,
    precision,
    expected_sections,
):
    monkeypatch.setattr(recipe.bundle, "BUNDLED_MODELS_DIRECTORY", tmp_path)
    monkeypatch.setattr(recipe.bundle, "MIN_SARCASM_MARGIN", sarcasm_margin)
    monkeypatch.setattr(recipe.priors, "SHIFTS", np.linspace(-1, 1, 5))
    recipe.bundle.main([str(trained_directory), name, "--install"])
    model, card = tweetsent.load(tmp_path / name), (tmp_path / name / "README.md").read_text()
    assert re.findall(r"### (\w+)", card)[5:] == expected_sections
    extra_tasks = [title.lower() for title in expected_sections if title != "Sentiment"]
    assert model.tasks == ("sentiment", *extra_tasks)
    assert (model.languages, model.config.precision) == (("en",), precision)
    assert bool(model.target_tasks) == (name == "bert")
    assert "weights.safetensors" in model.artifacts.files
    assert "training_record.msgpack" not in model.artifacts.files
    if name == "cnn":
        recipe.bundle.main([str(trained_directory), name])
        assert tweetsent.load(trained_directory / "calibrated" / name).version == model.version


def test_priors_remove_a_bias_and_follow_the_set_weights(recipe):
    rng, task = np.random.default_rng(0), recipe.student_tasks.SENTIMENT

    def make_set(class_shares, row_count):
        """The logits are calibrated for equal shares, but for 1.5 added to `negative`."""
        labels = np.eye(3)[rng.choice(3, row_count, p=class_shares)]
        logits = 1.5 * (1.5 * labels + rng.normal(size=labels.shape)) + [1.5, 0, 0]
        return torch.tensor(logits).softmax(1).numpy(), labels

    sets = {"balanced": make_set([1 / 3] * 3, 2000), "skewed": make_set([0.9, 0.05, 0.05], 6000)}
    task = replace(task, validation_weights={"balanced": 0.95, "skewed": 0.05})
    scale, biases = recipe.priors.choose_calibration(task, sets)
    predicted = (np.log(sets["balanced"][0]) * scale + biases).argmax(1)
    assert scale == pytest.approx(1, abs=0.1)
    assert np.bincount(predicted) / 2000 == pytest.approx([1 / 3] * 3, abs=0.05)


def test_generated_and_spliced_rows_name_their_targets(recipe, run_directory):
    comparisons = recipe.targets.generate_comparisons()
    augmented = recipe.pipeline.augment_examples(
        recipe.examples.Examples.concatenate([recipe.examples.read_human_examples(), comparisons])
    )
    for examples in comparisons, augmented.filter_rows(augmented.has_target):
        for text, target in zip(examples.texts, examples.targets, strict=True):
            assert recipe.pipeline.mark_target(text, target, "[]"), (text, target)


def test_multilingual_teacher_is_validated_by_language(recipe, run_directory, monkeypatch, capsys):
    script, base_model = recipe.multilingual_teacher, recipe.label.ENGLISH_TEACHER.base_model
    teacher = replace(script.TEACHERS["e5-base"], base_model=base_model, frozen_layer_count=1)
    monkeypatch.setitem(script.TEACHERS, "e5-base", teacher)
    monkeypatch.setattr(script, "enable_training_log", lambda: None)
    script.main([str(run_directory)])
    assert "afrisenti/val pt: macro recall" in capsys.readouterr().out
    assert (run_directory / "multilingual-e5-base-adapter" / "adapter_config.json").exists()
