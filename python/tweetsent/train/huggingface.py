"""Loads Hugging Face models. Only a name of the form `owner/model` is downloaded."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import emoji
import torch
import transformers

from tweetsent.errors import InputError
from tweetsent.storage.directory import CONFIG_FILE, is_model_directory
from tweetsent.text.cleaning import clean
from tweetsent.text.encoders import SubwordEncoder
from tweetsent.text.vocabulary import Vocabulary
from tweetsent.train.networks.transformer import ATTENTION_IMPLEMENTATION
from tweetsent.utils.typing import ModelName

# Otherwise, loading a hub model that has only .bin weights may open a pull request to convert it.
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")

HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
# Attention's time and memory grow with the square of a row's length.
MAX_SEQUENCE_LENGTH = 512


def get_display_name(name: ModelName) -> str:
    """Return a model's name for a model card, which must not reveal a local path."""
    path = Path(name).expanduser()
    return path.resolve().name if path.is_dir() else os.fspath(name)


@contextmanager
def configure_hugging_face_output(*, show_progress: bool) -> Iterator[None]:
    """Hide the warnings of transformers in the block, and its progress bars unless requested."""
    logging: Any = transformers.logging
    verbosity = logging.get_verbosity()
    hides_progress = logging.is_progress_bar_enabled() and not show_progress
    logging.set_verbosity_error()
    if hides_progress:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if hides_progress:
            logging.enable_progress_bar()


@dataclass(frozen=True)
class PretrainedModel:
    network: transformers.PreTrainedModel
    tokenizer: transformers.TokenizersBackend
    missing_weights: list[str]
    """The names of the weights that the files lack, which are initialized at random."""

    @classmethod
    def load(cls, name: ModelName, **config: Any) -> Self:
        """Load a sequence classifier from a directory or the hub. `config` overrides its own."""
        path, source = Path(name).expanduser(), os.fspath(name)
        is_local = path.is_dir()
        if not is_local and not (isinstance(name, str) and HUB_NAME.fullmatch(name)):
            raise InputError(
                f"There is no directory {source!r}. Name a model on Hugging Face with its owner, "
                "as in FacebookAI/roberta-base."
            )
        if not is_local and path.parent.is_dir():
            raise InputError(f"The directory {str(path.parent)!r} has no model {path.name!r}.")
        if is_local:
            _check_directory(source, path)
        location = str(path) if is_local else source
        options: dict[str, Any] = {"local_files_only": is_local, "trust_remote_code": False}
        _check_config(source, transformers.PreTrainedConfig.get_config_dict(location, **options)[0])
        network, loading_info = transformers.AutoModelForSequenceClassification.from_pretrained(
            location,
            dtype=torch.float32,
            attn_implementation=ATTENTION_IMPLEMENTATION,
            output_loading_info=True,
            **options,
            **config,
        )
        tokenizer = _load_tokenizer(source, location, options)
        return cls(network.eval(), tokenizer, sorted(loading_info["missing_keys"]))

    @property
    def is_cased(self) -> bool:
        return self.tokenizer.tokenize("A") != self.tokenizer.tokenize("a")

    def create_encoder(self, vocabulary: Vocabulary | None) -> SubwordEncoder:
        """`vocabulary` cleans the text. With `None`, the text is only repaired."""
        position_count = getattr(
            self.network.config, "max_position_embeddings", MAX_SEQUENCE_LENGTH
        )
        # RoBERTa and related models number their positions from the padding id plus 1.
        embeddings = getattr(self.network.base_model, "embeddings", None)
        padding_id = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
        position_count -= 0 if padding_id is None else padding_id + 1
        max_length = min(MAX_SEQUENCE_LENGTH, position_count, self.tokenizer.model_max_length)
        window = max_length - self.tokenizer.num_special_tokens_to_add()
        content = self.tokenizer.backend_tokenizer.to_str().encode()
        return SubwordEncoder(content, window, vocabulary, repair_raw_text=vocabulary is None)

    @torch.no_grad()
    def add_emoji_tokens(self) -> None:
        """Add a token for each unknown emoji, initialized as the mean embedding of its name."""
        tokenizer = self.tokenizer
        encode = partial(tokenizer.encode, add_special_tokens=False)
        names: dict[str, str] = {}
        tokens = clean(list(emoji.EMOJI_DATA), skin_tones=False)
        for token, properties in zip(tokens, emoji.EMOJI_DATA.values(), strict=True):
            if token and tokenizer.unk_token_id in encode(token):
                names.setdefault(token, re.sub(r"[_:]", " ", properties["en"]))
        if not names:
            return
        table = self.network.get_input_embeddings().get_parameter("weight")
        rows = torch.stack([table[encode(name)].mean(0) for name in names.values()])
        tokenizer.add_tokens([transformers.AddedToken(token, normalized=False) for token in names])
        resized = self.network.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        resized.weight[tokenizer.convert_tokens_to_ids(list(names))] = rows


def _check_directory(source: str, directory: Path) -> None:
    if is_model_directory(directory):
        raise InputError(f"{source} is already a tweetsent model. Use it as it is.")
    if (directory / CONFIG_FILE).exists():
        return
    if (directory / "adapter_config.json").exists():
        raise InputError(
            f"{source} holds only a PEFT adapter. Merge it into its base model with "
            "merge_and_unload(), and save the result and the tokenizer with save_pretrained()."
        )
    raise InputError(
        f"{source} has no {CONFIG_FILE}, so it is not a Hugging Face model. "
        "Name the directory that save_pretrained() wrote."
    )


def _check_config(source: str, fields: dict[str, Any]) -> None:
    """Refuse an unsupported architecture before any weights are downloaded."""
    model_type = fields.get("model_type")
    if model_type not in transformers.CONFIG_MAPPING:
        if "auto_map" in fields:
            raise InputError(
                f"{source} defines its architecture in its own Python code, which is never run. "
                "Choose a model that transformers supports without trust_remote_code."
            )
        raise InputError(
            f"{source} has model_type={model_type!r}, which transformers "
            f"{transformers.__version__} does not know. A later release of transformers may."
        )
    config_type = transformers.CONFIG_MAPPING[str(model_type)]
    if config_type not in transformers.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING:
        raise InputError(f"{source} is a {model_type} model, which cannot classify a text.")
    if fields.get("is_encoder_decoder", config_type.is_encoder_decoder):
        raise InputError(
            f"{source} is an encoder-decoder ({model_type}), which needs inputs for its decoder "
            "too. Choose an encoder, such as a BERT or RoBERTa model."
        )


def _load_tokenizer(source: str, location: str, options: dict[str, Any]) -> Any:
    message = (
        f"{source} has no tokenizer that the tokenizers library can run. "
        "Save one beside the weights with tokenizer.save_pretrained(), which writes tokenizer.json."
    )
    try:
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(location, **options)
    except (ValueError, ImportError) as error:
        raise InputError(message) from error
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(message)
    return tokenizer
