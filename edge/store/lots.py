"""Lots' decisions. One goes stale with any change to its runs, until it is decided again."""

from collections.abc import Collection
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Select, func, select

from edge.records import Filter, Limits, Lot
from edge.store.database import Database
from edge.store.index import encode
from edge.store.records import lots_of
from edge.store.schema import lots, records

_decode = msgspec.json.Decoder(Lot).decode


class Lots:
    def __init__(self, db: Database) -> None:
        self._db = db

    def stale(self, most: int | None = None) -> list[str]:
        return [key for (key,) in self._db.rows(select(lots.c.lot).where(lots.c.stale).limit(most))]

    def get(self, key: str) -> Lot | None:
        body = self._db.value(select(lots.c.body).where(lots.c.lot == key))
        return _decode(body) if body else None

    def limits(self, name: str) -> Limits | None:
        lot = self.get(name.casefold())
        return lot.limits if lot else None

    def named(self, keys: Collection[str]) -> dict[str, Lot]:
        query = select(lots.c.lot, lots.c.body).where(lots.c.body.is_not(None))
        rows = self._db.rows(query.where(lots.c.lot.in_(keys)) if len(keys) < 1000 else query)
        return {key: _decode(body) for key, body in rows}

    def save(self, key: str, lot: Lot | None) -> None:
        latest = select(func.max(records.c.place)).where(records.c.lot == key)
        row = {"lot": key, "stale": False, "place": self._db.value(latest) or 0}
        row |= {"outcome": lot and lot.outcome, "body": lot and encode(lot)}
        self._db.run(self._db.upsert(lots, "lot"), row)

    def matching(self, chosen: Filter, *, last: int | None = None, skip: int = 0) -> list[Lot]:
        """The oldest first."""
        query = _only(select(lots.c.body), chosen)
        query = query.order_by(lots.c.place.desc(), lots.c.lot.desc()).limit(last).offset(skip)
        return [_decode(body) for (body,) in reversed(self._db.rows(query))]

    def count(self, chosen: Filter) -> int:
        return int(self._db.value(_only(select(func.count()).select_from(lots), chosen)))


def _only(query: Select[*tuple[Any, ...]], chosen: Filter) -> Select[*tuple[Any, ...]]:
    """The outcome is the lot's own, and the rest is true of any run."""
    query = query.where(lots.c.body.is_not(None))
    if chosen.outcome:
        query = query.where(lots.c.outcome == chosen.outcome.casefold().replace("\0", " "))
    if chosen.lot:
        query = query.where(
            lots.c.lot == " ".join(chosen.lot.casefold().replace("\0", " ").split())
        )
    if (of_runs := replace(chosen, outcome=None, lot=None)) != Filter():
        query = query.where(lots.c.lot.in_(lots_of(of_runs)))
    return query
