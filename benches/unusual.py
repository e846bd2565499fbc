"""Texts unlike those that the code was tuned to."""

import random
import re
import string

KINDS = ("Posts", "Emoji", "Cyrillic", "Unknown words", "90% missing", "IMDB")
EMOJI = [chr(code) for code in range(0x1F600, 0x1F650)]
LETTERS = "абцдефгхийклмнопярстувшжыз"
CYRILLIC = str.maketrans(string.ascii_letters, LETTERS + LETTERS.upper())


def make_texts(kind, count, posts, read_dataset):
    """Reviews are over ten times as long as posts, so there are a tenth as many."""
    rng = random.Random(0)
    if kind == "IMDB":
        return rng.sample(read_dataset("imdb/test")["text"], count // 10)
    noise = lambda word: "".join(rng.choices(string.ascii_lowercase, k=3 + len(word[0])))
    change = {
        "Posts": lambda post: post,
        "Emoji": lambda post: re.sub(" ", lambda _: f" {rng.choice(EMOJI)} ", post),
        "Cyrillic": lambda post: post.translate(CYRILLIC),
        "Unknown words": lambda post: re.sub("[A-Za-z]+", noise, post),
        "90% missing": lambda post: None if rng.random() < 0.9 else post,
    }
    return list(map(change[kind], posts[:count]))
