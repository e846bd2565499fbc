"""Class order, splits and class weights."""

import pytest

from tweetsent.labels import infer_class_order

pytest.importorskip("tweetsent.train")

from tweetsent.heads.base_model import match_base_classes
from tweetsent.storage.config import TaskSpec
from tweetsent.train.dataset import Dataset


@pytest.mark.parametrize(
    "order",
    [
        ("NEG", "POS"),
        ("Extremely Negative", "Negative", "Neutral", "Positive", "very_positive"),
        ("1 star", "2 stars", "10 stars"),
        ("1", "2", "3", "4", "5"),
        ("-1", "0", "1"),
    ],
)
def test_known_class_names_are_ordered(order):
    assert infer_class_order(set(order)) == order


@pytest.mark.parametrize("names", [{"0", "1", "2"}, {"positive", "mixed"}, {"neg", "negative"}])
def test_other_class_names_have_no_order(names):
    assert infer_class_order(names) is None


def test_duplicates_stay_in_one_part_of_a_split():
    affixes = [("", ""), ("RT @a: ", "! t.co/x")]
    texts = [
        f"{prefix}post {number}{suffix}" for prefix, suffix in affixes for number in range(200)
    ]
    dataset = Dataset.from_labels(texts, (["a"] * 150 + ["b"] * 50) * 2, None)
    training_set, held_out_set = dataset.split_stratified(0.2, seed=1)
    get_numbers = lambda part: {text.split("post ")[1].split("!")[0] for text in part.texts}
    assert (len(held_out_set), held_out_set.labels.count("b")) == (80, 20)
    assert not get_numbers(training_set) & get_numbers(held_out_set)
    assert len(dataset.remove_overlap(dataset.with_examples(["POST 7"], ["a"]))) == 398


def test_class_weights_are_matched_to_classes_like_labels():
    labels = Dataset.from_labels(["text"] * 10, [0.0, 1.0] * 5, None).default_task
    assert labels.compute_class_weights({1.0: 3, "0": 2}).tolist() == [2, 3]
    for weights in {0: 1}, {0: 1, 2: 1}, {0: 1, 1: 0}, {0: 1, 1: 1, "1.0": 1}:
        with pytest.raises(ValueError, match="one positive weight to each"):
            labels.compute_class_weights(weights)


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        (TaskSpec(("Neutral", "Positive"), ordered=True), [1, 2]),
        (TaskSpec(("1", "2", "3", "4", "5"), ordered=True), [0, 0, 1, 2, 2]),
        (TaskSpec(("spam", "ham")), None),
    ],
)
def test_new_classes_are_matched_to_those_of_the_base_model(task, expected):
    base = TaskSpec(("negative", "neutral", "positive"), ordered=True)
    assert match_base_classes(base, task) == expected
