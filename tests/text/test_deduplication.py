"""Duplicate keys and their hashes."""

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from tweetsent import clean
from tweetsent.text.deduplication import KEY_OPTIONS, get_duplicate_keys, hash_duplicate_keys


def test_copies_share_a_key_and_a_hash():
    texts = [
        "Très bon! 😍",
        "RT @sam: très bon @kim :) https://t.co/a1",
        "tres bon",
        "😍",
        "😡",
        None,
    ]
    assert get_duplicate_keys(texts) == ["trèsbon", "trèsbon", "tresbon", "😍", "😡", ""]
    hashes = hash_duplicate_keys(pa.array(texts)).tolist()
    assert [hashes.index(value) for value in hashes] == [0, 0, 2, 3, 4, 5]


@given(st.text(st.characters(codec="utf-8", exclude_categories=["Cn"])))
def test_key_is_the_alphanumeric_part_of_the_cleaned_text(text):
    expected = "".join(filter(str.isalnum, clean(text, **KEY_OPTIONS))) or text
    assert get_duplicate_keys([text]) == [expected]


def test_no_texts_give_no_hashes():
    assert hash_duplicate_keys([]).tolist() == []
