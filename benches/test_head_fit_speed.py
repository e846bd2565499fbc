"""A head on 500 labels: its accuracy over several draws, its time to fit, and its speed."""

import time

import numpy as np
import pytest

import tweetsent
from tweetsent.heads import fit_head

LABEL_COUNT, DRAW_COUNT, MAX_TEST_COUNT = 500, 5, 5_000
DATASETS = ["airline/all", "finance/train", "apple/all", "gop/all", "brands/all"]


@pytest.fixture(scope="module")
def draw_split(read_dataset):
    """Returns training and test columns, with no copy of a training text among the test texts."""
    from tweetsent.text.deduplication import hash_duplicate_keys

    def draw(name, seed):
        columns = read_dataset(name)
        texts, labels = (np.array(columns[key], object) for key in ("text", "label"))
        train, test = np.split(np.random.default_rng(seed).permutation(len(texts)), [LABEL_COUNT])
        hashes = hash_duplicate_keys(texts)
        test = test[~np.isin(hashes[test], hashes[train])][:MAX_TEST_COUNT]
        return (texts[train], labels[train]), (texts[test], labels[test])

    return draw


@pytest.mark.parametrize("name", DATASETS)
def test_accuracy(name, draw_split, tmp_path, capsys):
    rows = []
    for seed in range(100, 100 + DRAW_COUNT):
        train, test = draw_split(name, seed)
        models = [tweetsent.load()]
        models += [fit_head(*train, tmp_path / "m", regularization=r) for r in (0.25, 1, 4)]
        results = [tweetsent.evaluate(model, *test) for model in models]
        rows.append([(result.accuracy, result.macro_recall) for result in results])
    means, lowest = np.mean(rows, axis=0), np.min(rows, axis=0)[2, 0]
    headings = "cnn", "regularization 0.25", "1", "4"
    cells = [f"{h}: {a:.1%} / {r:.1%}" for h, (a, r) in zip(headings, means, strict=True)]
    with capsys.disabled():
        print(f"\n{name}, accuracy / macro recall. {'; '.join(cells)}; lowest at 1: {lowest:.1%}")
    assert means[2, 0] >= (0.78 if name == "airline/all" else means[0, 0])


def test_fit_time(draw_split, tmp_path, time_call):
    train, _ = draw_split("airline/all", 100)
    seconds, model = time_call(lambda: fit_head(*train, tmp_path / "model"), rounds=3)
    assert tweetsent.evaluate(model, *train).accuracy > 0.8
    assert seconds < 2


def test_scoring_speed_against_the_base(draw_split, posts, tmp_path, capsys):
    train, _ = draw_split("airline/all", 100)
    base, texts = tweetsent.load(threads=1), posts[:100_000]
    models, seconds = (base, fit_head(*train, tmp_path / "model", base=base)), ([], [])
    for _ in range(7):
        scores = []
        for model, times in zip(models, seconds, strict=True):
            start = time.process_time()
            scores.append(model.score(texts))
            times.append(time.process_time() - start)
    ratio = min(seconds[0]) / min(seconds[1])
    with capsys.disabled():
        print(f"\nA head scores at {ratio:.0%} of the speed of its base.")
    np.testing.assert_array_equal(*np.isnan(scores))
    # The token weights usually make the kernel choose its int16 table, which is a little slower.
    assert ratio > 0.8
