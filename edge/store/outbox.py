"""A unit's records that no hub has yet acknowledged."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import delete, func, select, true, tuple_, update

from edge.store.database import Database
from edge.store.schema import meta, outbox, records, traces


class Entry(NamedTuple):
    id: str
    revision: int


class Outbox:
    def __init__(self, db: Database) -> None:
        self._db = db

    def __len__(self) -> int:
        return int(self._db.value(select(func.count()).select_from(outbox)))

    def oldest(self, count: int, *, sent: bool) -> list[Entry]:
        """Entries that a broker has, or has not, taken at least once."""
        query = select(outbox.c.id, outbox.c.revision).where(outbox.c.sent == sent)
        return [Entry(*row) for row in self._db.rows(query.order_by(outbox.c.seq).limit(count))]

    def settle(self, sent: Sequence[Entry], stored: Sequence[Entry]) -> None:
        """Note what the broker took, and drop what the hub has stored."""
        entry = tuple_(outbox.c.id, outbox.c.revision)
        with self._db.write() as connection:
            connection.execute(update(outbox).where(entry.in_(sent)).values(sent=True))
            for id, revision in stored:
                held = (outbox.c.id == id) & (outbox.c.revision <= revision)
                connection.execute(delete(outbox).where(held))

    def meet(self, hub: str) -> bool:
        """Queue everything again if this hub is new to us, as a restored one is."""
        if self._db.get(f"hub:{hub}"):
            return False
        # Marked as sent, so that they go only as fast as the hub answers.
        everything = select(records.c.seq, records.c.id, records.c.revision, true())
        everything = everything.where(records.c.id.not_in(select(outbox.c.id)))
        with self._db.write() as connection:
            connection.execute(outbox.insert().from_select(list(outbox.c), everything))
            connection.execute(self._db.insert_new(meta), {"key": f"hub:{hub}", "value": "met"})
        return True

    def prune(self, count: int) -> int:
        """Delete the oldest traces that a hub holds and the library does not need."""
        spare = (
            select(records.c.id)
            .join_from(records, traces, traces.c.id == records.c.id)
            .where(records.c.taught.is_(None), records.c.id.not_in(select(outbox.c.id)))
            .order_by(records.c.seq)
            .limit(count)
        )
        with self._db.write() as connection:
            return connection.execute(delete(traces).where(traces.c.id.in_(spare))).rowcount
