"""Published test suites. Each case passes, or is listed here as a deliberate difference."""

import pytest
import yaml

import reference
from tweetsent import clean

KEEP_ALL_OPTIONS = dict.fromkeys(reference.MASKS, "keep") | {
    "lowercase": False,
    "strip_retweet": False,
}


def extract_tokens(text, kind):
    kept = clean(text, **KEEP_ALL_OPTIONS).split()
    masked = clean(text, **KEEP_ALL_OPTIONS | {kind: "mask"}).split()
    return [token for token, mask in zip(kept, masked, strict=True) if mask != token]


def get_expected_tokens(case, kind):
    prefix = {"urls": "", "mentions": "@", "hashtags": "#", "cashtags": "$"}[kind]
    field = {"urls": "url", "mentions": "screen_name"}.get(kind, kind[:-1])
    found = [item[field] if isinstance(item, dict) else item for item in case["expected"]]
    return [prefix + reference.normalize(item) for item in found]


def is_malformed_link(case):
    """After `http://`, a host that Twitter would not link is still not prose, so it is masked."""
    text = case["text"]
    return "http://" in text and (not case["expected"] or "http:// " in text.replace("\xa0", " "))


# By the start of each case's description. docs/cleaning.md gives the reasons.
DIFFERENCES = {
    "mentions": ["Extract lone metion but not @user@user"],
    "hashtags": [
        "DO NOT extract a hashtag without a preceding space",
        "Extract hashtag with fullwidth tilde",
    ],
    "urls": [
        # A host after a scheme is a run of letters, digits, dots and dashes.
        "Extract valid URL: http://✪df.ws/ejp",
        "Extract valid URL: http://example.com/",
        "Extract non-ASCII host name URLs with protocol",
        # With no scheme, a host is ASCII, and has `www.`, a common TLD or a path.
        "Extract URLs without protocol not on (com|org|edu|gov|net) domains",
        "Extract short URLs without protocol on ccTLD domains without path",
        "Extract URL before newline",
        "Extract valid URL ELPAÍS.com",
        "Extract domain followed by Japanese characters",
    ],
}


@pytest.mark.parametrize(
    ("kind", "pass_count", "case_count"),
    [("urls", 78, 108), ("mentions", 30, 31), ("hashtags", 74, 76), ("cashtags", 10, 10)],
)
def test_twitter_text_extraction(data_directory, kind, pass_count, case_count):
    sections = yaml.safe_load((data_directory / "conformance/extract.yml").read_text("utf-8"))[
        "tests"
    ]
    cases = [case for name in sections if kind in name for case in sections[name]]
    failed = [c for c in cases if extract_tokens(c["text"], kind) != get_expected_tokens(c, kind)]
    for case in failed:
        is_listed = case["description"].startswith(tuple(DIFFERENCES.get(kind, [])))
        assert is_listed or (kind == "urls" and is_malformed_link(case)), case
    assert (len(cases) - len(failed), len(cases)) == (pass_count, case_count)


def test_twitter_text_top_level_domains(data_directory):
    sections = yaml.safe_load((data_directory / "conformance/tlds.yml").read_text("utf-8"))["tests"]
    cases = [case for section in sections.values() for case in section]
    assert len(cases) == 1574
    for case in cases:
        assert extract_tokens(case["text"], "urls") == get_expected_tokens(case, "urls")


def test_every_emoji_is_one_fully_qualified_token(data_directory):
    lines = (data_directory / "conformance/emoji-test-11.0.txt").read_text("utf-8").splitlines()
    entries = [line.split("#")[0].split(";") for line in lines if line and line[0] != "#"]
    entries = [("".join(chr(int(c, 16)) for c in codes.split()), s.strip()) for codes, s in entries]
    qualified = {e.replace("\ufe0f", ""): e for e, status in entries if status == "fully-qualified"}
    assert len(entries) == 3570
    for emoji, _ in entries:
        assert clean(f"a{emoji}b") == f"a {qualified[emoji.replace(chr(0xFE0F), '')]} b"
        assert clean(f"a{emoji}b", emoji="mask") == "a <emoji> b"


def test_porter_stems(data_directory):
    words = (data_directory / "conformance/porter_vocabulary.txt").read_text().split()
    stems = (data_directory / "conformance/porter_martin_output.txt").read_text().split()
    assert len(words) == 23_531
    assert clean(words, stem=True, max_repeat=None) == stems
