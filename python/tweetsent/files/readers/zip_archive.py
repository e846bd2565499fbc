"""Selects the members of a zip archive that hold the posts."""

from pathlib import PurePosixPath
from zipfile import ZipFile

from tweetsent.files.diagnostics import ReadDiagnostics
from tweetsent.files.formats import get_format_from_name
from tweetsent.files.readers.x_archive import POSTS_FILE_NAME
from tweetsent.utils.formatting import format_names

WORKBOOK_MEMBERS = frozenset(["[Content_Types].xml", "xl/workbook.xml", "mimetype"])
MASTODON_POSTS_FILE_NAME = "outbox.json"


def is_workbook(archive: ZipFile) -> bool:
    """Return whether `archive` is an Office Open XML or OpenDocument file."""
    return not WORKBOOK_MEMBERS.isdisjoint(archive.namelist())


def select_members(archive: ZipFile, diagnostics: ReadDiagnostics) -> list[str]:
    """Return the names of the members that, concatenated, are the input.

    They are the parts of an X archive's posts, a Mastodon archive's outbox, or the only data file.

    Raises:
        InputError: The archive has no data file or several, or is encrypted.
    """
    # macOS adds a hidden file for each member.
    paths = {
        path: name
        for name in archive.namelist()
        if not name.endswith("/") and not (path := PurePosixPath(name)).name.startswith(".")
    }
    part_numbers = {
        path: int(match[1] or 0)
        for path in paths
        if (match := POSTS_FILE_NAME.fullmatch(path.name))
    }
    selected = sorted(part_numbers, key=part_numbers.__getitem__)
    if len({path.parent for path in selected}) != 1:
        data_paths = [
            path
            for path in paths
            if get_format_from_name(path.name) and path.stem.lower() not in ("readme", "license")
        ]
        outboxes = [path for path in paths if path.name == MASTODON_POSTS_FILE_NAME]
        selected = outboxes or data_paths or list(paths)
        if len(selected) != 1:
            diagnostics.raise_input_error(
                "cannot tell which file of the zip archive holds the posts. Extract that file. "
                f"The files: {format_names(map(str, selected)) or 'none'}."
            )
    names = [paths[path] for path in selected]
    if any(archive.getinfo(name).flag_bits & 1 for name in names):
        diagnostics.raise_input_error("the zip archive is encrypted. Extract it first.")
    diagnostics.inferred_settings.append(f"read {format_names(names)}")
    return names
