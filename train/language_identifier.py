"""Train rust/language/weights.bin. rust/language/weights.rs reads it, and must hash alike.

pip download --no-deps --python-version 3.12 lingua-language-detector==1.4.2
python train/language_identifier.py lingua_language_detector-1.4.2-py3-none-any.whl
"""

import argparse
import json
import random
import unicodedata
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
import xxhash
from numpy.typing import NDArray

import tweetsent
from common import splits
from tweetsent import _core

type Corpus = tuple[str | None, Counter[str]]
"""A language (None for one that is not named) and its word counts. A language may have several."""

OUTPUT_PATH = splits.REPOSITORY_ROOT / "rust" / "language" / "weights.bin"
# The layout of the file, and the unit of its scores.
WORD_BUCKET_COUNT, WORD_BUCKET_SIZE = 10_240, 16
NGRAM_BUCKET_BITS, NGRAM_LANGUAGE_COUNT, MAX_NGRAM_LENGTH = 13, 48, 4
UNITS_PER_NAT, NGRAM_UNITS_PER_NAT = 8, 32

MAX_WORD_NATS = 7.0
# Posts in any language borrow English words, at about this share of their rate in English.
BORROWING_RATE = 0.01
# The prior rate of a word in a language that its spelling fits, as a share of its highest rate.
UNSEEN_RATE = 0.015
# Some unnamed language has almost any short word, so their rates are scaled by this.
UNNAMED_RATE = 0.25
# A language's share of the word table, relative to one that is not listed.
TABLE_WEIGHTS = {"en": 25.0, None: 0.4} | dict.fromkeys(["es", "pt", "fr", "de", "it", "id"], 4.0)
MAX_TEXT_COUNT, SAMPLED_WORD_COUNT, NGRAM_WORD_COUNT = 400_000, 200_000, 15_000
RESERVED_TATOEBA_ROW_COUNT = 10_000

# None means that the set has a `language` column.
DATASETS = {
    **dict.fromkeys(["pool/all", "pool_recent/all", "sentiment140/all", "semeval/train"], "en"),
    **dict.fromkeys(["goemotions/train", "dynasent/train"], "en"),
    **dict.fromkeys(["pool_multilingual/all", "umsab/train", "afrisenti/train", "tatoeba/all"]),
    "afrisenti/val": None,
    "sentipolc/train": "it",
    "rusentitweet/train": "ru",
    "arsarcasm/train": "ar",
    "idsa/train": "id",
    "smsa/train": "id",
}
LINGUA_LANGUAGES = (
    "nl pl tl sv da nb fi cs sk hu ro hr ca vi uk bg sr fa ur lt lv et sl sq az sw ms "
    "af eu cy ga is so zu sn st tn lg mi kk be mn mk"
)
LANGUAGE_ALIASES = {"nb": "no", "ms": "id"}


def is_word(token: str) -> bool:
    categories = {unicodedata.category(character)[0] for character in token.replace("'", "")}
    return "L" in categories and categories <= {"L", "M", "N"}


def count_words(texts: list[str]) -> Counter[str]:
    counts = Counter(token for text in tweetsent.clean(texts) for token in text.split())
    return Counter({token: count for token, count in counts.items() if is_word(token)})


def read_corpora() -> Iterator[Corpus]:
    texts: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, default_language in DATASETS.items():
        if name == "afrisenti/val":
            # Oromo and Tigrinya have no training split.
            rows = [row for row in splits.read_rows(name) if row["language"] in ("om", "ti")]
        else:
            rows = splits.read_training_rows(name, MAX_TEXT_COUNT)
        for row in rows[RESERVED_TATOEBA_ROW_COUNT if name == "tatoeba/all" else 0 :]:
            language = default_language or row["language"]
            # Romanized Hindi and dialectal Arabic must not be diluted by the standard languages.
            variety = language if name == "umsab/train" and language == "hi" else ""
            if language in ("arq", "ary"):
                language, variety = "ar", "maghrebi"
            # Pidgin is mostly English words, and Japanese is detected by its script.
            if language not in ("pcm", "ja"):
                texts[language, variety].append(row["text"])
    for (language, _), language_texts in texts.items():
        yield language, count_words(language_texts)


def read_ngram_frequencies(wheel: zipfile.ZipFile, language: str) -> dict[str, float]:
    """Return the frequency of each n-gram. Lingua stores it relative to that of its prefix."""
    frequencies = {"": 1.0}
    for order in ("uni", "bi", "tri", "quadri", "five"):
        content = wheel.read(f"lingua/language-models/{language}/{order}grams.json.br")
        model = json.loads(pa.input_stream(pa.py_buffer(content), compression="brotli").read())
        for fraction, ngrams in model["ngrams"].items():
            numerator, denominator = map(int, fraction.split("/"))
            for ngram in ngrams.split(" "):
                frequencies[ngram] = frequencies.get(ngram[:-1], 0) * numerator / denominator
    return frequencies


def sample_words(frequencies: dict[str, float]) -> Counter[str]:
    """Sample words from a character 5-gram model that has no word boundary symbol.

    The occurrences of an n-gram that no longer n-gram accounts for are at a word's start or end.
    """
    initial_frequencies = defaultdict(float, frequencies)
    successors = defaultdict(list)
    for ngram, frequency in frequencies.items():
        if ngram:
            successors[ngram[:-1]].append(ngram)
        if len(ngram) > 1:
            initial_frequencies[ngram[1:]] -= frequency
    generator, words = np.random.default_rng(0), Counter[str]()
    stack = [("", SAMPLED_WORD_COUNT)]
    while stack:
        prefix, count = stack.pop()
        context, table = prefix[-4:], initial_frequencies if len(prefix) < 4 else frequencies
        weights = [max(table[ngram], 0) for ngram in successors[context]]
        weights.append(max(table.get(context, 0) - sum(weights), 1e-15) if prefix else 0)
        *counts, end_count = generator.multinomial(count, np.divide(weights, sum(weights))).tolist()
        if end_count:
            words[prefix] = end_count
        branches = zip(successors[context], counts, strict=True)
        stack += [(prefix + ngram[-1], count) for ngram, count in branches if count]
    return words


def sample_corpora(wheel_path: Path) -> Iterator[Corpus]:
    with zipfile.ZipFile(wheel_path) as wheel:
        for name in LINGUA_LANGUAGES.split():
            language = LANGUAGE_ALIASES.get(name, name)
            words = sample_words(read_ngram_frequencies(wheel, name))
            yield language if language in _core.LANGUAGES else None, words


def hash_ngrams(words: Iterable[str]) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the buckets of all n-grams of the space-padded words, and each word's offset."""
    padded_words = [f" {word} " for word in words]
    lengths = np.array([len(word) for word in padded_words])
    characters = np.frombuffer("".join(padded_words).encode("utf-32-le"), np.uint32)
    starts = lengths.cumsum() - lengths
    positions = np.arange(len(characters)) - starts.repeat(lengths)
    hashes, columns = np.zeros_like(characters), []
    for _ in range(MAX_NGRAM_LENGTH):
        hashes = (np.roll(hashes, 1) ^ characters) * np.uint32(0x9E37_79B1)
        columns.append(hashes >> (32 - NGRAM_BUCKET_BITS))
    is_inside_word = positions[:, None] >= np.arange(MAX_NGRAM_LENGTH)
    offsets = np.concatenate([[0], is_inside_word.sum(1).cumsum()])[starts]
    return torch.tensor(np.stack(columns, 1)[is_inside_word], dtype=torch.int64), torch.tensor(
        offsets
    )


def train_ngram_weights(corpora: list[Corpus]) -> NDArray[np.int8]:
    """Fit a softmax regression from a word's n-grams to its language, on distinct words."""
    generator, examples = random.Random(0), []
    for language, counts in corpora:
        sample_size = {"en": 4 * NGRAM_WORD_COUNT, None: NGRAM_WORD_COUNT // 5}.get(language)
        words = generator.choices(list(counts), k=sample_size or NGRAM_WORD_COUNT)
        examples += [(word, _core.LANGUAGES.index(language)) for word in words]
    log_priors = torch.tensor([code for _, code in examples]).bincount().add(1e-3).log()
    model = torch.nn.EmbeddingBag(2**NGRAM_BUCKET_BITS, NGRAM_LANGUAGE_COUNT, mode="sum")
    torch.nn.init.zeros_(model.weight)
    optimizer = torch.optim.Adagrad(model.parameters(), 0.15, initial_accumulator_value=1.0)
    for _ in range(3):
        generator.shuffle(examples)
        for start in range(0, len(examples), 2048):
            batch_words, codes = zip(*examples[start : start + 2048], strict=True)
            # Adding the priors in training makes the logits likelihood ratios.
            logits = model(*hash_ngrams(batch_words)) + log_priors
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(logits, torch.tensor(codes), reduction="sum")
            torch.autograd.backward(loss)
            optimizer.step()
    weights = model.weight.detach().numpy() * NGRAM_UNITS_PER_NAT
    return np.asarray(weights.round().clip(-127, 127), np.int8)


def rank_words(corpora: list[Corpus]) -> list[str]:
    """Return the words by their highest weighted rate in any corpus, the highest first."""
    priorities: dict[str, float] = {}
    for language, counts in corpora:
        weight = TABLE_WEIGHTS.get(language, 1.0) / counts.total()
        for word, count in counts.items():
            if count > 2:
                priorities[word] = max(priorities.get(word, 0), (count - 2) * weight)
    return sorted(priorities, key=lambda word: (-priorities[word], word))


def estimate_log_rates(
    words: list[str], corpora: list[Corpus], ngram_weights: NDArray[np.int8]
) -> NDArray[np.float64]:
    """Return each word's log rate in each language, smoothed by its n-gram likelihoods."""
    buckets, offsets = hash_ngrams(words)
    weights = torch.tensor(ngram_weights / NGRAM_UNITS_PER_NAT)
    logits = torch.nn.functional.embedding_bag(buckets, weights, offsets, mode="sum").numpy()
    counts = np.array([[corpus[word] for word in words] for _, corpus in corpora])
    totals = np.array([corpus.total() for _, corpus in corpora])
    max_rates = (counts / totals[:, None]).max(0)
    priors = UNSEEN_RATE * max_rates[:, None] * np.exp(logits - logits.max(1, keepdims=True))
    rates = np.full(logits.shape, 1e-30)
    for (language, _), corpus_counts, total in zip(corpora, counts, totals, strict=True):
        code = _core.LANGUAGES.index(language)
        # A single occurrence is discounted: it is often a name or a word of another language.
        estimates = np.maximum(corpus_counts - 1, 0) / total
        estimates += np.minimum(priors[:, code], (corpus_counts + 0.3) / total)
        rates[:, code] = np.maximum(rates[:, code], estimates * (1 if language else UNNAMED_RATE))
    return np.log(np.maximum(rates, BORROWING_RATE * rates[:, [_core.LANGUAGES.index("en")]]))


def build_word_table(words: list[str], log_rates: NDArray[np.float64]) -> NDArray[np.uint32]:
    """Return buckets of entries: a 20-bit fingerprint, a 6-bit language code and a 6-bit score."""
    buckets: list[list[int]] = [[] for _ in range(WORD_BUCKET_COUNT)]
    for rank, (word, word_log_rates) in enumerate(zip(words, log_rates, strict=True)):
        *codes, baseline_code = np.argsort(-word_log_rates)[: 13 if rank < 2_000 else 5].tolist()
        baseline = max(word_log_rates[baseline_code], word_log_rates[codes[0]] - MAX_WORD_NATS)
        scores = np.rint((word_log_rates[codes] - baseline) * UNITS_PER_NAT).astype(int).tolist()
        digest = xxhash.xxh3_64_intdigest(word.encode())
        fingerprint, bucket = digest >> 44, buckets[(digest & 0xFFFF_FFFF) % WORD_BUCKET_COUNT]
        entries = [
            fingerprint << 12 | code << 6 | score
            for code, score in zip(codes, scores, strict=True)
            if score >= UNITS_PER_NAT // 2
        ] or [fingerprint << 12]
        if len(bucket) + len(entries) <= WORD_BUCKET_SIZE:
            bucket += entries
    return np.array([bucket + [0] * (WORD_BUCKET_SIZE - len(bucket)) for bucket in buckets], "<u4")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lingua_wheel", type=Path, help="the last with n-gram models in JSON")
    corpora = [*read_corpora(), *sample_corpora(parser.parse_args().lingua_wheel)]
    torch.set_num_threads(1)
    ngram_weights = train_ngram_weights(corpora)
    words = rank_words(corpora)[: WORD_BUCKET_COUNT * WORD_BUCKET_SIZE // 2]
    word_table = build_word_table(words, estimate_log_rates(words, corpora, ngram_weights))
    OUTPUT_PATH.write_bytes(word_table.tobytes() + ngram_weights.tobytes())


if __name__ == "__main__":
    main()
