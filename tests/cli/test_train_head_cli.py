"""`tweetsent train` without the `train` extra."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import tweetsent

TRAIN_PACKAGES = "emoji imblearn onnx safetensors scipy sklearn torch transformers".split()  # noqa: SIM905


@pytest.fixture
def labeled_file(labeled_texts, tmp_path):
    path = tmp_path / "a.csv"
    pd.DataFrame({"text": labeled_texts[0], "label": labeled_texts[1]}).to_csv(path, index=False)
    return path


@pytest.fixture
def block_train_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, "tweetsent.train", raising=False)
    monkeypatch.setitem(sys.modules, "emoji", None)


def test_base_fits_a_head_in_a_process_without_the_extra(labeled_file, tmp_path):
    script = f"""
import sys
sys.modules.update(dict.fromkeys({TRAIN_PACKAGES}))
from tweetsent.cli import main
sys.exit(main(["train", "a.csv", "--base", "cnn", "-o", "m", "--task", "mood"]))
"""
    command = [sys.executable, "-c", script]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Before training, on 300 texts:" in result.stdout
    assert "5-fold cross-validation on 300 held-out texts:\naccuracy 100.0%" in result.stdout
    assert "not installed: fitting a head on cnn" in result.stderr
    assert tweetsent.load(tmp_path / "m").tasks == ("mood",)


@pytest.mark.usefixtures("block_train_extra")
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "Without it, --base cnn fits a head on the bundled network."),
        (["--base", "cnn", "--epochs", 2, "--stem"], "with no --epochs, --stem."),
        (["--freeze", "--features", "n"], "does not support --features"),
        (["--freeze", "--balance", "smote"], "--balance must be weights, sqrt, none"),
        (["--task", "a", "--task", "b=label"], "Give every --task its column"),
        (["--task", "a=x", "--task", "a=y"], "a name of its own"),
        (["--multi-label", "x", "--multi-label", "y"], "'y' is not a task's label column"),
    ],
)
def test_unsupported_flags(run_cli, labeled_file, tmp_path, flags, message):
    exit_code, _, errors = run_cli("train", labeled_file, "-o", "m", *flags)
    assert (exit_code, message in errors) == (1, True), errors
    assert not (tmp_path / "m").exists()


@pytest.mark.usefixtures("block_train_extra")
def test_knn_agrees_with_fit_knn(run_cli, labeled_file, labeled_texts):
    exit_code, output, _ = run_cli("train", labeled_file, "--arch", "knn", "-o", "m")
    assert (exit_code, "leaving out each of 300 texts in turn" in output) == (0, True)
    assert tweetsent.load("m").version == tweetsent.fit_knn(*labeled_texts, "expected").version


def test_freeze_is_quiet_on_request(run_cli, labeled_file, labeled_texts):
    assert run_cli("train", labeled_file, "--freeze", "-o", "m", "-q") == (0, "", "")
    np.testing.assert_array_equal(tweetsent.predict(labeled_texts[0], "m").label, labeled_texts[1])
