"""Finds the records in nested JSON.

The top-level values, and every list of objects inside them, are candidates. The records are the
candidate with the strongest evidence of posts. A tie is reported, never guessed.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from tweetsent.files.batches import SAMPLE_ROWS
from tweetsent.files.detection.columns import (
    TextCandidates,
    TextEvidence,
    find_column,
    find_text_candidates,
    is_prose,
    is_strong_text_name,
    is_text_name,
)
from tweetsent.files.detection.platforms import X_API, PlatformSchema
from tweetsent.files.fields import Record, get_nested_value, has_text_field

type Path = tuple[str, ...]

MAX_SEARCH_DEPTH = 24
# X's API lists the users and posts that a page refers to here. They are joined, not scored.
INCLUDES_KEY = "includes"
STATUS_FIELDS = frozenset(["message", "msg", "status", "detail"])
PAYLOAD_KEYS = frozenset(["data", "result", "results", "response", "payload"])
PAGE_CONTEXT_KEY = "page"
MAX_CONTEXT_CHARACTERS = 200


@dataclass(frozen=True)
class RecordLayout:
    """Where the records are in each top-level value.

    Args:
        path: The keys that lead to the records. It is empty if each value is one record.
        tree_schema: If set, the records are this platform's posts at any depth, and `path` is only
            where the first was found.
        evidence: How strongly the records indicate posts.
        ambiguous_paths: If not empty, the paths that are equally plausible.
        ignored_paths: The paths of other lists that have texts.
    """

    path: Path = ()
    tree_schema: PlatformSchema | None = None
    evidence: TextEvidence = TextEvidence.NONE
    ambiguous_paths: tuple[Path, ...] = ()
    ignored_paths: tuple[Path, ...] = ()

    @property
    def is_top_level(self) -> bool:
        """Whether each top-level value is one record."""
        return not self.path and self.tree_schema is None

    def extract_records(self, value: Record) -> list[Record]:
        """Return the records in `value`."""
        if self.tree_schema:
            return list(_walk_posts(value, self.tree_schema))
        return list(_follow_path(value, self.path, {}))


def parse_path(dotted_path: str) -> Path:
    """Return the keys in `dotted_path`, where "." is the top level."""
    return tuple(filter(None, dotted_path.split(".")))


def format_path(path: Path) -> str:
    """The inverse of `parse_path`."""
    return ".".join(path) or "."


@dataclass
class _Candidate:
    """The objects at one path, with the lists inside them."""

    path: Path
    object_count: int
    sample: dict[str, list[Any]]
    texts: TextCandidates
    evidence: TextEvidence
    children: list[_Candidate] = field(default_factory=list)

    def walk(self) -> Iterator[_Candidate]:
        yield self
        for child in self.children:
            yield from child.walk()


def find_record_layout(values: Sequence[Record], column: str | None = None) -> RecordLayout:
    """Return where the records are in the top-level `values`, given the user's text `column`."""
    root = _build_candidate(values, ())
    if column is not None:
        _prefer_column(root, column)
    best, *tied = _select_candidates(root) or [_select_without_evidence(root)]
    platforms = [candidate.texts.platform for candidate in (best, *tied)]
    schema = platforms[0] and platforms[0].schema
    if schema and schema.reply_fields is not None and (best.path or tied or schema.reply_fields):
        return RecordLayout(best.path, schema, best.evidence)
    if tied:
        paths = tuple(candidate.path for candidate in (best, *tied))
        return RecordLayout(evidence=best.evidence, ambiguous_paths=paths)
    # X's API returns a single post as an object, where a page has a list.
    if best is root and "data.text" in best.texts.fields and schema in (None, X_API):
        is_unwrapped = column is None or find_column(column, root.sample) is None
        return RecordLayout(("data",) * is_unwrapped, None, best.evidence)
    ignored = [
        other.path
        for other in root.walk()
        if other.path != best.path[: len(other.path)] and other.evidence >= TextEvidence.PROSE
    ]
    return RecordLayout(best.path, None, best.evidence, (), () if schema else tuple(ignored))


def find_list_paths(values: Sequence[Record]) -> list[Path]:
    """Return the paths of the lists of objects in `values`."""
    return [candidate.path for candidate in _build_candidate(values, ()).walk()][1:]


def build_sample(records: Sequence[Record]) -> dict[str, list[Any]]:
    """Return the values of each field of `records`, without page context or a constant status."""
    sample = defaultdict(list)
    for record in records[:SAMPLE_ROWS]:
        for path, value in _flatten(record, ()):
            if type(record[path[0]]) is not _PageContext:
                sample[".".join(path)].append(value)
    if any(not PAYLOAD_KEYS.isdisjoint(record) for record in records[:SAMPLE_ROWS]):
        for name in STATUS_FIELDS & sample.keys():
            if len(set(map(str, sample[name]))) == 1 and not is_prose(sample[name]):
                del sample[name]
    return dict(sample)


def _build_candidate(objects: Sequence[Record], path: Path) -> _Candidate:
    sample = build_sample(objects)
    texts = find_text_candidates(sample)
    evidence = texts.evidence
    # In a nested list, single words under "text" are hashtags. At the top level they are posts.
    if not path and any(is_strong_text_name(n) and any(sample.get(n, ())) for n in texts.fields):
        evidence = max(evidence, TextEvidence.NAMED)
    candidate = _Candidate(path, len(objects), sample, texts, evidence)
    is_post = texts.platform is not None and not texts.platform.prefix
    if not is_post and len(path) < MAX_SEARCH_DEPTH:
        lists: dict[Path, list[Record]] = defaultdict(list)
        for record in objects:
            for steps, value in _flatten(record, ()):
                is_text_list = is_text_name(steps[-1].removesuffix("s"))
                if steps[0] != INCLUDES_KEY and (_is_collection(value) or is_text_list):
                    items = _get_items(value) if type(value) is list or _is_keyed(value) else []
                    lists[steps] += items[: SAMPLE_ROWS - len(lists[steps])]
        candidate.children = [
            _build_candidate(items, path + steps) for steps, items in lists.items() if items
        ]
    return candidate


def _prefer_column(root: _Candidate, column: str) -> None:
    """If some candidates have `column`, rule out the others."""
    candidates = list(root.walk())
    matches = [
        find_column(column, c.sample) or has_text_field(c.sample, column) for c in candidates
    ]
    for candidate, has_column in zip(candidates, matches, strict=True):
        if has_column:
            candidate.evidence = max(candidate.evidence, TextEvidence.NAMED)
            if not candidate.texts.platform:
                candidate.texts = TextCandidates((column,), candidate.evidence)
        elif any(matches):
            candidate.evidence = TextEvidence.NONE


def _select_candidates(parent: _Candidate) -> list[_Candidate]:
    """Return the most plausible candidates among `parent` and its descendants."""
    match = parent.texts.platform
    nested = [selected for child in parent.children for selected in _select_candidates(child)]
    if not nested:
        return [parent] if parent.evidence else []
    inner = max(candidate.evidence for candidate in nested)
    nested = [candidate for candidate in nested if candidate.evidence == inner]
    outer, is_repeated = parent.evidence, parent.object_count > 1

    if not outer or _has_only_status_text(parent, inner):
        return nested
    if outer == TextEvidence.PLATFORM:
        prefix = parent.path + parse_path(match.prefix if match else "")
        return [parent, *(c for c in nested if outer == inner and c.path[: len(prefix)] != prefix)]
    if outer == TextEvidence.NAMED:
        return [parent] if is_repeated or inner < outer else [parent, *nested]
    if inner == TextEvidence.WEAK and is_repeated:
        return [parent]
    # One document's title or description does not compete with a list of posts. The text of each
    # of many records does.
    if inner == TextEvidence.PLATFORM or (inner > outer and not is_repeated):
        return nested
    if outer == TextEvidence.WEAK and (inner == TextEvidence.NAMED or not is_repeated):
        return nested
    return [parent, *nested]


def _select_without_evidence(root: _Candidate) -> _Candidate:
    """Return the only list with strings if `root` has none, or else `root`."""
    lists = [child for child in root.children if child.texts.fields]
    return lists[0] if len(lists) == 1 and not root.texts.fields else root


def _has_only_status_text(parent: _Candidate, inner: TextEvidence) -> bool:
    """Return whether the text of `parent` is an API's status, as in `"message": "success"`."""
    if not parent.texts.fields or not STATUS_FIELDS.issuperset(parent.texts.fields):
        return False
    texts = [
        v for name in parent.texts.fields for v in parent.sample.get(name, ()) if type(v) is str
    ]
    is_varied = len(set(texts)) > 1
    if inner >= TextEvidence.NAMED:
        return not (is_varied and is_prose(texts))
    return not (is_varied or is_prose(texts))


def _flatten(record: Record, path: Path) -> Iterator[tuple[Path, Any]]:
    """Yield the leaves of `record`. A collection of records is one leaf."""
    for key, value in record.items():
        if type(value) is dict and value and len(path) < MAX_SEARCH_DEPTH and not _is_keyed(value):
            yield from _flatten(value, (*path, key))
        else:
            yield (*path, key), value


def _is_keyed(value: Any) -> bool:
    """Return whether `value` is an object that maps ids to records."""
    return (
        type(value) is dict
        and all(type(item) is dict for item in value.values())
        and 2 * sum(any(map(str.isdigit, key)) for key in value) > len(value)
    )


def _is_collection(value: Any) -> bool:
    return _is_keyed(value) or (type(value) is list and any(type(item) is dict for item in value))


def _get_items(value: Any) -> list[Record]:
    """Return the records of a list or a keyed object. Any other object is one record."""
    if _is_keyed(value):
        return _add_index(value)
    if type(value) is list:
        return [item if type(item) is dict else {"text": item} for item in value]
    return [value] if type(value) is dict else []


def _add_index(records_by_key: dict[str, Record]) -> list[Record]:
    """Return the records, with their keys in the field "index" unless those count from 0."""
    if all(key == str(position) for position, key in enumerate(records_by_key)):
        return list(records_by_key.values())
    return [{"index": key, **record} for key, record in records_by_key.items()]


class _PageContext(dict[str, Any]):
    """The short scalar fields of the objects around a list of records."""


def _follow_path(parent: Record, path: Path, context: Record) -> Iterator[Record]:
    if not path:
        yield parent
        return
    context = _PageContext(context)
    for key, value in parent.items():
        if type(value) in (int, float, bool) or (
            type(value) is str and len(value) <= MAX_CONTEXT_CHARACTERS
        ):
            context[key] = value
    for item in _get_items(parent.get(path[0])):
        if len(path) > 1:
            yield from _follow_path(item, path[1:], context)
        else:
            yield (
                {**item, PAGE_CONTEXT_KEY: item.get(PAGE_CONTEXT_KEY, context)} if context else item
            )


def _walk_posts(root: Record, schema: PlatformSchema) -> Iterator[Record]:
    """Yield the posts in `root` in document order, each without its replies."""
    text_paths = list(map(parse_path, schema.text_fields))
    reply_paths = list(map(parse_path, schema.reply_fields or ()))
    stack: list[Any] = [root]
    while stack:
        value = stack.pop()
        if type(value) is list:
            stack += reversed(value)
        elif type(value) is not dict:
            continue
        elif not any(type(get_nested_value(value, path)) is str for path in text_paths):
            stack += reversed(value.values())
        else:
            for path in reversed(reply_paths):
                if type(replies := get_nested_value(value, path)) in (dict, list):
                    stack.append(replies)
                    value = _copy_without(value, path)
            yield value


def _copy_without(record: Record, path: Path) -> Record:
    key, *steps = path
    if steps and type(record[key]) is dict:
        return record | {key: _copy_without(record[key], tuple(steps))}
    return {name: value for name, value in record.items() if name != key}


def transpose_table(document: Record) -> list[Record] | None:
    """Return the rows of `document` if it is a table in one of pandas' layouts, or else `None`.

    These are the orients "columns" (the default), "index" and "split", and a list for each column.
    """
    names, rows = document.get("columns"), document.get("data")
    if type(names) is list and type(rows) is list:
        if all(type(row) is list and len(row) == len(names) for row in rows):
            return [dict(zip(map(str, names), row, strict=True)) for row in rows]
        return None
    columns = list(document.values())
    if not columns or not all(type(column) is type(columns[0]) for column in columns):
        return None
    if type(columns[0]) is list:
        if len(set(map(len, columns))) > 1 or any(map(_is_collection, columns)):
            return None
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    if type(columns[0]) is not dict:
        return None
    keys = columns[0].keys()
    has_numbered_rows = all(any(map(str.isdigit, key)) for key in keys)
    has_named_rows = any(map(is_text_name, document)) and not any(map(is_text_name, keys))
    if (
        all(column.keys() == keys for column in columns)
        and (has_numbered_rows or (has_named_rows and len(columns) > 1))
        and not all(map(_is_keyed, columns))
    ):
        return _add_index({key: {name: document[name][key] for name in document} for key in keys})
    return _add_index(document) if _is_keyed(document) else None
