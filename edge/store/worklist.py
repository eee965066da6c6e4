"""The runs that wait for a press of the button."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace
from sqlalchemy import delete, func, insert, select

from edge.errors import EnoseError
from edge.records import RunDetails, new_id
from edge.store.database import Database
from edge.store.schema import worklist


class Worklist:
    def __init__(self, db: Database) -> None:
        self._db = db

    def __len__(self) -> int:
        return int(self._db.value(select(func.count()).select_from(worklist)))

    def first(self, count: int) -> list[RunDetails]:
        rows = self._db.rows(select(worklist.c.body).order_by(worklist.c.seq).limit(count))
        return [msgspec.json.decode(row.body, type=RunDetails) for row in rows]

    def extend(self, tickets: Sequence[RunDetails]) -> None:
        """A ticket leaves the list when a valid result that carries it is stored."""
        for ticket in tickets:
            if ticket.kind == "training" and not ticket.expected:
                raise EnoseError("a training run needs `expected`, the label to learn")
        tickets = [replace(ticket, id=new_id()) for ticket in tickets]
        rows = [
            {"id": ticket.id, "body": msgspec.json.encode(ticket).decode()} for ticket in tickets
        ]
        if rows:
            with self._db.write() as connection:
                connection.execute(insert(worklist), rows)

    def drop(self, count: int) -> None:
        first = select(worklist.c.seq).order_by(worklist.c.seq).limit(count)
        with self._db.write() as connection:
            connection.execute(delete(worklist).where(worklist.c.seq.in_(first)))
