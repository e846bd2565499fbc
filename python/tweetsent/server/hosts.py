"""Checks the Host header. Without that, a web page could point its own domain at 127.0.0.1 (DNS
rebinding) and read a loopback server's responses."""

import functools
import ipaddress
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit


def create_host_check(allowed_hosts: Iterable[str]) -> Callable[[bytes], bool]:
    """Return a test of a Host header, which passes `localhost`, `allowed_hosts` and IP addresses.

    An address cannot be rebound, and the health checks of load balancers send one. Starlette's
    `TrustedHostMiddleware` has no such rule.
    """
    names = {"localhost", *map(_parse_host_name, allowed_hosts)}

    @functools.lru_cache(maxsize=32)
    def is_allowed(header: bytes) -> bool:
        try:
            name = _parse_host_name(header.decode("ascii"))
            return "*" in names or name in names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False

    return is_allowed


def _parse_host_name(host: str) -> str:
    """Return `host` in lower case, with no port and no brackets."""
    return urlsplit(f"//{host}").hostname or ""
