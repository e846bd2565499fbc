"""The Python API reads labels as the commands do."""

import pytest

import tweetsent
from tweetsent.labels import EncodedLabels, encode_labels


@pytest.mark.parametrize(
    ("labels", "classes", "expected_classes", "expected_indices"),
    [
        ([5.0, 1.0, 2.0, 3.0, 4.0], None, "12345", [4, 0, 1, 2, 3]),
        (["positive ", "Positive", "Positive", "neg"], None, ["neg", "Positive"], [1, 1, 1, 0]),
        (["HIGH", "low", "high"], ["low", "high"], ["low", "high"], [1, 0, 1]),
        (["a", "A"], ["A", "a"], "Aa", [1, 0]),
    ],
)
def test_spellings_are_merged_and_ordered(labels, classes, expected_classes, expected_indices):
    encoded = EncodedLabels.from_labels(labels, classes)
    assert (encoded.classes, encoded.ordered) == (tuple(expected_classes), True)
    assert encoded.class_indices.tolist() == expected_indices


@pytest.mark.parametrize("classes", [["a"], ["a", "b", "c"], ["a", "b", "b"]])
def test_classes_must_list_each_label_once(classes):
    with pytest.raises(ValueError, match="each label once"):
        EncodedLabels.from_labels(["a", "b"], classes)


def test_a_saved_model_with_float_class_names_accepts_integers():
    assert encode_labels([2, 1.0, "2.0"], ["1.0", "2.0"]).tolist() == [1, 0, 1]


def test_evaluate_ignores_case_and_outer_spaces():
    result = tweetsent.evaluate("cnn", ["I love it", "I hate it"], ["Positive", " NEGATIVE"])
    assert result.accuracy == 1
