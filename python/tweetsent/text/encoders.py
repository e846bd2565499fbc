"""Encoders turn raw text into a model's token ids. Training and inference use the same ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tweetsent import _core
from tweetsent.text.vocabulary import RESERVED_TOKENS, Vocabulary
from tweetsent.utils.typing import Codes, Ids

if TYPE_CHECKING:
    from tweetsent.text.tokenizer import Tokenizer

type Languages = tuple[str, ...] | None
"""The ISO 639-1 codes that get an answer, or `None` for no language check."""

UNKNOWN_WORDS = _core.REASONS.index("unknown_words")
# A tokenizer's ids are raised by this, so that 0 is padding in every graph.
TOKENIZER_ID_OFFSET = 1


class EncodedTexts(NamedTuple):
    ids: Ids
    """All texts end to end, without special tokens."""
    lengths: NDArray[np.int64]
    """0 for a text that gets no answer."""
    reason_codes: Codes
    """Indices into `_core.REASONS`."""
    language_codes: Codes
    """Indices into `_core.LANGUAGES`."""


class Encoder(Protocol):
    @property
    def vocabulary(self) -> Vocabulary | None:
        """The cleaning options, and the word list if there is one."""

    @property
    def window(self) -> int:
        """The maximum number of a text's ids in one row of a batch."""

    @property
    def special_ids(self) -> tuple[list[int], list[int]]:
        """The ids before and after each window."""

    def encode(
        self, chunk: _core.Chunk, languages: Languages = None, *, parallel: bool = False
    ) -> EncodedTexts: ...


def split_windows(
    encoder: Encoder, encoded: EncodedTexts, max_text_length: int | None = None
) -> _core.Windows:
    """Return the rows that go through the network, for up to `max_text_length` ids of each text."""
    ids, lengths = encoded.ids, encoded.lengths
    return _core.Windows(ids, lengths, encoder.window, *encoder.special_ids, max_text_length)


@dataclass(frozen=True)
class WordEncoder:
    vocabulary: Vocabulary
    window: int

    @property
    def special_ids(self) -> tuple[list[int], list[int]]:
        return [], []

    def encode(
        self, chunk: _core.Chunk, languages: Languages = None, *, parallel: bool = False
    ) -> EncodedTexts:
        if (encoder := self._encoders_by_languages.get(languages)) is None:
            encoder = self.vocabulary.encoder.with_languages(languages)
            self._encoders_by_languages[languages] = encoder
        return EncodedTexts(*encoder.encode_for_model(chunk))

    @cached_property
    def _encoders_by_languages(self) -> dict[Languages, _core.Encoder]:
        return {}


@dataclass(frozen=True)
class SubwordEncoder:
    """A Hugging Face tokenizer, after the preprocessing that the model was trained with."""

    tokenizer_json: bytes
    window: int
    vocabulary: Vocabulary | None = None
    """Cleans the text. If it has tokens, it also respells words and rejects unknown texts."""
    repair_raw_text: bool = False
    """With no `vocabulary`: whether mojibake and escapes are undone."""

    @property
    def special_ids(self) -> tuple[list[int], list[int]]:
        prefix, suffix = self._tokenizer.prefix_ids, self._tokenizer.suffix_ids
        return [i + TOKENIZER_ID_OFFSET for i in prefix], [i + TOKENIZER_ID_OFFSET for i in suffix]

    def encode(
        self, chunk: _core.Chunk, languages: Languages = None, *, parallel: bool = False
    ) -> EncodedTexts:
        texts, reason_codes, language_codes = self._preprocess(chunk, languages)
        pairs = zip(texts, reason_codes.tolist(), strict=True)
        accepted_texts = ("" if reason else text or "" for text, reason in pairs)
        rows = self._tokenizer.encode(accepted_texts, parallel=parallel)
        lengths = np.fromiter(map(len, rows), np.int64, len(rows))
        reason_codes[(lengths == 0) & (reason_codes == 0)] = UNKNOWN_WORDS
        ids = np.fromiter(chain.from_iterable(rows), np.int32) + np.int32(TOKENIZER_ID_OFFSET)
        return EncodedTexts(ids, lengths, reason_codes, language_codes)

    def _preprocess(
        self, chunk: _core.Chunk, languages: Languages
    ) -> tuple[Sequence[str | None], Codes, Codes]:
        if self.vocabulary is None:
            texts = _core.repair(chunk) if self.repair_raw_text else chunk.to_list()
        elif len(self.vocabulary) == len(RESERVED_TOKENS):
            texts = self.vocabulary.cleaner.clean(chunk).to_list()
        else:
            return self.vocabulary.encoder.with_languages(languages).respell_for_model(chunk)
        return texts, *_core.screen_texts(chunk, languages)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        from tweetsent.text.tokenizer import Tokenizer

        return Tokenizer(self.tokenizer_json)
