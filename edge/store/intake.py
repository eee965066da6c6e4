"""What a hub takes in from its units."""

import hashlib
import time
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace
from sqlalchemy import delete, func, insert, or_, select

from edge.records import JournalEntry, Lot, Result, checksum, now, reconciled, upgraded
from edge.store import index
from edge.store.database import Database
from edge.store.notices import Notices, notice_of
from edge.store.outbox import Stored
from edge.store.schema import parts, records, rejects, traces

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


class Intake:
    def __init__(self, db: Database) -> None:
        self._db = db

    def take_results(self, results: Sequence[tuple[Result, str]]) -> list[Result]:
        """Each comes with its JSON. Returns those that hold corrections which their unit lacks."""
        with self._db.write():
            query = index.bodies().where(records.c.id.in_({result.id for result, _ in results}))
            held = {(r.id, r.unit): r for r in map(index.decode, self._db.rows(query))}
            changed, fuller = {}, {}
            for result, body in results:
                key, new = (result.id, result.unit), upgraded(result)
                merged = reconciled(held[key], new) if key in held else new
                if merged != held.get(key):
                    # As it came if possible, with any fields of a later release.
                    changed[key] = merged, body if merged == new else index.encode(merged)
                fuller[key] = checksum(merged) != checksum(new)
                held[key] = merged
            index.put(self._db, list(changed.values()))
        return [held[key] for key in fuller if fuller[key]]

    def take_parts(self, pieces: Sequence[Part]) -> list[Part]:
        """Returns one part of each trace that is not what it says, or not its result's."""
        with self._db.write():
            partial = [part for part in pieces if len(part.data) < part.size]
            rows = [{**p._asdict(), "length": len(p.data), "seen": time.time()} for p in partial]
            self._db.run(self._db.insert_new(parts), rows)
            whole = [part for part in pieces if len(part.data) == part.size]
            whole += self._assemble({part[:3]: part for part in partial}.values())
            query = select(records.c.id, records.c.unit, records.c.trace_sha256)
            rows = self._db.rows(query.where(records.c.id.in_({part.id for part in whole})))
            wanted = {(id, unit): sha256 for id, unit, sha256 in rows}
            sound, refused = {}, []
            for part in whole:
                digest = hashlib.sha256(part.data).hexdigest()
                if digest == part.sha256 == (wanted.get((part.id, part.unit)) or digest):
                    sound[part.id, part.unit] = part._asdict()
                else:
                    refused.append(part)
            self._db.run(self._db.upsert(traces, "id", "unit"), list(sound.values()))
        return refused

    def take_notice(self, unit: str, item: Lot | JournalEntry, body: str) -> tuple[str, int]:
        """Returns the mark by which its unit knows it."""
        notices, notice = Notices(self._db), notice_of(item, body)
        mark = notice.key, notice.checksum
        with self._db.write():
            if isinstance(item, Lot):
                if held := notices.lots_from_units(notice.key).get(unit):
                    if (item.time, item.revision) < (
                        held.time,
                        held.revision,
                    ) and item.revision < held.revision:
                        return mark
                    # A unit that was restored from a backup may have forgotten a release.
                    numbers = {release.number for release in item.releases}
                    if lost := [r for r in held.releases if r.number not in numbers]:
                        notice = notice_of(replace(item, releases=(*lost, *item.releases)))
                index.mark_stale(self._db, {notice.key})
            notices.put(notice, unit, "stored")
        return mark

    def complete(
        self, ids: Collection[str], traceless: Collection[str]
    ) -> list[tuple[str, Stored]]:
        """By unit, those results whose own traces are stored too, or that came without one."""
        same = (traces.c.id == records.c.id) & (traces.c.unit == records.c.unit)
        whole = or_(traces.c.sha256 == records.c.trace_sha256, records.c.id.in_(traceless))
        query = select(records.c.unit, records.c.id, records.c.revision, records.c.checksum)
        rows = self._db.rows(
            query.outerjoin_from(records, traces, same).where(records.c.id.in_(ids), whole)
        )
        return [(unit, Stored(*rest)) for unit, *rest in rows]

    def set_aside(self, refused: Sequence[tuple[str, str, bytes]]) -> None:
        """Keep the topic, the reason and the start of each message that could not be used."""
        rows = [
            {"topic": ascii(topic)[1:-1][:300], "reason": ascii(reason)[1:-1][:300]}
            | {"payload": payload[:_REJECT_BYTES], "time": now()}
            for topic, reason, payload in refused
        ]
        with self._db.write() as connection:
            connection.execute(insert(rejects), rows)
            newest = select(func.max(rejects.c.seq)).scalar_subquery()
            connection.execute(delete(rejects).where(rejects.c.seq <= newest - _REJECTS_KEPT))

    def rejects(self, count: int) -> list[Any]:
        return self._db.rows(select(rejects).order_by(rejects.c.seq.desc()).limit(count))

    def count_rejects(self) -> int:
        return int(self._db.value(select(func.count()).select_from(rejects)))

    def clear_rejects(self, up_to: int) -> int:
        return self._db.run(delete(rejects).where(rejects.c.seq <= up_to))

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
            for part in joined:
                self._db.run(delete(parts).where(parts.c.id == part.id, parts.c.unit == part.unit))
            # Leftovers were never acknowledged, so their units will send them again.
            self._db.run(delete(parts).where(parts.c.seen < time.time() - _PARTS_KEPT_S))
        return joined


def _join(rows: Sequence[Any]) -> bytes:
    """The unbroken run of bytes from the start. Parts of different attempts may overlap."""
    data = bytearray()
    for row in rows:
        if row.start <= len(data):
            data += row.data[len(data) - row.start :]
    return bytes(data)
