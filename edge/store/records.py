"""Results and their raw traces."""

import hashlib
import math
import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Select, delete, func, insert, literal, or_, select, tuple_

from edge.errors import EnoseError
from edge.records import Filter, Result
from edge.store import index
from edge.store.database import Database
from edge.store.index import bodies, decode
from edge.store.schema import CONTROL, former_lots, outbox, records, running, traces, worklist

_PAGE = 500
_ORDER = records.c.place, records.c.sequence, records.c.seq
_ALL = Filter()


class Records:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, new: Iterable[tuple[Result, bytes | None]]) -> list[Result]:
        """Store this unit's results, traces and outbox entries: all of them or none."""
        db, added = self._db, []
        with db.write():
            last = db.value(select(func.max(records.c.seq))) or 0
            last, unit_id = max(last, int(db.get("last sequence at a hub") or 0)), db.identity
            for sequence, (draft, trace) in enumerate(new, last + 1):
                digest = hashlib.sha256(trace).hexdigest() if trace else None
                known_as = draft.known_as or draft.taught
                result = replace(
                    draft,
                    sequence=sequence,
                    trace_sha256=digest,
                    unit_id=unit_id,
                    known_as=known_as,
                )
                if trace:
                    row = {"id": result.id, "unit": result.unit, "sha256": digest, "data": trace}
                    db.run(insert(traces), row)
                if not result.source:
                    db.run(delete(running).where(running.c.id == result.id))
                if result.ticket.id and result.verdict != "invalid":  # else it is run again
                    db.run(delete(worklist).where(worklist.c.id == result.ticket.id))
                added.append(result)
            self.replace(added)
        return added

    def revise(self, ids: Iterable[str], change: Callable[[Result], Result]) -> list[Result]:
        """Change what people have said about some of this unit's results, and send them again."""
        revised, changed = [], []
        with self._db.write():
            unit_id = self._db.identity
            for id in dict.fromkeys(ids):
                (old,) = self._all(bodies().where(records.c.id == id))
                if (result := change(old)) != old:
                    result = replace(result, revision=old.revision + 1, unit_id=unit_id)
                    changed.append(result)
                revised.append(result)
            self.replace(changed)
        return revised

    def replace(self, results: Sequence[Result]) -> None:
        """Store these of this unit's as they are, and queue them for the hub."""
        for start in range(0, len(results), _PAGE):
            batch = results[start : start + _PAGE]
            index.put(self._db, [(result, index.encode(result)) for result in batch], own=True)
            entries = [
                {"seq": r.sequence, "id": r.id, "revision": r.revision, "sent": False}
                for r in batch
            ]
            self._db.run(self._db.upsert(outbox, "seq"), entries)

    def get(self, id: str, unit: str | None = None) -> Result | None:
        found = self._all(bodies().where(records.c.id == id, *_conditions(Filter(unit=unit))))
        return found[0] if found else None

    def find(self, prefix: str, unit: str | None = None) -> Result:
        """The one result whose id starts with `prefix`."""
        start = prefix.lower().replace("\0", " ")
        matching = records.c.id.startswith(start, autoescape=True), *_conditions(Filter(unit=unit))
        if exact := prefix.isprintable() and self.get(prefix, unit):
            return exact
        found = self._all(bodies().where(*matching).limit(2)) if prefix else []
        if len(found) != 1:
            count = "more than one result has" if found else "no result has"
            raise EnoseError(f"{count} an id that starts with {prefix!r}: see `enose results`")
        return found[0]

    def trace(self, id: str, unit: str) -> bytes | None:
        query = select(traces.c.data).where(traces.c.id == id, traces.c.unit == unit)
        data: bytes | None = self._db.value(query)
        return data

    def trace_of(self, result: Result) -> bytes:
        if (packed := self.trace(result.id, result.unit)) is None:
            raise EnoseError(f"the trace of {result.id[:8]} is not here; a hub may hold it")
        if result.trace_sha256 not in (None, hashlib.sha256(packed).hexdigest()):
            raise EnoseError(f"the trace of {result.id[:8]} is damaged; a hub may hold it")
        return packed

    def newest_id(self) -> str | None:
        id: str | None = self._db.value(
            select(records.c.id).order_by(records.c.seq.desc()).limit(1)
        )
        return id

    def count(self, chosen: Filter = _ALL) -> int:
        return int(self._db.value(select(func.count(records.c.seq)).where(*_conditions(chosen))))

    def page(
        self, size: int, chosen: Filter = _ALL, *, before: int | None = None
    ) -> list[tuple[int, Result]]:
        """The newest results, each with the mark that `before` takes for the next page."""
        newest_first = [column.desc() for column in _ORDER]
        keys = select(records.c.seq).where(*_conditions(chosen)).order_by(*newest_first).limit(size)
        if before is not None:
            keys = keys.where(tuple_(*_ORDER) < self._position(before))
        rows = self._db.rows(bodies().where(records.c.seq.in_(keys)).order_by(*newest_first))
        return [(row.seq, decode(row)) for row in rows]

    def __iter__(self) -> Iterator[Result]:
        return self.matching(_ALL)

    def matching(self, chosen: Filter, *, after: float = 0) -> Iterator[Result]:
        """The oldest first. `after` is a sequence number."""
        keys = select(records.c.seq).where(*_conditions(chosen)).order_by(*_ORDER)
        found = [
            seq for (seq,) in self._db.rows(keys.where(records.c.seq > after) if after else keys)
        ]
        for start in range(0, len(found), _PAGE):
            yield from self._at(found[start : start + _PAGE])

    def imported(self, library: str) -> dict[str, str]:
        """The id of the latest record of each file, by the hash of the file and of its trace."""
        query = select(records.c.id, records.c.source_sha256, records.c.trace_sha256)
        rows = self._db.rows(query.where(*_conditions(Filter(library=library))).order_by(*_ORDER))
        return {digest: id for id, *digests in rows for digest in digests if digest}

    def controls(self, unit: str | None = None) -> list[Result]:
        """The blanks and standards that are not void, the oldest first."""
        found = self._at(_controls(unit, records.c.seq))
        return [control for control in found if not control.voided]

    def controls_spanning(self, first: int, last: int, unit: str | None = None) -> list[Result]:
        """Those with an outcome in that stretch, and of each kind the one before and after it."""
        query = _controls(unit, records.c.seq, records.c.sequence, records.c.kind)
        judged = query.where(records.c.outcome != "void").order_by(records.c.sequence)
        rows, chosen = self._db.rows(judged), []
        for kind in ("blank", "standard"):
            own = [row for row in rows if row.kind == kind]
            start, end = (bisect(own, n, key=attrgetter("sequence")) for n in (first, last))
            chosen += [row.seq for row in own[max(0, start - 1) : end + 1]]
        return self._at(chosen)

    def control_stamps(self, unit: str | None = None) -> dict[str, tuple[int, int]]:
        """For each unit with a control that failed, a value that changes with its controls."""
        failures = func.count().filter(records.c.outcome == "fail")
        query = _controls(unit, records.c.unit, failures, func.sum(records.c.checksum))
        rows = self._db.rows(query.group_by(records.c.unit))
        return {name: (failed, total) for name, failed, total in rows if failed}

    def between(self, after: int, before: float, unit: str | None = None) -> list[Any]:
        """The id and lot of each measured run in that stretch that is in doubt."""
        query = select(records.c.id, records.c.lot).where(
            records.c.sequence > after,
            records.c.kind.in_(["sample", "training"]),
            records.c.in_doubt.is_(True),
            records.c.outcome.is_distinct_from("void"),
            records.c.source_sha256.is_(None),
            *_conditions(Filter(unit=unit)),
        )
        if before < math.inf:
            query = query.where(records.c.sequence < before)
        return self._db.rows(query.order_by(records.c.sequence))

    def some(self, ids: Sequence[str], unit: str | None = None) -> list[Result]:
        """The oldest first."""
        chosen = records.c.id.in_(ids), *_conditions(Filter(unit=unit))
        return self._all(bodies().where(*chosen).order_by(*_ORDER))

    def of_lot(self, key: str) -> list[Result]:
        """Every run that is or ever was in it, so that nobody can pick those that suit them."""
        former = select(former_lots.c.id).where(former_lots.c.lot == key)
        keys = select(records.c.seq)  # with OR, PostgreSQL would read every record
        chosen = keys.where(records.c.lot == key).union(keys.where(records.c.id.in_(former)))
        runs: dict[str, Result] = {}
        # A hub can hold one run twice: imported on two units, or sent under two names by 0.1.0.
        for run in self._at([seq for (seq,) in self._db.rows(chosen)]):
            if run.ticket.kind == "sample" and run.revision >= runs.get(run.id, run).revision:
                runs[run.id] = run
        return list(runs.values())

    def _position(self, seq: int) -> Any:
        rows = self._db.rows(select(*_ORDER).where(records.c.seq == seq))
        return tuple_(*(rows[0] if rows else (seq, 0, 0)))

    def _at(self, keys: Any) -> list[Result]:
        """Found first and then put in order, or the database might read them all in order."""
        return self._all(bodies().where(records.c.seq.in_(keys)).order_by(*_ORDER))

    def _all(self, query: Select[*tuple[Any, ...]]) -> list[Result]:
        return [decode(row) for row in self._db.rows(query)]


def lots_of(chosen: Filter) -> Select[*tuple[Any, ...]]:
    return select(records.c.lot).where(*_conditions(chosen))


def _controls(unit: str | None, *columns: Any) -> Select[*tuple[Any, ...]]:
    return select(*columns).where(CONTROL).where(*_conditions(Filter(unit=unit)))


def _conditions(chosen: Filter) -> Iterator[ColumnElement[bool]]:
    for word in _plain(chosen.search).split()[:10]:
        yield _holds(word)
    if chosen.lot:
        yield records.c.lot == _plain(chosen.lot)
    if chosen.library:
        yield records.c.library == _plain(chosen.library)
    if chosen.unit:
        yield records.c.unit == chosen.unit.replace("\0", " ")
    if chosen.since:
        yield records.c.day >= chosen.since.isoformat()
    if chosen.until:
        yield records.c.day <= chosen.until.isoformat()
    if outcome := _plain(chosen.outcome or ""):
        yield or_(records.c.outcome == outcome, records.c.verdict == outcome)
    if chosen.kind:
        yield records.c.kind == chosen.kind
    if chosen.doubt:
        yield records.c.in_doubt.is_(True)


def _holds(word: str) -> ColumnElement[bool]:
    """In double quotes, it must be a whole word, or an id as it is shown."""
    if not (whole := re.fullmatch(r'"(.+)"', word)):
        return records.c.words.contains(word, autoescape=True)
    found = (literal(" ") + records.c.words + " ").contains(f" {whole[1]} ", autoescape=True)
    if re.fullmatch("[0-9a-f]{8,}", whole[1]):
        return or_(found, records.c.id.startswith(whole[1]))
    return records.c.words.contains(whole[1], autoescape=True) & found  # the first is quicker


def _plain(typed: str) -> str:
    return " ".join(typed.casefold().replace("\0", " ").split())
