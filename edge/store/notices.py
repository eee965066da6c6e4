"""Lots and journal entries: queued on a unit until a hub holds them, and kept on the hub."""

import zlib
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import msgspec
from sqlalchemy import func, select, tuple_, update

from edge.records import Change, JournalEntry, Lot, new_id
from edge.store import index
from edge.store.database import Database
from edge.store.schema import notices

State = Literal["new", "sent", "stored"]
_LARGEST = 48_000  # bytes, so that a lot fits one message


class Notice(NamedTuple):
    kind: Literal["lot", "change"]
    key: str
    body: str

    @property
    def checksum(self) -> int:
        return zlib.crc32(self.body.encode()) >> 1


def notice_of(item: Lot | JournalEntry, body: str | None = None) -> Notice:
    body = body or index.encode(item)
    if isinstance(item, JournalEntry):
        return Notice("change", item.id, body)
    if len(body.encode()) > _LARGEST:
        brief = msgspec.structs.replace(item, results=(), samples=(), excluded=item.excluded[-20:])
        body = index.encode(brief)
    return Notice("lot", item.lot.casefold(), body)


class Notices:
    def __init__(self, db: Database) -> None:
        self._db = db

    def put(self, notice: Notice, unit: str = "", state: State = "new") -> None:
        """A unit's own have no `unit`."""
        row = notice._asdict() | {"unit": unit, "checksum": notice.checksum, "state": state}
        self._db.run(self._db.upsert(notices, "kind", "key", "unit"), row)

    def waiting(self, state: State, count: int) -> list[Notice]:
        query = select(notices.c.kind, notices.c.key, notices.c.body).where(
            notices.c.state == state
        )
        return [Notice(*row) for row in self._db.rows(query.order_by(notices.c.seq).limit(count))]

    def advance(self, marks: Sequence[tuple[str, int]], state: State) -> None:
        """Each mark is a key and a checksum, so a notice that has changed since stays queued."""
        if marks:
            same = tuple_(notices.c.key, notices.c.checksum).in_(marks), notices.c.state != "stored"
            self._db.run(update(notices).where(*same).values(state=state))

    def send_again(self) -> None:
        self._db.run(update(notices).where(notices.c.state == "stored").values(state="sent"))

    def total(self, unit: str = "") -> int:
        query = select(func.sum(notices.c.checksum)).where(notices.c.unit == unit)
        return int(self._db.value(query) or 0)

    def lots_from_units(self, key: str) -> dict[str, Lot]:
        query = select(notices).where(notices.c.kind == "lot", notices.c.key == key)
        rows = self._db.rows(query.where(notices.c.unit != "").order_by(notices.c.unit))
        return {row.unit: msgspec.json.decode(row.body, type=Lot) for row in rows}

    def note(self, change: Change) -> None:
        """In this unit's journal."""
        entry = JournalEntry(
            id=new_id(),
            unit_id=self._db.identity,
            time=change.time,
            who=change.who,
            what=change.what,
            why=change.why,
        )
        self.put(notice_of(entry))

    def journal(self, unit: str | None = None) -> list[tuple[str, JournalEntry]]:
        query: Any = select(notices).where(notices.c.kind == "change").order_by(notices.c.seq)
        rows = self._db.rows(query.where(notices.c.unit == unit) if unit else query)
        return [(row.unit, msgspec.json.decode(row.body, type=JournalEntry)) for row in rows]
