"""Writes that never leave a partial file or directory behind, and keep the target's permissions."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# On Windows, 0o700 sets an owner-only ACL, which a file inherits and keeps after it is renamed.
STAGING_DIRECTORY_MODE = 0o777 if os.name == "nt" else 0o700
# Keeps the staging directory's name under the 255-byte limit of common file systems.
MAX_NAME_PREFIX_LENGTH = 50
WRITE_PERMISSIONS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def check_writable(target: Path) -> None:
    """Check that `write_atomically` may create or replace `target`.

    Raises:
        OSError: `target` is read-only, a device or a pipe, or its directory is not writable.
    """
    target = target.resolve()
    if target.exists():
        if not (target.is_file() or target.is_dir()):
            raise OSError(f"Cannot save to {target}: it is a device or a pipe, not a file.")
        # A rename ignores the target's permissions, and `os.access` always succeeds for root.
        if not (target.stat().st_mode & WRITE_PERMISSIONS and os.access(target, os.W_OK)):
            raise PermissionError(f"Cannot replace {target}: it is read-only.")
    directory = next(parent for parent in target.parents if parent.exists())
    if not (directory.is_dir() and os.access(directory, os.W_OK)):
        raise PermissionError(f"Cannot save to {target}: {directory} is not a writable directory.")


@contextmanager
def write_atomically(target: Path, *, preserve_owner: bool = False) -> Iterator[Path]:
    """Create a file or directory under a temporary name, and rename it to `target` on success.

    An existing target's mode and extended attributes are kept, and so are its owner and group if
    the process may set them.

    Args:
        target: The final path. Missing parent directories are created.
        preserve_owner: If the owner or group cannot be set, copy the finished content into the
            existing file instead of renaming. That is not atomic, so it is unsuitable for a file
            that another process may have memory-mapped.

    Yields:
        The temporary path, which does not exist yet.

    Raises:
        OSError: `check_writable` rejects `target`, or a write fails.
    """
    import shutil

    check_writable(target := target.resolve())
    target.parent.mkdir(parents=True, exist_ok=True)
    staging_name = f".{target.name[:MAX_NAME_PREFIX_LENGTH]}.{os.urandom(6).hex()}"
    staging_directory = target.with_name(staging_name)
    staging_directory.mkdir(STAGING_DIRECTORY_MODE)
    new_path, backup_path = staging_directory / "new", staging_directory / "old"
    try:
        yield new_path
        files = list(new_path.iterdir()) if new_path.is_dir() else [new_path]
        for file in files:
            with file.open("r+b") as opened_file:
                os.fsync(opened_file.fileno())
        if target.exists():
            has_same_owner = _copy_ownership(target, {new_path, *files})
            shutil.copystat(target, new_path)
            os.utime(new_path)
            if preserve_owner and not has_same_owner and target.is_file():
                _overwrite_content(new_path, target)
                return
        # No portable call exchanges two directories, so the old one is moved away first.
        if new_path.is_dir() and target.is_dir():
            target.rename(backup_path)
        new_path.replace(target)
    finally:
        if backup_path.exists() and not target.exists():
            backup_path.rename(target)
        shutil.rmtree(staging_directory)


def _copy_ownership(source: Path, paths: set[Path]) -> bool:
    """Give `paths` the owner and group of `source` if permitted, and return whether it was."""
    status = source.stat()
    if hasattr(os, "chown"):
        for path in paths:
            # A user may set any of their own groups, but only root may set the owner.
            with suppress(OSError):
                os.chown(path, -1, status.st_gid)
                os.chown(path, status.st_uid, -1)
    owners = {(path.stat().st_uid, path.stat().st_gid) for path in paths}
    return owners == {(status.st_uid, status.st_gid)}


def _overwrite_content(source: Path, target: Path) -> None:
    import shutil

    try:
        shutil.copyfile(source, target)
    except BaseException:
        # A complete file with another owner is better than a truncated one.
        source.replace(target)
        raise
