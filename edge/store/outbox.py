"""A unit's records that no hub has yet acknowledged."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, func, select, true, tuple_, update

from edge.store.database import Database
from edge.store.schema import outbox, records, traces

_BLOCK = 256  # records


class Entry(NamedTuple):
    id: str
    revision: int


class Stored(NamedTuple):
    id: str
    revision: int
    checksum: int | None = None


class Block(NamedTuple):
    number: int
    checksum: int
    traces: int
    last_sequence: int


class Outbox:
    def __init__(self, db: Database) -> None:
        self._db = db

    def __len__(self) -> int:
        return int(self._db.value(select(func.count()).select_from(outbox)))

    def oldest(self, count: int, *, sent: bool) -> list[Entry]:
        """Entries that a broker has, or has not, taken at least once."""
        query = select(outbox.c.id, outbox.c.revision).where(outbox.c.sent == sent)
        return [Entry(*row) for row in self._db.rows(query.order_by(outbox.c.seq).limit(count))]

    def settle(self, sent: Sequence[Entry], stored: Sequence[Stored]) -> list[str]:
        """Note what the broker took, and drop what the hub holds. Returns the ids dropped."""
        dropped = []
        with self._db.write():
            entry = tuple_(outbox.c.id, outbox.c.revision)
            self._db.run(update(outbox).where(entry.in_(sent)).values(sent=True))
            for id, revision, checksum in stored:
                held = [outbox.c.id == id, outbox.c.revision <= revision]
                if checksum is not None:  # release 0.1.0 gives none
                    same = select(records.c.id).where(
                        records.c.id == id, records.c.checksum == checksum
                    )
                    held.append(outbox.c.id.in_(same))
                if self._db.run(delete(outbox).where(*held)):
                    dropped.append(id)
        return dropped

    def meet(self, hub: str) -> bool:
        """Queue everything again if this hub is new to us, as a restored one is."""
        if self._db.get(f"hub:{hub}"):
            return False
        with self._db.write():
            self._queue_again(true())
            self._db.put(f"hub:{hub}", "met")
        return True

    def send_again(self, block: int) -> None:
        self._queue_again(records.c.sequence // _BLOCK == block)

    def blocks(self, unit: str | None = None) -> list[Block]:
        """A summary of the records, by which a unit can tell what a hub lacks."""
        block = (records.c.sequence // _BLOCK).label("block")
        same = (traces.c.id == records.c.id) & (traces.c.unit == records.c.unit)
        query = select(
            block,
            func.sum(records.c.checksum),
            func.count(traces.c.id),
            func.max(records.c.sequence),
        ).outerjoin_from(records, traces, same)
        query = query.where(records.c.unit == unit) if unit else query
        return [Block(*map(int, row)) for row in self._db.rows(query.group_by(block))]

    def _queue_again(self, chosen: ColumnElement[bool]) -> None:
        # Marked as sent, so that they go only as fast as the hub answers.
        again = select(records.c.seq, records.c.id, records.c.revision, true())
        again = again.where(chosen, records.c.id.not_in(select(outbox.c.id)))
        self._db.run(outbox.insert().from_select(list(outbox.c), again))

    def prune(self, count: int, keep: Collection[str] = ()) -> int:
        """Delete the oldest traces that a hub holds and the library does not need."""
        spare = (
            select(records.c.id)
            .join_from(records, traces, traces.c.id == records.c.id)
            .where(records.c.taught.is_(None), records.c.id.not_in(select(outbox.c.id)))
            .where(records.c.id.not_in(keep))
            .order_by(records.c.seq)
            .limit(count)
        )
        return self._db.run(delete(traces).where(traces.c.id.in_(spare)))
