"""`Limits`: the bounds that keep the server's memory flat under any load."""

from dataclasses import asdict, dataclass

from tweetsent.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What the server refuses.

    Attributes:
        max_body_bytes: A larger request body gets 413.
        max_texts: A request with more texts gets 422.
        max_queue: With this many requests in progress, the next gets 503.
        max_queue_bytes: The same, for the total size of their bodies. One body always fits.
        body_timeout: A body that takes more seconds than this to arrive gets 408.
        shutdown_timeout: The seconds that a shutdown waits for the requests in progress.

    Raises:
        InputError: A limit is not positive.
    """

    max_body_bytes: int = 4_000_000
    max_texts: int = 10_000
    max_queue: int = 1024
    max_queue_bytes: int = 32_000_000
    body_timeout: float = 30
    shutdown_timeout: int = 300

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not value > 0:
                raise InputError(f"`{name}` must be positive, but is {value}.")
