"""JSON documents that carry their format and its version."""

import json
from pathlib import Path
from typing import Any

from tweetsent.errors import NewerFormatError

# What reading saved content raises when an entry is missing, or of the wrong type, size or depth.
DESERIALIZATION_ERRORS = (ValueError, KeyError, TypeError, OverflowError, RecursionError)


def serialize_document(kind: str, version: int, fields: dict[str, Any]) -> bytes:
    document = {"format": kind, "format_version": version, **fields}
    return json.dumps(document, ensure_ascii=False, indent=1).encode() + b"\n"


def parse_document(content: bytes, kind: str, versions: range) -> tuple[int, dict[str, Any]]:
    """Return the format version, which must be in `versions`, and the other fields."""
    fields = json.loads(content)
    if not isinstance(fields, dict) or fields.pop("format", None) != kind:
        raise ValueError(f"it is not a {kind}.")
    version = fields.pop("format_version")
    if version > versions[-1]:
        raise NewerFormatError(
            f"it has format version {version}, and this release reads up to {versions[-1]}. "
            "Upgrade tweetsent."
        )
    if version not in versions:
        raise ValueError(f"no release has written its format version, {version}.")
    return version, fields


def describe_load_error(error: Exception) -> str:
    """Return why saved content was refused, as the end of a sentence."""
    match error:
        case KeyError():
            return f"the entry {error} is missing."
        case FileNotFoundError():
            return f"{Path(error.filename).name} is missing."
        case json.JSONDecodeError() | UnicodeDecodeError() | RecursionError():
            return f"its JSON is damaged ({error})."
    return str(error)
