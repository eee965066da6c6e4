"""What is known of each unit, and what a hub takes in from them."""

import hashlib
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import delete, func, insert, select

from edge.records import Result, Status
from edge.store.database import Database
from edge.store.records import put_results
from edge.store.schema import documents, parts, rejects, traces, units

_REJECTS_KEPT, _REJECT_BYTES = 1000, 4096
_PARTS_KEPT_S = 86_400


class Part(NamedTuple):
    """Bytes `start` onwards of a packed trace of `size` bytes."""

    unit: str
    id: str
    sha256: str
    size: int
    start: int
    data: bytes


class Fleet:
    def __init__(self, db: Database) -> None:
        self._db = db

    def report(self, statuses: Mapping[str, Status]) -> None:
        rows = [
            {"unit": unit, "status": msgspec.json.encode(status).decode(), "seen": time.time()}
            for unit, status in sorted(statuses.items())
        ]
        with self._db.write() as connection:
            connection.execute(self._db.upsert(units, "unit"), rows)

    def statuses(self, unit: str | None = None) -> dict[str, Status]:
        query = select(units).where(units.c.unit == unit) if unit else select(units)
        rows = self._db.rows(query.order_by(units.c.unit))
        return {row.unit: msgspec.json.decode(row.status, type=Status) for row in rows}

    def take(self, results: Sequence[tuple[Result, str]], pieces: Sequence[Part]) -> list[Part]:
        """Store these durably. Returns one part of each trace that fails its checksum."""
        # Sorted, so that collectors lock rows in the same order.
        ordered = sorted(results, key=lambda pair: (pair[0].id, pair[0].unit, pair[0].revision))
        latest = {(result.id, result.unit): (result, body) for result, body in ordered}
        whole = sorted(part for part in pieces if len(part.data) == part.size)
        partial = sorted(part for part in pieces if len(part.data) < part.size)
        damaged = [part for part in whole if not _intact(part)]
        with self._db.write() as connection:
            if latest:
                put_results(self._db, connection, list(latest.values()))
            if sound := [part._asdict() for part in whole if part not in damaged]:
                connection.execute(self._db.insert_new(traces), sound)
            if partial:
                rows = [
                    {**p._asdict(), "length": len(p.data), "seen": time.time()} for p in partial
                ]
                connection.execute(self._db.insert_new(parts), rows)
        # Only after the commit: two collectors would each miss the other's uncommitted part.
        return damaged + self._assemble({part[:3]: part for part in partial}.values())

    def complete(self, ids: Collection[str]) -> list[Any]:
        """Unit, id and revision of those results whose traces are stored too."""
        same = (traces.c.id == documents.c.id) & (traces.c.unit == documents.c.unit)
        query = select(documents.c.unit, documents.c.id, documents.c.revision)
        return self._db.rows(
            query.join_from(documents, traces, same).where(documents.c.id.in_(ids))
        )

    def set_aside(self, refused: Sequence[tuple[str, str, bytes]]) -> None:
        """Keep the topic, the reason and the start of each message that could not be used."""
        rows = [
            {"topic": ascii(topic)[1:-1][:300], "reason": ascii(reason)[1:-1][:300]}
            | {"payload": payload[:_REJECT_BYTES]}
            for topic, reason, payload in refused
        ]
        with self._db.write() as connection:
            connection.execute(insert(rejects), rows)
            newest = select(func.max(rejects.c.seq)).scalar_subquery()
            connection.execute(delete(rejects).where(rejects.c.seq <= newest - _REJECTS_KEPT))

    def rejects(self, count: int) -> list[Any]:
        return self._db.rows(select(rejects).order_by(rejects.c.seq.desc()).limit(count))

    def _assemble(self, candidates: Collection[Part]) -> list[Part]:
        if not candidates:
            return []
        held: dict[tuple[str, ...], list[Any]] = {}
        query = select(parts).where(parts.c.id.in_([part.id for part in candidates]))
        for row in self._db.rows(query.order_by(parts.c.start)):
            held.setdefault((row.unit, row.id, row.sha256), []).append(row)
        joined = [part._replace(data=_join(held.get(part[:3], []))) for part in candidates]
        joined = [part for part in joined if len(part.data) >= part.size]
        if joined:
            with self._db.write() as connection:
                for part in joined:
                    if _intact(part):
                        connection.execute(self._db.insert_new(traces), part._asdict())
                    used = (parts.c.id == part.id) & (parts.c.unit == part.unit)
                    connection.execute(delete(parts).where(used))
                # Leftovers were never acknowledged, so their units will send them again.
                connection.execute(delete(parts).where(parts.c.seen < time.time() - _PARTS_KEPT_S))
        return [part for part in joined if not _intact(part)]


def _join(rows: Sequence[Any]) -> bytes:
    """The unbroken run of bytes from the start. Parts of different attempts may overlap."""
    data = bytearray()
    for row in rows:
        if row.start <= len(data):
            data += row.data[len(data) - row.start :]
    return bytes(data)


def _intact(part: Part) -> bool:
    return hashlib.sha256(part.data).hexdigest() == part.sha256
