"""A library's samples, and their cached features."""

import zlib
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Select, func, select

from edge.records import Extent, Result, Setup
from edge.store.database import Database
from edge.store.index import bodies, decode
from edge.store.schema import TAUGHT, features, records


class Members:
    def __init__(self, db: Database, library: str, unit: str | None = None) -> None:
        """`unit` picks one of a hub's."""
        self._db, self._library, self._unit = db, library.casefold(), unit

    def __len__(self) -> int:
        return self.stamp()[0]

    def stamp(self) -> tuple[int, int]:
        """Changes whenever they do."""
        query = select(func.count(), func.sum(records.c.checksum)).select_from(records)
        size, total = self._db.rows(self._only(query))[0]
        return size, total or 0

    def rows(self) -> list[Any]:
        """What a model needs of each, in the order recorded."""
        query = select(
            records.c.id,
            records.c.unit,
            records.c.taught,
            records.c.specimen,
            records.c.span_s,
            records.c.period,
            records.c.amount,
            records.c.stopped,
        )
        return self._db.rows(self._only(query).order_by(records.c.place, records.c.sequence))

    def extents(self) -> list[Extent]:
        query = self._only(select(records.c.reaction_s, records.c.span_s, records.c.stopped))
        return [Extent(r.reaction_s, r.span_s or 0.0, r.stopped) for r in self._db.rows(query)]

    def results(self) -> list[Result]:
        query = self._only(bodies()).order_by(records.c.place, records.c.sequence)
        return [decode(row) for row in self._db.rows(query)]

    def setups(self) -> list[Setup]:
        """How the first member of each protocol was recorded. The rest had to match."""
        firsts = self._only(select(func.min(records.c.sequence))).group_by(records.c.protocol)
        query = self._only(bodies()).where(
            records.c.sequence.in_([n for (n,) in self._db.rows(firsts)])
        )
        results = map(decode, self._db.rows(query.order_by(records.c.sequence)))
        return [result.setup for result in results if result.setup]

    def counts(self) -> dict[str, tuple[int, int]]:
        """Samples and specimens, by label."""
        specimen = func.coalesce(records.c.specimen, records.c.id)
        query = select(records.c.taught, func.count(), func.count(specimen.distinct()))
        rows = self._db.rows(self._only(query).group_by(records.c.taught))
        return {label: (samples, specimens) for label, samples, specimens in sorted(rows)}

    def amounts(self) -> dict[str, list[float]]:
        """The different ones that each class was taught at, from the least."""
        query = select(records.c.taught, records.c.amount).where(records.c.amount.is_not(None))
        found: dict[str, list[float]] = {}
        for label, amount in sorted(self._db.rows(self._only(query).distinct())):
            found.setdefault(label, []).append(amount)
        return found

    def specimens_by_period(self) -> dict[str, dict[str, int]]:
        """And then by label."""
        specimen, keys = (
            func.coalesce(records.c.specimen, records.c.id),
            (records.c.period, records.c.taught),
        )
        query = self._only(select(*keys, func.count(specimen.distinct()))).group_by(*keys)
        counts: dict[str, dict[str, int]] = {}
        for period, label, count in self._db.rows(query):
            counts.setdefault(period, {})[label] = count
        return counts

    def vectors(self, kind: str, ids: Sequence[str]) -> dict[tuple[str, str], bytes]:
        """The cached features of this kind, by id and unit."""
        query = select(features.c.id, features.c.unit, features.c.vector)
        rows = self._db.rows(query.where(features.c.kind == kind, features.c.id.in_(ids)))
        return {(id, unit): data[4:] for id, unit, data in rows if data == _sealed(data[4:])}

    def remember(self, kind: str, vectors: dict[tuple[str, str], bytes]) -> None:
        rows = [
            {"kind": kind, "id": i, "unit": u, "vector": _sealed(v)}
            for (i, u), v in vectors.items()
        ]
        self._db.run(self._db.upsert(features, "kind", "id", "unit"), rows)

    def _only(self, query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
        query = query.where(TAUGHT, records.c.library == self._library)
        return query.where(records.c.unit == self._unit) if self._unit else query


def _sealed(vector: bytes) -> bytes:
    """SQLite has no checksums, and a damaged vector would give wrong answers in silence."""
    return zlib.crc32(vector).to_bytes(4) + vector
