"""Joins an X archive's `note-tweet.js`, which has the full text of long posts, to its `tweets.js`.

The files share no id, so a note is matched to a post by its time and its first words.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain
from pathlib import Path

from tweetsent.files.batches import ParsedJsonBatch, RecordBatch
from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.fields import Record, get_nested_value
from tweetsent.files.readers.json_scanner import JsonScanner
from tweetsent.utils.formatting import format_count

POSTS_FILE_NAME = re.compile(r"tweets?(?:-part(\d+))?\.js")
NOTES_FILE_NAME = "note-tweet.js"
MAX_SECONDS_APART = 2
# A note omits the mentions that start a reply, and may spell links differently.
UNCOMPARED_TEXT = re.compile(r"@\w+|https?://\S+|\W")


def find_notes_file(path: str) -> Path | None:
    """Return the notes file beside `path`, if that is an archive's file of posts."""
    if not POSTS_FILE_NAME.fullmatch(Path(path).name):
        return None
    notes_path = Path(path).with_name(NOTES_FILE_NAME)
    return notes_path if notes_path.is_file() else None


def join_notes(
    batches: Iterable[RecordBatch], notes_blocks: Iterable[bytes], diagnostics: ReadDiagnostics
) -> Iterator[RecordBatch]:
    """Yield `batches`, with each long post's full text in its field `tweet.note_tweet.text`."""
    scanner = JsonScanner(ReadDiagnostics(f"{diagnostics.name}: {NOTES_FILE_NAME}"))
    values = scanner.feed(b"".join(notes_blocks).decode()) + scanner.finish()
    notes_by_second: dict[int, list[str]] = defaultdict(list)
    for _, value, _ in values:
        text = get_nested_value(value, ("noteTweet", "core", "text"))
        with suppress(TypeError, ValueError):
            time = datetime.fromisoformat(get_nested_value(value, ("noteTweet", "createdAt")))
            notes_by_second[int(time.timestamp())] += [text] * (type(text) is str)

    joined_count = 0
    for batch in batches:
        for index, record in enumerate(batch.records if isinstance(batch, ParsedJsonBatch) else ()):
            if values and (note := _find_note(record.get("tweet"), notes_by_second)):
                record["tweet"]["note_tweet"] = {"text": note}
                batch.lines[index] = None  # type: ignore[attr-defined]
                joined_count += 1
        yield batch
    if joined_count:
        diagnostics.inferred_settings.append(
            f"{format_count(joined_count, 'long post')} completed from {NOTES_FILE_NAME}"
        )


def _find_note(post: Record | None, notes_by_second: dict[int, list[str]]) -> str | None:
    # Imported here, since it would add to the start-up of every command.
    from email.utils import parsedate_to_datetime

    try:
        second = int(parsedate_to_datetime(get_nested_value(post, ["created_at"])).timestamp())
    except TypeError, ValueError, AttributeError:
        return None
    seconds = range(second - MAX_SECONDS_APART, second + MAX_SECONDS_APART + 1)
    notes = list(chain.from_iterable(notes_by_second.get(s, ()) for s in seconds))
    key = _normalize(str(get_nested_value(post, ["full_text"]))) if notes else ""
    matches = (note for note in notes if _normalize(note).startswith(key))
    return next(matches, None) if key else None


def _normalize(text: str) -> str:
    return UNCOMPARED_TEXT.sub("", html.unescape(text))
