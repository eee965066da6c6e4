"""Read what can still be read of a SQLite store that may be damaged."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import msgspec

from edge.records import Drift, Forgotten, LibrarySettings, Lot, Result, RunDetails, Status
from edge.store.pages import loose_rows

# Each table's columns that hold JSON, with its type.
JSON: dict[str, dict[str, type]] = {
    "documents": {"body": Result},
    "running": {"body": Result},
    "worklist": {"body": RunDetails},
    "libraries": {"settings": LibrarySettings, "drift": Drift, "forgotten": Forgotten},
    "lots": {"body": Lot},
    "notices": {"body": dict},
    "units": {"status": Status},
    "commands": {"body": dict, "reply": dict},
}


def examine(path: Path) -> str | None:
    """The first sign of damage. It reads every page, record and trace."""
    with closing(Wreck(path)) as wreck:
        try:
            if (verdict := wreck.db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                return str(verdict).splitlines()[-1]
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            return str(error)
        for table in (*JSON, "traces"):
            for _ in wreck.rows(table):
                pass
        return next(iter(wreck.damage.values()), None)


class Wreck:
    def __init__(self, path: Path) -> None:
        self._path, self.db = path, sqlite3.connect(path, timeout=30)
        self.db.row_factory = sqlite3.Row
        self.damage: dict[str, str] = {}  # by table
        with suppress(sqlite3.DatabaseError):
            self.db.execute("PRAGMA wal_checkpoint")  # loose rows are sought in the main file

    def close(self) -> None:
        self.db.close()

    def rows(self, table: str) -> Iterator[dict[str, Any]]:
        """The sound ones, as far as the table's tree leads."""
        try:
            for found in self.db.execute(f"SELECT * FROM {table}"):
                if is_sound(table, row := dict(found)):
                    yield row
                else:
                    what = "the trace" if table == "traces" else "the record"
                    self.damage[table] = f"{what} of {str(row.get('id', table))[:8]} is damaged"
        except sqlite3.DatabaseError as error:
            if "no such table" not in str(error):  # an earlier format has fewer
                self.damage[table] = f"{table}: {error}"

    def rows_and_loose(self, table: str, columns: list[str]) -> Iterator[dict[str, Any]]:
        """If the table is damaged, also all that looks like a row of it. So some come twice."""
        yield from self.rows(table)
        if table in self.damage:
            for values in loose_rows(self._path):
                row = dict(zip(columns, values, strict=False))
                if len(values) == len(columns) and is_sound(table, row):
                    yield row


def is_sound(table: str, row: dict[str, Any]) -> bool:
    if table == "traces":
        return (
            isinstance(row["data"], bytes)
            and hashlib.sha256(row["data"]).hexdigest() == row["sha256"]
        )
    try:
        for column, kind in JSON.get(table, {}).items():
            if row.get(column) is not None:
                msgspec.json.decode(row[column], type=kind)
    except (msgspec.DecodeError, TypeError, UnicodeError):
        return False
    return True
