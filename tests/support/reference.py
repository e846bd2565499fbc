"""The text core in plain Python: the oracle for property tests and the benchmarks' baseline.

It states the rules of docs/cleaning.md as regular expressions and shares no code with the crate.
"""

import heapq
import itertools
import math
import operator
import unicodedata
from collections import Counter
from functools import cache

import regex
from nltk.stem import PorterStemmer

from reference_repair import decode_entities, repair_text

EMOJI_BASE = r"[\p{Emoji}--\p{ASCII}]"
EMOJI_ELEMENT = (
    rf"{EMOJI_BASE}[\ufe0e\ufe0f]*\p{{Emoji_Modifier}}?[\ufe0e\ufe0f]*[\U000e0020-\U000e007f]*"
)
EMOJI = regex.compile(
    rf"(\p{{Regional_Indicator}}{{2}}|[0-9#*]\ufe0f?\u20e3|{EMOJI_ELEMENT}(?:\u200d{EMOJI_ELEMENT})*)",
    regex.V1,
)
SELECTORS = regex.compile(r"[\ufe0e\ufe0f]")
SKIN_TONES = regex.compile(r"(?<=[^\u200d])\p{Emoji_Modifier}")
NEEDS_SELECTOR = regex.compile(
    r"[\p{Emoji}--\p{Emoji_Presentation}](?!\p{Emoji_Modifier})", regex.V1
)
IGNORABLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
WHITESPACE = regex.compile(r"[\p{White_Space}\p{Cc}\ufffd]")
QUOTES = str.maketrans(dict.fromkeys("‘’‚‛ʼ´′", "'") | dict.fromkeys("“”„‟″", '"'))

# Scripts written without spaces start at U+3000; a word never mixes them with the others.
WIDE = r"[\p{L}&&[\u3000-\U0010ffff]]"
NARROW = rf"[[\p{{L}}\p{{Nd}}]--{WIDE}]"
WORD_CHAR = r"[\p{L}\p{Nd}\p{M}]"
SCHEME = r"(?i:https?)://"
LETTERS = rf"(?:(?!{SCHEME}){NARROW}|\p{{M}})++"

NAME = r"[A-Za-z0-9_]++(?:[.+-][A-Za-z0-9_]++)*+"
NAME_START = r"(?<![_@#$])(?<![A-Za-z0-9_][.+-])(?=[A-Za-z0-9])"
KNOWN_TLDS = "au|ca|co|com|edu|fm|fr|gov|info|io|jp|ly|net|org|social|tv|uk"
DOTTED_NAME = rf"[A-Za-z0-9_]++(?:[+-][A-Za-z0-9_]++)*+\.{NAME}"
DOMAIN = rf"{DOTTED_NAME}(?<=\.(?i:{KNOWN_TLDS}))"
PATH_CHAR = rf"[{NARROW}\p{{M}}!#$%&'*+,\-./:;=?@\[\]_|~–]"
PATH_END = rf"[{NARROW}\p{{M}}#+\-/=_]"
PARENS = rf"\({PATH_CHAR}++\)"
PATH = rf"(?:(?=[/?#])(?:{PATH_CHAR}|{PARENS})*(?:{PATH_END}|{PARENS}))?"
PORT_AND_PATH = rf"(?::[0-9]++)?{PATH}"
URL = "|".join(
    [
        rf"(?:{SCHEME}|{NAME_START})t\.co/[A-Za-z0-9]++(?:(?=\?){PATH})?",
        rf"{SCHEME}(?:[.\-_]*+{WORD_CHAR}++)*+{PORT_AND_PATH}",
        rf"{NAME_START}(?:(?i:www)\.{NAME}|{DOMAIN}|{DOTTED_NAME}(?<=\.[a-z]{{2}})(?=/))(?!@|{NARROW}){PORT_AND_PATH}",
    ]
)
EMAIL = rf"{NAME_START}{NAME}@{DOTTED_NAME}(?<=\.[A-Za-z]{{2,}})"
HANDLE = rf"@(?:{DOMAIN}|[A-Za-z0-9_]++(?:@{DOMAIN})?)(?!@|://|{NARROW})"
MENTION = rf"(?:(?<![A-Za-z0-9_!#$%&*@])|(?<=(?<![A-Za-z0-9_])(?i:rt))){HANDLE}"
TAG_CHAR = rf"(?!{SCHEME})[{WORD_CHAR}_·־׳״་〃〜・]"
HASHTAG = rf"#(?=(?:{TAG_CHAR})*?(?!{SCHEME})\p{{L}})(?:{TAG_CHAR})++"
CASHTAG = rf"(?<![^ (])\$[A-Za-z]{{1,6}}(?!{WORD_CHAR})(?:[._][A-Za-z]{{1,2}}(?!{WORD_CHAR}))?"
EMOTICON = "|".join(
    [
        r">?[:;=]['^\-]?\)++",
        rf">?[:;=]['^\-]?(?P<mouth>[(\]\[DPpOoSs/\\|*])(?P=mouth)*+(?!{WORD_CHAR})",
        rf"(?:</?3++|[xX]D++|\^\^++|(?:>(?:_++|\.)<|[oO](?:_++|\.)[oO]))(?!{WORD_CHAR})",
        rf"(?P<eye>[\^\-Tt;*@xX])(?:_++|\.)(?P=eye)(?!{WORD_CHAR})",
        r"(?<![^ ])(?:[()]-?[:;]|D:)(?![^ ])",
    ]
)
DIGITS = rf"[0-9]++(?!(?!{SCHEME}){NARROW}|\p{{M}})"
KINDS = {
    "emoji": rf"(?:{EMOJI_BASE}|[0-9#*]\ufe0f)[^ ]*",
    "urls": rf"<url>|{URL}",
    "emails": rf"<email>|{EMAIL}",
    "mentions": rf"<user>|{MENTION}",
    "hashtags": rf"<hashtag>|{HASHTAG}",
    "cashtags": rf"<cashtag>|{CASHTAG}",
    "emoticons": rf"<emoticon>|{EMOTICON}",
    "numbers": rf"<number>|{DIGITS}(?:[.,:/]{DIGITS})*",
    "words": rf"{WIDE}[{WIDE}\p{{M}}]*|{LETTERS}(?:'{LETTERS})*",
    "punctuation": r"<punct>|(?P<mark>[^ ])(?P=mark)*",
}
KINDS["emoji"] += "|<emoji>"
TOKEN = regex.compile("|".join(f"(?P<{k}>{v})" for k, v in KINDS.items()), regex.V1)
RETWEET = regex.compile(rf"(?: *(?i:rt) *{HANDLE}:?)+", regex.V1)
TAG_BREAK = regex.compile(
    r"_|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})|(?<=[^0-9])(?=[0-9])|(?<=[0-9])(?=[^0-9])"
)
REPEAT = regex.compile(r"(\D)\1+")

MASKS = {
    "urls": "<url>",
    "emails": "<email>",
    "mentions": "<user>",
    "hashtags": "<hashtag>",
    "cashtags": "<cashtag>",
    "numbers": "<number>",
    "emoji": "<emoji>",
    "emoticons": "<emoticon>",
    "punctuation": "<punct>",
}
DEFAULT_ACTIONS = {"urls": "mask", "mentions": "mask", "hashtags": "split"}
STEMMER = PorterStemmer(PorterStemmer.MARTIN_EXTENSIONS)


def normalize(text, skin_tones=True):
    """Decode entities, normalize Unicode, and set each emoji between spaces."""
    text = decode_entities(text)
    if not text.isascii():
        parts = EMOJI.split(text)
        for i, part in enumerate(parts):
            if i % 2:
                part = SELECTORS.sub("", part)
                if not skin_tones:
                    part = SKIN_TONES.sub("", part)
                parts[i] = NEEDS_SELECTOR.sub("\\g<0>\ufe0f", part)
            else:
                parts[i] = unicodedata.normalize("NFKC", IGNORABLE.sub("", part).translate(QUOTES))
        text = " ".join(parts)
    return WHITESPACE.sub(" ", text).replace("`", "'")


def clean(
    text,
    *,
    repair=True,
    lowercase=True,
    max_repeat=3,
    skin_tones=True,
    strip_retweet=True,
    stop_words=(),
    stem=False,
    replace=None,
    **actions,
):
    actions = DEFAULT_ACTIONS | actions
    text = normalize(repair_text(text) if repair else text, skin_tones)
    retweet = RETWEET.match(text) if strip_retweet else None
    tokens = []

    def truncate_repeats(token):
        return REPEAT.sub(lambda run: run[0][:max_repeat], token) if max_repeat else token

    def add_token(kind, token):
        action = actions.get(kind, "keep")
        if action == "remove":
            return
        if action == "mask" or token == MASKS.get(kind):
            tokens.append(MASKS[kind])
            return
        if action == "split":
            for piece in filter(None, TAG_BREAK.split(token[1:])):
                add_token("numbers" if piece.isascii() and piece.isdigit() else "words", piece)
            return
        if lowercase and kind in ("words", "mentions", "hashtags", "cashtags"):
            token = token.lower()
        if kind in ("words", "emoticons", "punctuation"):
            token = truncate_repeats(token)
        if kind == "emoji" and max_repeat and tokens[-max_repeat:] == [token] * max_repeat:
            return
        for word in replace.get(token.lower(), token).split() if replace else [token]:
            if stop_words and word.lower() in stop_words:
                continue
            is_word = kind == "words" or (replace and token.lower() in replace)
            if stem and is_word and word.isascii() and word.isalpha():
                word = STEMMER.stem(word.lower())
            tokens.append(word)

    for match in TOKEN.finditer(text, retweet.end() if retweet else 0):
        add_token(match.lastgroup, match[0])
    return " ".join(tokens)


def fit(texts, max_size, **options):
    """Map the most frequent tokens to ids from 2 up; ties go in code point order."""
    counts = Counter(token for text in texts for token in clean(text, **options).split())
    ranked = sorted(counts, key=lambda token: (-counts[token], token))
    return {token: i for i, token in enumerate(ranked[: max_size - 2], start=2)}


def back_off(word, vocabulary):
    """The ids of a token, in a vocabulary with subwords."""
    if word in vocabulary or not regex.fullmatch("[a-z]{1,40}", word):
        return [vocabulary.get(word, 1)]

    runs = [{run[0][:1], run[0][:2]} for run in regex.finditer(r"(.)\1*", word)]
    if regex.search(r"(.)\1(\1|$)", word) and sum(len(run) > 1 for run in runs) <= 5:
        spellings = map("".join, itertools.product(*runs))
        if ids := [vocabulary[spelling] for spelling in spellings if spelling in vocabulary]:
            return [min(ids)]

    @cache
    def split(rest):
        choices = [] if rest else [(0, [])]
        for n in range(len(rest), 0, -1):
            i = vocabulary.get(rest[:n])
            if i and (n > 4 or i < 10 * 6**n) and (tail := split(rest[n:])):
                choices.append((i.bit_length() + 2 + tail[0], [i, *tail[1]]))
        return min(choices, key=operator.itemgetter(0), default=None)

    if len(word) >= 7 and split(word) and 3 * len(split(word)[1]) <= len(word):
        return split(word)[1]

    prefixes = [word[:n] for n in (7, 6, 5, 4) if n <= len(word) and f"{word[:n]}##" in vocabulary]
    rest = word.removeprefix(prefixes[0]) if prefixes else word
    suffixes = [rest[-n:] for n in (6, 5, 4) if n <= len(rest) and f"##{rest[-n:]}" in vocabulary]
    pieces = [f"{start}##" for start in prefixes[:1]] + [f"##{end}" for end in suffixes[:1]]
    return [vocabulary[piece] for piece in pieces] or [1]


def encode(texts, vocabulary, max_length, pad="right", truncate="right", **options):
    rows = []
    for text in texts:
        ids = [vocabulary.get(token, 1) for token in clean(text, **options).split()]
        ids = ids[:max_length] if truncate == "right" else ids[-max_length:]
        padding = [0] * (max_length - len(ids))
        rows.append(ids + padding if pad == "right" else padding + ids)
    return rows


def nearest(vectors, query, k, metric):
    """The (distance, row) of the k nearest of `vectors`, which are lists of floats."""

    def dot(a, b):
        return math.sumprod(a, b)

    def cosine(a, b):
        return dot(a, b) / (math.hypot(*a) * math.hypot(*b) or 1)

    measure = {"dot": dot, "cosine": cosine, "l2": lambda a, b: math.dist(a, b) ** 2}[metric]
    select_top = heapq.nsmallest if metric == "l2" else heapq.nlargest
    pairs = ((measure(query, vector), row) for row, vector in enumerate(vectors))
    return select_top(k, pairs, key=operator.itemgetter(0))
