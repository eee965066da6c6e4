"""Results and their raw traces."""

import hashlib
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, Select, delete, func, insert, select

from edge.errors import EnoseError
from edge.records import Result, clean_label
from edge.store.database import Database
from edge.store.schema import documents, outbox, records, running, traces, worklist

_decode = msgspec.json.Decoder(Result).decode
_PAGE = 500


class Records:
    def __init__(self, db: Database) -> None:
        self._db = db

    def begin(self, result: Result, trace: bytes | None = None) -> None:
        """Note what to record if the power fails before `add`."""
        with self._db.write() as connection:
            row = {"id": result.id, "body": _encode(result), "trace": trace}
            connection.execute(self._db.upsert(running, "id"), row)

    def recover(self) -> list[Result]:
        """Record the runs that were begun and never finished."""
        return self.add((_decode(row.body), row.trace) for row in self._db.rows(select(running)))

    def add(self, new: Iterable[tuple[Result, bytes | None]]) -> list[Result]:
        """Store this unit's results, traces and outbox entries: all of them or none."""
        added = []
        with self._db.write() as connection:
            last = connection.scalar(select(func.max(records.c.seq))) or 0
            for sequence, (draft, trace) in enumerate(new, last + 1):
                digest = hashlib.sha256(trace).hexdigest() if trace else None
                result = replace(draft, sequence=sequence, trace_sha256=digest)
                self._queue(connection, result)
                if trace:
                    row = {"id": result.id, "unit": result.unit, "sha256": digest, "data": trace}
                    connection.execute(insert(traces), row)
                connection.execute(delete(running).where(running.c.id == result.id))
                if result.ticket.id and result.verdict != "invalid":  # else it is run again
                    connection.execute(delete(worklist).where(worklist.c.id == result.ticket.id))
                added.append(result)
        return added

    def revise(self, ids: Sequence[str], change: Callable[[Result], Result]) -> list[Result]:
        """Change what people have said about some of this unit's results, and send them again."""
        revised = []
        with self._db.write() as connection:
            for id in ids:
                old = _decode(connection.execute(_bodies().where(records.c.id == id)).one().body)
                if (result := change(old)) != old:
                    result = replace(result, revision=old.revision + 1)
                    self._queue(connection, result)
                revised.append(result)
        return revised

    def get(self, id: str, unit: str | None = None) -> Result | None:
        body = self._db.value(_of(unit, _bodies().where(records.c.id == id)))
        return _decode(body) if body else None

    def find(self, prefix: str) -> Result:
        """The one result whose id starts with `prefix`."""
        matching = records.c.id.startswith(prefix.lower(), autoescape=True)
        rows = self._db.rows(_bodies().where(matching).limit(2)) if prefix else []
        if len(rows) != 1:
            count = "more than one result has" if rows else "no result has"
            raise EnoseError(f"{count} an id that starts with {prefix!r}: see `enose results`")
        return _decode(rows[0].body)

    def trace(self, id: str, unit: str) -> bytes | None:
        query = select(traces.c.data).where(traces.c.id == id, traces.c.unit == unit)
        data: bytes | None = self._db.value(query)
        return data

    def trace_of(self, result: Result) -> bytes:
        if (packed := self.trace(result.id, result.unit)) is None:
            raise EnoseError(f"the trace of {result.id[:8]} is not here; a hub may hold it")
        return packed

    def page(
        self, size: int, *, before: int | None = None, search: str = "", unit: str | None = None
    ) -> list[tuple[int, Result]]:
        """The newest results that hold every word of `search`, each with its place."""
        chosen = _of(unit, select(records.c.seq)).order_by(records.c.seq.desc()).limit(size)
        if before is not None:
            chosen = chosen.where(records.c.seq < before)
        query = (
            _bodies()
            .where(records.c.seq.in_(_holding(search, chosen)))
            .order_by(records.c.seq.desc())
        )
        return [(row.seq, _decode(row.body)) for row in self._db.rows(query)]

    def select(
        self, *, kind: str | None = None, after: int = 0, unit: str | None = None
    ) -> list[Result]:
        """The oldest first."""
        query = _of(unit, _bodies()).where(records.c.seq > after).order_by(records.c.seq)
        return self._all(query.where(records.c.kind == kind) if kind else query)

    def lot(self, name: str) -> list[Result]:
        """Every sample of it, so that nobody can pick the runs that suit them."""
        chosen = records.c.lot == clean_label(name, "lot").casefold(), records.c.kind == "sample"
        if not (results := self._all(_bodies().where(*chosen).order_by(records.c.seq))):
            raise EnoseError(f"no sample of lot {name!r} is stored: see `enose results`")
        return results

    def controls_around(self, results: Sequence[Result]) -> list[Result]:
        """The blank and the standard before each of these, and the standard after."""
        found: dict[tuple[str, int], Result] = {}
        for unit in {result.unit for result in results}:
            places = [r.sequence for r in results if r.unit == unit and not r.source]
            for kind in ("blank", "standard"):
                # By the unit's own sequence: a hub may have received them in any order.
                runs = [run for run in self.select(kind=kind, unit=unit) if run.outcome]
                runs.sort(key=lambda run: run.sequence)
                for at in (bisect(runs, place, key=lambda run: run.sequence) for place in places):
                    near = runs[max(0, at - 1) : at + (kind == "standard")]
                    found |= {(unit, run.sequence): run for run in near}
        return [found[key] for key in sorted(found)]

    def __iter__(self) -> Iterator[Result]:
        return self.matching("")

    def matching(self, search: str) -> Iterator[Result]:
        """Every result that holds each word of `search`, the oldest first."""
        query, after = _holding(search, _bodies()).order_by(records.c.seq).limit(_PAGE), 0
        while rows := self._db.rows(query.where(records.c.seq > after)):
            yield from (_decode(row.body) for row in rows)
            after = rows[-1].seq

    def _all(self, query: Select[*tuple[Any, ...]]) -> list[Result]:
        return [_decode(row.body) for row in self._db.rows(query)]

    def _queue(self, connection: Connection, result: Result) -> None:
        put_results(self._db, connection, [(result, _encode(result))])
        entry = {
            "seq": result.sequence,
            "id": result.id,
            "revision": result.revision,
            "sent": False,
        }
        connection.execute(self._db.upsert(outbox, "seq"), entry)


def put_results(
    db: Database, connection: Connection, results: Sequence[tuple[Result, str]]
) -> None:
    """Insert results with their JSON, or replace them with later revisions."""
    narrow, whole = [], []
    for result, body in results:
        key = {"id": result.id, "unit": result.unit, "revision": result.revision}
        setup = result.setup
        protocol = (
            setup and f"{setup.origin} {setup.reaction_s} {setup.reaction_s and setup.duration_s}"
        )
        said = {"taught": result.taught, "specimen": result.specimen, "kind": result.ticket.kind}
        said["lot"] = result.ticket.lot and result.ticket.lot.casefold()
        narrow.append({**key, **said, "protocol": protocol, "words": _words(result)})
        whole.append({**key, "body": body})
    connection.execute(db.upsert(records, "id", "unit", only_newer=True), narrow)
    connection.execute(db.upsert(documents, "id", "unit", only_newer=True), whole)


def _words(result: Result) -> str:
    said = [result.label, result.taught, result.specimen, result.source[:100], result.outcome]
    said += [result.ticket.kind, result.ticket.sample, result.ticket.lot, result.ticket.operator]
    words = " ".join(
        filter(None, [result.id, result.unit, result.verdict, result.time[:10], *said])
    )
    return words.casefold().replace("\0", " ")  # PostgreSQL's text cannot hold NUL


def _encode(result: Result) -> str:
    return msgspec.json.encode(result).decode()


def _bodies() -> Select[*tuple[Any, ...]]:
    same = (documents.c.id == records.c.id) & (documents.c.unit == records.c.unit)
    return select(documents.c.body, records.c.seq).join_from(records, documents, same)


def _of(unit: str | None, query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    return query if unit is None else query.where(records.c.unit == unit)


def _holding(search: str, query: Select[*tuple[Any, ...]]) -> Select[*tuple[Any, ...]]:
    words = search.casefold().replace("\0", " ").split()[:10]
    return query.where(*(records.c.words.contains(word, autoescape=True) for word in words))
