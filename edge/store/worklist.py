"""The runs that wait for a press of the button."""

from collections.abc import Sequence

import msgspec
from sqlalchemy import delete, func, insert, select

from edge.records import RunDetails
from edge.store.database import Database
from edge.store.index import encode
from edge.store.schema import worklist


class Worklist:
    """An entry leaves the list when a valid result that carries its id is stored."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def __len__(self) -> int:
        return int(self._db.value(select(func.count()).select_from(worklist)))

    def entries(self, count: int | None = None) -> list[RunDetails]:
        rows = self._db.rows(select(worklist.c.body).order_by(worklist.c.seq).limit(count))
        return [msgspec.json.decode(row.body, type=RunDetails) for row in rows]

    def extend(self, entries: Sequence[RunDetails]) -> None:
        self._db.run(insert(worklist), [{"id": e.id, "body": encode(e)} for e in entries])

    def replace(self, entries: Sequence[RunDetails]) -> None:
        with self._db.write():
            self._db.run(delete(worklist))
            self.extend(entries)
