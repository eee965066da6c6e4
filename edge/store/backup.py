"""A backup is one SQLite file, whichever database it came from."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, select

from edge.errors import EnoseError
from edge.records import new_id
from edge.store import Store, schema

_ROWS = 200


def back_up(store: Store, path: Path) -> None:
    """A consistent copy, while the service or hub keeps running."""
    if path.exists():
        raise EnoseError(f"{path} exists: choose another name")
    partial = path.with_name(f"{path.name}.{new_id()[:6]}.partial")
    try:
        with (
            closing(Store(partial)) as copy,
            store.db.snapshot() as source,
            copy.db.write() as target,
        ):
            for table in schema.metadata.sorted_tables:
                target.execute(table.delete())
                for rows in _batches(source, table):
                    target.execute(table.insert(), rows)
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.rename(path)
    finally:
        partial.unlink(missing_ok=True)


def restore(store: Store, path: Path) -> None:
    """Add a backup's records to a hub. Nothing that it already holds is lost."""
    with path.open("rb") as file:
        if file.read(6) != b"SQLite":
            raise EnoseError(f"{path} is not a file that `enose backup` wrote")
    db = store.db
    with closing(Store(path)) as backup, backup.db.snapshot() as source, db.write() as target:
        for table in (
            schema.records,
            schema.documents,
            schema.traces,
            schema.units,
            schema.commands,
        ):
            newer = "revision" in table.c
            insert = (
                db.upsert(table, "id", "unit", only_newer=True) if newer else db.insert_new(table)
            )
            for rows in _batches(source, table):
                target.execute(
                    insert, [{k: v for k, v in row.items() if k != "seq"} for row in rows]
                )
        # Under a new identity, so that every unit offers all that it still holds.
        target.execute(db.upsert(schema.meta, "key"), {"key": "identity", "value": new_id()})


def _batches(connection: Connection, table: Table) -> Iterator[list[dict[str, Any]]]:
    query = select(table).order_by(*table.primary_key).execution_options(yield_per=_ROWS)
    for rows in connection.execute(query).mappings().partitions():
        yield [dict(row) for row in rows]
