"""The only module that imports `tokenizers`."""

import threading
from collections.abc import Iterable

import tokenizers

from tweetsent.utils.parallel import lock_unless_main_thread


class Tokenizer:
    def __init__(self, tokenizer_json: bytes) -> None:
        self._tokenizer = tokenizers.Tokenizer.from_buffer(tokenizer_json)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # A post that holds "</s>" or "[SEP]" stays text.
        self._tokenizer.encode_special_tokens = True
        unknown_token = getattr(self._tokenizer.model, "unk_token", None) or "<unk>"
        self._unknown_ids = {self._tokenizer.token_to_id(unknown_token)}

        sample = self._tokenizer.encode("a")
        indices = [i for i, sequence in enumerate(sample.sequence_ids) if sequence is not None]
        self.prefix_ids: list[int] = sample.ids[: indices[0]]
        self.suffix_ids: list[int] = sample.ids[indices[-1] + 1 :]
        # Chunks that shared the pool would all finish together, while a GPU waited for the first.
        self._pool_lock = threading.Lock()

    def encode(self, texts: Iterable[str], *, parallel: bool = False) -> list[list[int]]:
        """Return each text's ids without special tokens; a text of only unknown tokens has none.

        `parallel` uses the library's global thread pool, which takes every core.
        """
        encodings: Iterable[tokenizers.Encoding]
        if parallel:
            with lock_unless_main_thread(self._pool_lock):
                encodings = self._tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        else:
            encodings = (self._tokenizer.encode(text, add_special_tokens=False) for text in texts)
        rows = (encoding.ids for encoding in encodings)
        return [[] if self._unknown_ids.issuperset(row) else row for row in rows]
