"""The cleaning options and their defaults. Saved files list every option, so changing a default
never changes a saved vocabulary or model."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Annotated, Any, Literal, TypedDict

from tweetsent.errors import InputError

Action = Literal["keep", "mask", "remove"]

# Function words only. Negations, contrasts ("but") and degree words ("very") carry sentiment.
_STOP_WORDS = """
    a about after am an and any are as at be because been before being between both by can could
    did do does doing during each for from had has have having he he'd he'll he's her here hers
    herself him himself his how i i'd i'll i'm i've if in into is it it's its itself let's me my
    myself of on or other our ours ourselves own she she'd she'll she's should some than that
    that's the their theirs them themselves then there there's these they they'd they'll they're
    they've this those through to until us was we we'd we'll we're we've were what what's when
    where which while who who's whom why will with would you you'd you'll you're you've your yours
    yourself yourselves
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())


class Options(TypedDict, total=False):
    """The keyword arguments of `clean` and `Vocabulary`, each annotated with its default.

    docs/cleaning.md describes them.
    """

    urls: Annotated[Action, "mask"]
    emails: Annotated[Action, "keep"]
    mentions: Annotated[Action, "mask"]
    hashtags: Annotated[Action | Literal["split"], "split"]
    cashtags: Annotated[Action, "keep"]
    numbers: Annotated[Action, "keep"]
    emoji: Annotated[Action, "keep"]
    emoticons: Annotated[Action, "keep"]
    punctuation: Annotated[Action, "keep"]
    repair: Annotated[bool, True]
    lowercase: Annotated[bool, True]
    max_repeat: Annotated[int | None, 3]
    skin_tones: Annotated[bool, True]
    strip_retweet: Annotated[bool, True]
    stop_words: Annotated[bool | Iterable[str], ()]
    stem: Annotated[bool, False]
    replace: Annotated[Mapping[str, str], None]


DEFAULT_OPTIONS: Mapping[str, Any] = MappingProxyType(
    {name: annotation.__metadata__[0] for name, annotation in Options.__annotations__.items()}
)


def resolve_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Check the types of `options` and fill in the defaults.

    Args:
        options: Any subset of `Options`.

    Returns:
        Every option, in a JSON-serializable form that `clean` and `_core.Cleaner` accept.

    Raises:
        TypeError: An option is unknown, or its value has the wrong type.
        InputError: `max_repeat` is neither None nor a non-negative integer.
    """
    resolved = dict(DEFAULT_OPTIONS)
    for name, value in options.items():
        match DEFAULT_OPTIONS.get(name):
            case bool() if value not in (True, False):
                raise TypeError(f"{name}={value!r} must be True or False.")
            case bool() | str() as default:
                resolved[name] = type(default)(value)
            case _ if name in DEFAULT_OPTIONS:
                resolved[name] = value
            case _:
                raise TypeError(f"No option '{name}'. The options: {', '.join(DEFAULT_OPTIONS)}.")
    max_repeat = resolved["max_repeat"]
    if max_repeat is not None and (type(max_repeat) is not int or max_repeat < 0):
        raise InputError(f"max_repeat={max_repeat!r} must be an integer of at least 2, or None.")
    resolved["stop_words"] = _resolve_stop_words(resolved["stop_words"])
    resolved["replace"] = _resolve_replacements(resolved["replace"])
    return resolved


def _resolve_stop_words(value: object) -> list[str]:
    if value is None or isinstance(value, bool):
        value = STOP_WORDS if value else ()
    if isinstance(value, Iterable) and not isinstance(value, str):
        words = set(value)
        if all(isinstance(word, str) for word in words):
            return sorted(words)
    raise TypeError("stop_words must be True for the default list, or a collection of str.")


def _resolve_replacements(value: object) -> dict[str, str]:
    if value is None:
        return {}
    if isinstance(value, Mapping) and all(
        isinstance(token, str) and isinstance(replacement, str)
        for token, replacement in value.items()
    ):
        return dict(value)
    raise TypeError("replace must map str to str, as in {'lol': 'laughing out loud'}.")
