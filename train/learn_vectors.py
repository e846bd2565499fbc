"""Learn GloVe, word2vec and fastText vectors from the data sets, in place of the public ones.

Each file is written atomically, and running this again creates only those that are missing.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import fasttext
import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import coo_matrix, csr_matrix

import tweetsent
from common.arguments import create_parser
from common.splits import filter_training_texts, read_column
from tweetsent.text.vocabulary import RESERVED_TOKENS
from tweetsent.train.initialization import MODEL_CLEANING_OPTIONS
from tweetsent.utils.atomic_write import write_atomically

CORPUS_SETS = ("pool/all", "sentiment140/all", "imdb/train")
CONTEXT_WINDOW, MIN_COUNT, DIMENSIONS = 5, 10, 100
GLOVE_EPOCHS, GLOVE_BATCH_SIZE = 8, 16_384


def count_cooccurrences(vocabulary: tweetsent.Vocabulary, texts: list[str]) -> coo_matrix:
    """Return the symmetric co-occurrence counts, each weighted by the inverse distance."""
    ids, offsets = vocabulary.encode_ragged(texts)
    text_indices = np.repeat(np.arange(len(texts), dtype=np.int32), np.diff(offsets))
    is_known = ids >= len(RESERVED_TOKENS)
    text_indices, ids = text_indices[is_known], ids[is_known]
    counts = csr_matrix((len(vocabulary),) * 2, dtype=np.float32)
    for distance in range(1, CONTEXT_WINDOW + 1):
        in_same_text = text_indices[distance:] == text_indices[:-distance]
        weights = np.full(in_same_text.sum(), 1 / distance, np.float32)
        counts += csr_matrix(
            (weights, (ids[distance:][in_same_text], ids[:-distance][in_same_text])), counts.shape
        )
    return (counts + counts.T).tocoo()


def train_glove(counts: coo_matrix, width: int) -> NDArray[np.float32]:
    """Pennington et al.'s weighted least squares on log counts. The last column is the bias."""
    torch.manual_seed(0)
    tables = [torch.nn.Embedding(counts.shape[0], width + 1, sparse=True) for _ in range(2)]
    for table in tables:
        torch.nn.init.uniform_(table.weight, -0.5 / width, 0.5 / width)
    optimizer = torch.optim.Adagrad(
        [table.weight for table in tables], 0.05, initial_accumulator_value=1e-2
    )
    words, contexts, values = map(torch.from_numpy, (counts.row, counts.col, counts.data))
    for _ in range(GLOVE_EPOCHS):
        for batch in torch.randperm(len(values)).split(GLOVE_BATCH_SIZE):
            word, context = tables[0](words[batch]), tables[1](contexts[batch])
            count, biases = values[batch], word[:, -1] + context[:, -1]
            error = (word[:, :-1] * context[:, :-1]).sum(1) + biases - count.log()
            ((count / 100).clamp(max=1) ** 0.75 * error**2 / 2).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
    return (tables[0].weight + tables[1].weight)[:, :-1].numpy(force=True)


def save_vectors(
    path: Path, words: Sequence[str], vectors: NDArray[np.float32], header: str = ""
) -> None:
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8") as file,
    ):
        file.write(header)
        for word, row in zip(words, vectors.tolist(), strict=True):
            print(word, *(f"{x:.5f}" for x in row), file=file)


def main() -> None:
    run_directory = create_parser(__doc__).parse_args().run_directory
    texts = [text for name in CORPUS_SETS for text in read_column(name, "text")]
    texts = tweetsent.clean(filter_training_texts(texts), **MODEL_CLEANING_OPTIONS)
    with write_atomically(run_directory / "corpus.txt") as file:
        file.write_text("\n".join(texts), "utf-8")
    train_fasttext = partial(
        fasttext.train_unsupervised,
        *(str(run_directory / "corpus.txt"), "cbow"),
        dim=DIMENSIONS,
        ws=CONTEXT_WINDOW,
        minCount=MIN_COUNT,
        # With fewer threads, fastText leaves part of its matrix uninitialized.
        thread=11,
        verbose=0,
    )

    if not (run_directory / "word2vec.txt").exists():
        # Without its n-grams, fastText is word2vec.
        model = train_fasttext(maxn=0)
        header = f"{len(model.words)} {DIMENSIONS}\n"
        save_vectors(run_directory / "word2vec.txt", model.words, model.get_input_matrix(), header)
    if not (run_directory / "fasttext.bin").exists():
        with write_atomically(run_directory / "fasttext.bin") as file:
            train_fasttext(bucket=500_000).save_model(str(file))
    if widths := [n for n in (50, DIMENSIONS) if not (run_directory / f"glove-{n}.txt").exists()]:
        vocabulary = tweetsent.Vocabulary.fit(texts, 200_000, min_count=MIN_COUNT)
        counts = count_cooccurrences(vocabulary, texts)
        known_ids = slice(len(RESERVED_TOKENS), None)
        for width in widths:
            save_vectors(
                run_directory / f"glove-{width}.txt",
                vocabulary.tokens[known_ids],
                train_glove(counts, width)[known_ids],
            )


if __name__ == "__main__":
    main()
