"""Reproduce a published study and print its table. Run learn_vectors.py first."""

import random
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any

import simplemma

import tweetsent
from common.arguments import create_parser, enable_training_log
from common.splits import read_labeled_texts
from tweetsent.train import PRESETS, Classic, Comparison, Gru, Network, Schedule, compare
from tweetsent.train.dataset import Dataset

type Recipes = dict[str, dict[str, Any]]
"""Arguments of `fit`, by the name of the table row."""

# The papers use no class weights and no subwords.
PAPER_ARGUMENTS: dict[str, Any] = {"balance": "none", "subwords": False}
WORDS_ONLY_ARGUMENTS = PAPER_ARGUMENTS | dict.fromkeys(
    ["hashtags", "emoticons", "emoji", "punctuation"], "remove"
)
# With these, the stop word list approximates NLTK's.
NEGATIONS_AND_DEGREES = """
    no nor not don't doesn't didn't isn't aren't wasn't weren't won't wouldn't shouldn't couldn't
    hasn't haven't hadn't but against very too so just only more most few all again off out up down
"""
CORONA_ARGUMENTS = WORDS_ONLY_ARGUMENTS | {"numbers": "remove"}
CORONA_ARGUMENTS["stop_words"] = tweetsent.STOP_WORDS | set(NEGATIONS_AND_DEGREES.split())
ELECTION_ARGUMENTS = WORDS_ONLY_ARGUMENTS | {"stop_words": True}
VARIANT_ARGUMENTS = {"balance": "none"}
BERT_ARGUMENTS = CORONA_ARGUMENTS | {"base": "google-bert/bert-base-uncased", "head": [256]}


def compare_on_corona(study_directory: Path, recipes: Recipes) -> Comparison:
    return compare(
        *read_labeled_texts("corona/train"),
        recipes,
        test=read_labeled_texts("corona/test"),
        keep=study_directory,
    )


def run_corona(study_directory: Path) -> Comparison:
    recipes: Recipes = {
        "MLP": CORONA_ARGUMENTS | {"arch": "mlp", "stem": True},
        "Three LSTMs": CORONA_ARGUMENTS | {"arch": "lstm-3"},
        "Ours: `gru`, default cleaning": VARIANT_ARGUMENTS | {"arch": "gru"},
    }
    return compare_on_corona(study_directory, recipes)


def run_corona_bert(study_directory: Path) -> Comparison:
    return compare_on_corona(study_directory, {"BERT": BERT_ARGUMENTS})


def run_corona_bert_variant(study_directory: Path) -> Comparison:
    return compare_on_corona(
        study_directory, {"Ours: BERT, with stop words": BERT_ARGUMENTS | {"stop_words": ()}}
    )


def read_election_posts() -> tuple[list[str], list[str]]:
    pairs = zip(*read_labeled_texts("sentiment140/all", "gop/all"), strict=True)
    polar_pairs = [pair for pair in pairs if pair[1] != "neutral"]
    random.Random(0).shuffle(polar_pairs)
    return [text for text, _ in polar_pairs], [label for _, label in polar_pairs]


def get_election_lstm_arguments(study_directory: Path) -> dict[str, Any]:
    frozen = {"vectors": study_directory.parent / "glove-100.txt", "vector_use": "freeze"}
    return ELECTION_ARGUMENTS | frozen | {"arch": "lstm-64-32"}


def run_elections(study_directory: Path) -> Comparison:
    recipes: Recipes = {
        "Dense": ELECTION_ARGUMENTS | {"arch": "dense"},
        "LSTM": get_election_lstm_arguments(study_directory),
        "Bidirectional LSTM": get_election_lstm_arguments(study_directory)
        | {"arch": "bilstm-64-32"},
        "Ours: `gru`, default cleaning": VARIANT_ARGUMENTS | {"arch": "gru"},
    }
    return compare(*read_election_posts(), recipes, test=0.2, validation=0.25, keep=study_directory)


def run_elections_causes(study_directory: Path) -> Comparison:
    """An ablation, measured on the validation texts of `elections`."""
    dataset, _ = Dataset.from_labels(*read_election_posts(), None).split_stratified(0.2, seed=0)
    training_set, validation_set = dataset.split_stratified(0.25, seed=0)
    recipes: Recipes = {
        "As specified": {},
        "With stop words": {"stop_words": ()},
        "GloVe tuned": {"vector_use": "tune"},
        "word2vec frozen": {"vectors": study_directory.parent / "word2vec.txt"},
    }
    held_out = validation_set.texts, validation_set.labels
    arguments = {
        "test": held_out,
        "validation": held_out,
        **get_election_lstm_arguments(study_directory),
    }
    return compare(
        training_set.texts, training_set.labels, recipes, keep=study_directory, **arguments
    )


def read_excluded_parts_of_speech() -> set[str]:
    """Return the words that Brill's lexicon does not tag as a noun, a verb or an adverb."""
    lines = (resources.files("textblob") / "en" / "en-lexicon.txt").read_text("utf-8").splitlines()
    tags = (line.split()[:2] for line in lines if line and not line.startswith(";;;"))
    return {word for word, tag in tags if word.islower() and tag[:2] not in ("NN", "VB", "RB")}


def run_decr_imdb(study_directory: Path) -> Comparison:
    files = [
        study_directory.parent / name for name in ("word2vec.txt", "glove-100.txt", "fasttext.bin")
    ]
    filtered = PAPER_ARGUMENTS | {
        "stop_words": read_excluded_parts_of_speech(),
        "punctuation": "remove",
    }
    recipes: Recipes = {
        "DECR, Bi-GRU": filtered | {"arch": "decr", "vectors": files},
        "DECR, Bi-LSTM": filtered | {"arch": "decr-lstm", "vectors": files},
        "Ours: Bi-GRU, every word": VARIANT_ARGUMENTS | {"arch": "decr", "vectors": files},
    }
    return compare(
        *read_labeled_texts("imdb/train"),
        recipes,
        test=read_labeled_texts("imdb/test"),
        keep=study_directory,
    )


def run_decr_sst2(study_directory: Path) -> Comparison:
    recipes: Recipes = {
        "DECR, Bi-GRU": PAPER_ARGUMENTS | {"arch": "decr"},
        "DECR, Bi-LSTM": PAPER_ARGUMENTS | {"arch": "decr-lstm"},
    }
    splits: dict[str, Any] = {
        "validation": read_labeled_texts("sst2/val"),
        "test": read_labeled_texts("sst2/test"),
    }
    return compare(
        *read_labeled_texts("sst2/train"), recipes, seeds=3, keep=study_directory, **splits
    )


def run_eight_networks(study_directory: Path) -> Comparison:
    names = [
        f"{kind}{depth}" for kind in ("dense", "conv", "lstm", "bilstm") for depth in ("", "-2")
    ]
    return compare(
        *read_labeled_texts("sentiment140/all"),
        names,
        test=0.05,
        validation=0.01,
        keep=study_directory,
        vectors=study_directory.parent / "glove-50.txt",
        schedule=Schedule(
            rate=1e-3, batch_size=128, weight_decay=0, steps=10_000, constant=True, patience=0
        ),
        **PAPER_ARGUMENTS,
    )


def run_short_text(study_directory: Path) -> Comparison:
    texts, labels = read_labeled_texts("semeval/train")
    words = filter(str.isalpha, tweetsent.Vocabulary.fit(texts, 10**6).tokens)
    lemmas = {word: simplemma.lemmatize(word, lang="en").lower() for word in words}
    vectors = {"vectors": study_directory.parent / "word2vec.txt"}
    networks = {"CNN": PRESETS["conv"], "LSTM": PRESETS["lstm"]}
    networks["GRU"] = Network(100, (Gru(64),), ("last",))
    recipes: Recipes = {}
    for suffix, cleaning in (
        ("", {}),
        (", lemmas", {"replace": {word: lemma for word, lemma in lemmas.items() if word != lemma}}),
    ):
        for name, shape in networks.items():
            recipes[f"{name}{suffix}"] = {"arch": shape, **vectors, **cleaning}
        for name, arch in ("KNN", "knn"), ("SVM", "svm"), ("Naive Bayes", "nb"):
            recipes[f"{name} on counts{suffix}"] = {"arch": Classic(arch), **cleaning}
            recipes[f"{name} on vectors{suffix}"] = {"arch": arch, **vectors, **cleaning}
    splits: dict[str, Any] = {
        "validation": read_labeled_texts("semeval/val"),
        "test": read_labeled_texts("semeval/test"),
    }
    return compare(texts, labels, recipes, seeds=3, keep=study_directory, subwords=False, **splits)


def run_finance(study_directory: Path) -> Comparison:
    pairs = random.Random(0).sample(
        list(zip(*read_labeled_texts("finance/train"), strict=True)), 2_000
    )
    texts, labels = zip(*pairs, strict=True)
    names = ["svm", "cnn", "base=cnn", "base=gru", "base=bert"]
    return compare(
        texts, labels, names, test=read_labeled_texts("finance/test"), keep=study_directory
    )


STUDIES: dict[str, Callable[[Path], Comparison]] = {
    study.__name__.removeprefix("run_").replace("_", "-"): study
    for study in (
        run_corona,
        run_corona_bert,
        run_corona_bert_variant,
        run_elections,
        run_elections_causes,
        run_decr_imdb,
        run_decr_sst2,
        run_eight_networks,
        run_short_text,
        run_finance,
    )
}


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("study", choices=STUDIES)
    args = parser.parse_args()
    enable_training_log()
    comparison = STUDIES[args.study](args.run_directory / args.study)
    print(comparison)
    comparison.plot(args.run_directory / f"{args.study}.png")


if __name__ == "__main__":
    main()
