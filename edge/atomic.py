"""Write a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.errors import EnoseError

_SQLITE = b"SQLite format 3\0"
_NEVER = ("enose.db", "hub.db", ".db-wal", ".db-shm", "enose.toml", "hardware.lock")


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yields where to write. That takes the place of `path` only once it is complete."""
    if path.exists() and not path.is_file():  # such as a pipe, which has nothing to lose
        yield path
        return
    _check_replaceable(path := path.resolve())  # a link stays a link
    partial = path.with_name(f".{secrets.token_hex(4)}.partial{path.suffix}")
    try:
        yield partial
        if durable:
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise EnoseError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        partial.unlink(missing_ok=True)


def _check_replaceable(path: Path) -> None:
    """An export may replace an earlier one, but never a store, a backup or the settings."""
    if is_database(path) or (path.name.endswith(_NEVER) and path.exists()):
        raise EnoseError(f"{path} is a database or holds settings: choose another name")


def is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE
