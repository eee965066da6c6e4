"""A backup is one SQLite file, whichever database it came from."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Table, select

from edge.atomic import is_database, replacing
from edge.errors import EnoseError
from edge.records import JournalEntry, Lot, Result, new_id
from edge.store import Store, index, schema
from edge.store.intake import Part
from edge.store.salvage import salvage

_ROWS = 200


def back_up(store: Store, path: Path) -> None:
    """A consistent copy, while the service or hub keeps running."""
    with (
        _new_file(path) as partial,
        closing(Store(partial)) as copy,
        store.db.snapshot() as source,
        copy.db.write() as target,
    ):
        for table in schema.metadata.sorted_tables:
            if table is not schema.features:  # only a cache
                target.execute(table.delete())
                query = (
                    select(table).order_by(*table.primary_key).execution_options(yield_per=_ROWS)
                )
                for rows in source.execute(query).mappings().partitions():
                    target.execute(table.insert(), [dict(row) for row in rows])


def back_up_damaged(damaged: Path, path: Path) -> str:
    """All that can still be read. Returns what could not."""
    with _new_file(path) as partial:
        return salvage(damaged, partial)


def _new_file(path: Path) -> AbstractContextManager[Path]:
    if path.exists():
        raise EnoseError(f"{path} exists: choose another name")
    return replacing(path)


def restore(store: Store, path: Path) -> None:
    """Add a backup's records to a hub. Nothing that it already holds is lost."""
    not_ours = EnoseError(f"{path} is not a file that `enose backup` wrote")
    if not is_database(path):
        raise not_ours
    # Unless a log lies beside it, nothing need be written, not even a lock.
    mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as backup:
            backup.row_factory = sqlite3.Row
            facts = {row["key"]: row["value"] for rows in _batches(backup, "meta") for row in rows}
            if "oldest_reader" not in facts:
                raise not_ours
            if int(facts["oldest_reader"]) > schema.FORMAT:
                raise EnoseError(f"{path} was written by a newer enose: upgrade to restore it")
            with store.db.write():
                _add(store, backup, facts)
    except (sqlite3.Error, msgspec.DecodeError, IndexError) as error:
        raise EnoseError(f"{path} is not a sound backup: {error}") from error


def _add(store: Store, backup: sqlite3.Connection, facts: dict[str, str]) -> None:
    db, names = store.db, _Names(store, backup, facts)
    for rows in _batches(backup, "documents"):
        results = [(msgspec.json.decode(row["body"], type=Result), row) for row in rows]
        store.intake.take_results(
            [(replace(r, unit=names[row["unit"]]), row["body"]) for r, row in results]
        )
    for rows in _batches(backup, "traces"):
        store.intake.take_parts(
            [
                Part(names[r["unit"]], r["id"], r["sha256"], len(r["data"]), 0, r["data"])
                for r in rows
            ]
        )
    for row in (row for rows in _batches(backup, "notices") for row in rows):
        kind: Any = Lot if row["kind"] == "lot" else JournalEntry
        item = msgspec.json.decode(row["body"], type=kind)
        store.intake.take_notice(names[row["unit"]], item, row["body"])
    for table in (schema.units, schema.commands):
        for rows in _batches(backup, table.name):
            columns = (set(table.c.keys()) & set(rows[0].keys())) - {"seq"}
            copies = [{c: row[c] for c in columns} | {"unit": names[row["unit"]]} for row in rows]
            db.run(db.insert_new(table), copies)
    _copy_whole(store, backup, schema.certificates)
    if "unit" not in facts:  # a hub's own accounts, releases and lot sizes
        if not db.rows(select(schema.accounts)):  # or one that was removed since would return
            _copy_whole(store, backup, schema.accounts)
        for row in (row for rows in _batches(backup, "lots") for row in rows if row["body"]):
            if not ((held := store.lots.get(row["lot"])) and held.history):
                store.lots.save(row["lot"], msgspec.json.decode(row["body"], type=Lot))
                index.mark_stale(db, {row["lot"]})
    db.put("identity", new_id())  # so that every unit offers all that it still holds


def _copy_whole(store: Store, backup: sqlite3.Connection, table: Table) -> None:
    for rows in _batches(backup, table.name):
        store.db.run(store.db.insert_new(table), [dict(row) for row in rows])


class _Names:
    """What this hub calls each unit of the backup."""

    def __init__(self, store: Store, backup: sqlite3.Connection, facts: dict[str, str]) -> None:
        senders = {
            r["unit"]: (r["name"], r["unit_id"])
            for rows in _batches(backup, "identities")
            for r in rows
        }
        known = store.fleet.known_as(set(senders.values()))
        self._known = {unit: known[sender] for unit, sender in senders.items()}
        self._own = None
        if "unit" in facts:  # a unit's own backup, where every record is that unit's
            (self._own,) = store.fleet.known_as({(facts["unit"], facts["identity"])}).values()

    def __getitem__(self, unit: str) -> str:
        return str(self._own or self._known.get(unit, unit))


def _batches(backup: sqlite3.Connection, table: str) -> Iterator[list[sqlite3.Row]]:
    """Nothing from a table that the backup's format lacks."""
    if backup.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone():
        cursor = backup.execute(f"SELECT * FROM {table} ORDER BY rowid")
        while rows := cursor.fetchmany(_ROWS):
            yield rows
