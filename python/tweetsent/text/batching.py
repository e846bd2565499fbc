"""`BatchConfig`: how much work a model does at a time. The GPU values are not measured."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class BatchConfig:
    min_rows: int
    """Up to this many texts, starting threads costs more than they save."""
    max_rows: int
    """The texts in one thread's chunk, which bounds memory and the delay after Ctrl-C."""
    tokens_per_batch: int
    """On a CPU, a batch's buffers should stay in the cache."""
    max_padding: int
    """The padding in a batch that costs as much as one more run of the graph."""
    width_multiple: int = 1
    """Widths are rounded up to a multiple of this, so that there are few shapes."""
    parallel_tokenizer: bool = False
    """Whether the tokenizer may use its own threads, without which a GPU would wait for it."""


WORD_MODEL_BATCH_CONFIG = BatchConfig(512, 8192, tokens_per_batch=1536, max_padding=128)
RECURRENT_BATCH_CONFIG = replace(WORD_MODEL_BATCH_CONFIG, min_rows=64)
# Padding changes the last bits of attention's sums, and rounding to int8 would magnify that.
TRANSFORMER_BATCH_CONFIG = BatchConfig(4, 512, tokens_per_batch=512, max_padding=0)
GPU_WORD_MODEL_BATCH_CONFIG = BatchConfig(
    4096, 32_768, tokens_per_batch=262_144, max_padding=32_768, width_multiple=8
)
GPU_TRANSFORMER_BATCH_CONFIG = BatchConfig(
    1024, 8192, tokens_per_batch=32_768, max_padding=1024, width_multiple=8, parallel_tokenizer=True
)
