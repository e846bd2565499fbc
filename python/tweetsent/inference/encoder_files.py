"""Converts between an encoder and its part of a model directory."""

from tweetsent.storage.config import InputSpec
from tweetsent.storage.directory import TOKENIZER_FILE, VOCABULARY_FILE, ModelArtifacts
from tweetsent.text.encoders import Encoder, SubwordEncoder, WordEncoder
from tweetsent.text.vocabulary import RESERVED_TOKENS, Vocabulary


def serialize_encoder(encoder: Encoder) -> tuple[InputSpec, dict[str, bytes]]:
    """Return the config entry, and the files by name, from which `restore_encoder` rebuilds it."""
    files, vocabulary, repair_raw_text = {}, encoder.vocabulary, False
    if isinstance(encoder, SubwordEncoder):
        files[TOKENIZER_FILE], repair_raw_text = encoder.tokenizer_json, encoder.repair_raw_text
    if vocabulary is None:
        return InputSpec(encoder.window, repair_raw_text=repair_raw_text), files
    files[VOCABULARY_FILE] = "".join(f"{token}\n" for token in vocabulary.tokens).encode()
    return InputSpec(encoder.window, vocabulary.options, vocabulary.subwords), files


def restore_encoder(artifacts: ModelArtifacts) -> Encoder:
    inputs, files, vocabulary = artifacts.config.inputs, artifacts.files, None
    if inputs.preprocessing is not None:
        tokens = files[VOCABULARY_FILE].decode().split("\n")[len(RESERVED_TOKENS) : -1]
        vocabulary = Vocabulary.restore(tokens, inputs.preprocessing, inputs.subwords)
    if TOKENIZER_FILE in files:
        tokenizer_json = files[TOKENIZER_FILE]
        return SubwordEncoder(tokenizer_json, inputs.window, vocabulary, inputs.repair_raw_text)
    if vocabulary is None:
        raise ValueError("it has neither a vocabulary nor a tokenizer.")
    return WordEncoder(vocabulary, inputs.window)
