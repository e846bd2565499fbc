"""What `clean` does, by example."""

import doctest

import pytest

from tweetsent import STOP_WORDS, clean
from tweetsent.text import cleaning


def test_docstring_example():
    result = doctest.testmod(cleaning)
    assert result.attempted
    assert not result.failed


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("RT @a: RT @b: Good", "good"),
        ("rt this @a", "rt this <user>"),
        ("hi @happy", "hi <user>"),
        ("@happy.bsky.social @joy@mastodon.social hi", "<user> <user> hi"),
        ("mail bob@happy.com", "mail bob@happy.com"),
        ("see https://x.com/a_(b). Or example.com!", "see <url> . or <url> !"),
        ("greathttp://t.co/x1:)", "great <url> :)"),
        ("so sad.love you", "so sad . love you"),
        (
            "#WorstAirlineEver #NBAFinals2019 #so_sad #1",
            "worst airline ever nba finals 2019 so sad # 1",
        ),
        ("$AAPL at $5.50, 10/10", "$aapl at $ 5.50 , 10/10"),
        ("note:please call:Dave at 10:30", "note : please call : dave at 10:30"),
        ("ok:) :-( :D <3 </3 xD ^_^ (:", "ok :) :-( :D <3 </3 xD ^_^ (:"),
        ("a &amp; b &amp;lt;3 &#x1F600; AT&T &notes;", "a & b <3 😀 at & t & notes ;"),
        ("don’t don`t don´t", "don't don't don't"),
        ("𝐁𝐨𝐥𝐝 ｆｕｌｌ ⓒⓘⓡⓒⓛⓔ", "bold full circle"),
        ("ha\u200bte\ufeff so\u00adft", "hate soft"),
        ("CAFE\u0301 Привет 你好 ΟΔΟΣ", "café привет 你好 οδος"),
        ("👩‍💻👍🏽🇺🇸🇬🇧❤1️⃣", "👩‍💻 👍🏽 🇺🇸 🇬🇧 ❤️ 1️⃣"),
        ("looooove 😂😂😂😂😂!!!!! :))))) 1000000", "looove 😂 😂 😂 !!! :))) 1000000"),
        ("a\r\nb\tc\x00d\xa0e", "a b c d e"),
        ("lone \ud83d half, \ud83d\ude00 pair", "lone half , 😀 pair"),
        ("  ", ""),
    ],
)
def test_defaults(text, expected):
    assert clean(text) == expected
    assert clean(expected) == expected


@pytest.mark.parametrize(
    ("option", "token", "mask"),
    [
        ("urls", "https://t.co/Ab", "<url>"),
        ("emails", "a@b.org", "<email>"),
        ("mentions", "@bob", "<user>"),
        ("hashtags", "#fail", "<hashtag>"),
        ("cashtags", "$brk.a", "<cashtag>"),
        ("numbers", "3.5", "<number>"),
        ("emoji", "👨‍👩‍👧", "<emoji>"),
        ("emoticons", ":-D", "<emoticon>"),
        ("punctuation", "!!", "<punct>"),
    ],
)
def test_keep_mask_remove(option, token, mask):
    text = f"it's {token} ok"
    assert clean(text, **{option: "keep"}) == text
    assert clean(text, **{option: "mask"}) == f"it's {mask} ok"
    assert clean(text, **{option: "remove"}) == "it's ok"


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        ({"lowercase": False}, "SO Good #BadDay", "SO Good Bad Day"),
        ({"max_repeat": 2}, "goooood 😂😂😂", "good 😂 😂"),
        ({"max_repeat": None}, "goooood!!!!", "goooood !!!!"),
        ({"skin_tones": False}, "👍🏽 ✌🏿", "👍 ✌️"),
        ({"strip_retweet": False}, "RT @a: hi", "rt <user> : hi"),
        ({"stop_words": True}, "It is not the best, but I don’t mind", "not best , but don't mind"),
        ({"stop_words": ["Acme", "it’s"]}, "it's ACME time", "time"),
        ({"stem": True}, "Running ponies xD", "run poni xD"),
        (
            {"replace": {"LOL": "Laughing out loud", ":D": "grin"}},
            "lol :D",
            "laughing out loud grin",
        ),
        ({"replace": {"a": "b", "b": "c"}}, "a b", "b c"),
        ({"replace": {"idk": "i do not know"}, "stop_words": True}, "idk", "not know"),
    ],
)
def test_options(options, text, expected):
    assert clean(text, **options) == expected


def test_default_stop_words_keep_negations():
    assert not {"no", "not", "nor", "never", "but"} & STOP_WORDS
    assert not any(word.endswith("n't") for word in STOP_WORDS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"url": "keep"}, "No option 'url'.*urls"),
        ({"urls": "split"}, "urls='split'.*'keep', 'mask' or 'remove'"),
        ({"hashtags": True}, "hashtags='True'.*'split'"),
        ({"lowercase": "no"}, "lowercase='no' must be True or False"),
        ({"max_repeat": 1}, "max_repeat=1"),
        ({"max_repeat": -1}, "max_repeat=-1"),
        ({"stop_words": "english"}, "stop_words must be"),
        ({"replace": ["a"]}, "replace must map"),
        ({"replace": {"w/": "with"}}, "'w/' of `replace` can never match"),
        ({"threads": 0}, "threads=0"),
    ],
)
def test_error_names_the_invalid_option(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        clean(["text"], **options)


@pytest.mark.parametrize(
    "unit", ["a.", "a-", "a_", "a@", "@a.", "#", "#1", "&", "&amp;", "a.co/(", ":", "1.", "a'",
             "rt ", "rt @a ", " ", "http://", "\u0301\u0316", "😀\u200d", "y", "x_"]
)  # fmt: skip
def test_megabyte_of_one_pattern_is_linear(unit):
    """A rule that rescanned its input would take hours on these."""
    text = unit * (999_000 // len(unit.encode()))
    assert clean(f"{text} fine", stem=True).endswith("fine")
