"""The library is the records that have been taught a label. `unit` picks one of a hub's."""

from typing import Any

import msgspec
from sqlalchemy import Select, func, select

from edge.records import Change, Result, Setup
from edge.store.database import Database
from edge.store.schema import CURATED, documents, features, records


class Members:
    def __init__(self, db: Database) -> None:
        self._db = db

    def stamp(self, unit: str | None = None) -> tuple[int, int]:
        """Changes whenever the library does."""
        query = select(func.count(records.c.taught), func.sum(records.c.revision))
        query = query.where(CURATED)
        size, revisions = self._db.rows(query.where(records.c.unit == unit) if unit else query)[0]
        return size, revisions or 0

    def sensor_changes(self) -> list[tuple[list[int], Change]]:
        """Each choice of sensors to leave out, the current one last."""
        stored = self._db.get("sensors") or "[]"
        return msgspec.json.decode(stored, type=list[tuple[list[int], Change]])

    def without(self) -> tuple[int, ...]:
        """The sensors that are left out today, from 1."""
        return next((tuple(numbers) for numbers, _ in reversed(self.sensor_changes())), ())

    def members(self, unit: str | None = None) -> list[Any]:
        """Rows of id, unit, taught and specimen, in the order recorded."""
        query = select(records.c.id, records.c.unit, records.c.taught, records.c.specimen)
        return self._db.rows(_taught(query, unit).order_by(records.c.seq))

    def vectors(self, kind: str, unit: str | None = None) -> dict[tuple[str, str], bytes]:
        """The cached features of this kind, by id and unit."""
        query = select(features.c.id, features.c.unit, features.c.vector).where(
            features.c.kind == kind
        )
        rows = self._db.rows(query.where(features.c.unit == unit) if unit else query)
        return {(id, owner): vector for id, owner, vector in rows}

    def remember(self, kind: str, vectors: dict[tuple[str, str], bytes]) -> None:
        rows = [{"kind": kind, "id": i, "unit": u, "vector": v} for (i, u), v in vectors.items()]
        if rows:
            with self._db.write() as connection:
                connection.execute(self._db.insert_new(features), rows)

    def setups(self, unit: str | None = None) -> list[Setup]:
        """How the first member of each protocol was recorded. The rest had to match."""
        firsts = _taught(select(func.min(records.c.seq)), unit).group_by(records.c.protocol)
        same = (documents.c.id == records.c.id) & (documents.c.unit == records.c.unit)
        query = select(documents.c.body).join_from(records, documents, same)
        rows = self._db.rows(query.where(records.c.seq.in_(firsts)).order_by(records.c.seq))
        results = [msgspec.json.decode(row.body, type=Result) for row in rows]
        return [result.setup for result in results if result.setup]

    def counts(self, unit: str | None = None) -> dict[str, tuple[int, int]]:
        """Samples and specimens, by label."""
        specimen = func.coalesce(records.c.specimen, records.c.id)
        query = select(records.c.taught, func.count(), func.count(specimen.distinct()))
        rows = self._db.rows(_taught(query, unit).group_by(records.c.taught))
        return {label: (samples, specimens) for label, samples, specimens in sorted(rows)}


def _taught(query: Select[*tuple[Any, ...]], unit: str | None) -> Select[*tuple[Any, ...]]:
    query = query.where(records.c.taught.is_not(None))
    return query.where(records.c.unit == unit) if unit else query
