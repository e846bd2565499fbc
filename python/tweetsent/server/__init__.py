"""The HTTP server. Its models are fixed at start-up, and it logs no text."""

import importlib
from typing import TYPE_CHECKING, Any

from tweetsent.server.limits import Limits

if TYPE_CHECKING:
    from tweetsent.server.app import create_app
    from tweetsent.server.process import serve

__all__ = ["Limits", "create_app", "serve"]

_MODULE_NAMES = {"create_app": "app", "serve": "process"}


def __getattr__(name: str) -> Any:
    """Imports late, so that the command's help works without the `server` extra."""
    if name not in _MODULE_NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(importlib.import_module(f"{__name__}.{_MODULE_NAMES[name]}"), name)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"The server needs {error.name}. Install tweetsent with its `server` extra."
        ) from error
