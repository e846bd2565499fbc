"""Argument checks whose messages name the parameter and its value."""

from numbers import Integral


def validate_integer(name: str, value: object, minimum: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < minimum:
        raise ValueError(f"{name}={value!r} must be an integer of at least {minimum}.")
    return int(value)


def validate_fraction(name: str, value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError(f"{name}={value!r} must be from 0 to 1.")
    return value


def validate_lexical_weight(value: float) -> float:
    """The public name of the lexical weight is `words`."""
    return validate_fraction("words", value)
