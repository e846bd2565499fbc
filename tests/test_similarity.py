"""`find_similar` against a search of all embeddings at once."""

import random

import numpy as np
import pytest

import tweetsent
from tweetsent import similarity
from tweetsent.errors import InputError
from tweetsent.similarity import find_similar
from tweetsent.text.deduplication import get_duplicate_keys

QUERY = "my flight is late again"
WORDS = ["my", "flight", "is", "late", "again", "love", "the", "crew", "awful", "food"]


@pytest.mark.parametrize("k", [1, 7, 1000])
def test_results_equal_a_brute_force_search(tmp_path, monkeypatch, k):
    monkeypatch.setattr(similarity, "MAX_EMBEDDED_ROWS", 64)
    generator = random.Random(0)
    texts = [" ".join(generator.choices(WORDS, k=3)) for _ in range(300)]
    texts += [f"@user{number} {QUERY}" for number in range(50)] + [""]
    generator.shuffle(texts)
    (tmp_path / "a.txt").write_text("\n".join(texts))
    model = tweetsent.load()
    similarities = model.embed(texts, words=0.75) @ model.embed(QUERY, words=0.75)[0]
    keys, expected = get_duplicate_keys(texts), {}
    for row in np.argsort(-similarities):
        if texts[row]:
            expected.setdefault(keys[row], similarities[row])

    matches = find_similar(QUERY, tmp_path / "a.txt", k=k)
    assert [m.similarity for m in matches] == pytest.approx([*expected.values()][:k], abs=1e-5)
    assert [m.text for m in matches] == [texts[m.line_number - 1] for m in matches]
    assert [m.label for m in matches] == list(model.predict([m.text for m in matches]).label)


def test_an_empty_file_has_no_matches_and_a_blank_query_is_an_error(tmp_path):
    (tmp_path / "a.txt").touch()
    assert find_similar(QUERY, tmp_path / "a.txt") == []
    with pytest.raises(InputError, match="reason='empty'"):
        find_similar(" ", tmp_path / "a.txt")
