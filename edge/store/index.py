"""Put results into the tables that are searched. The unit and the hub both come through here."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import Select, func, select

from edge.records import Result, checksum, upgraded
from edge.store.database import Database
from edge.store.schema import UNINDEXED, documents, former_lots, lots, records

_decoder = msgspec.json.Decoder(Result)
_BATCH = 500


def encode(item: object) -> str:
    return msgspec.json.encode(item).decode()


def bodies() -> Select[*tuple[Any, ...]]:
    same = (documents.c.id == records.c.id) & (documents.c.unit == records.c.unit)
    columns = documents.c.body, records.c.unit, records.c.seq
    return select(*columns).join_from(records, documents, same)


def decode(row: Any) -> Result:
    """A hub may know the unit by a later name than its record gives."""
    result = upgraded(_decoder.decode(row.body))
    return result if result.unit == row.unit else msgspec.structs.replace(result, unit=row.unit)


def put(db: Database, results: Sequence[tuple[Result, str]], *, own: bool = False) -> None:
    """Insert or replace results, with their JSON. A unit's `own` rows are numbered by sequence."""
    with db.write():
        places = _places(db, [result for result, _ in results])
        rows = [_row(result) | {"place": places[result.id, result.unit]} for result, _ in results]
        if own:
            rows = [row | {"seq": row["sequence"]} for row in rows]
        db.run(db.upsert(records, "id", "unit"), rows)
        whole = [_key(r) | {"revision": r.revision, "body": body} for r, body in results]
        db.run(db.upsert(documents, "id", "unit"), whole)
        former = [_key(r) | {"lot": lot.casefold()} for r, _ in results for lot in r.former_lots]
        db.run(db.insert_new(former_lots), former)
        touched = [row for row in rows if row["kind"] == "sample"] + former
        mark_stale(db, {row["lot"] for row in touched if row["lot"]})


def mark_stale(db: Database, names: set[str]) -> None:
    """These lots must be decided again."""
    rows = [{"lot": name, "stale": True} for name in sorted(names)]
    db.run(db.upsert_only(lots, "lot", stale=True), rows)


def catch_up(db: Database) -> None:
    """Index what an earlier release wrote, before a migration or after a rollback."""
    waiting = select(records.c.seq).where(UNINDEXED).order_by(records.c.seq).limit(_BATCH)
    while batch := [seq for (seq,) in db.rows(waiting)]:
        with db.write():
            if not (
                rows := db.rows(bodies().where(records.c.seq.in_(batch)).order_by(records.c.seq))
            ):
                return
            put(db, [(decode(row), row.body) for row in rows])


def _places(db: Database, results: Sequence[Result]) -> dict[tuple[str, str], int]:
    """By arrival, except that a record never comes after one that its unit made later."""
    known = select(records.c.id, records.c.unit, records.c.place).where(
        records.c.id.in_({result.id for result in results}), records.c.place.is_not(None)
    )
    places = {(id, unit): place for id, unit, place in db.rows(known)}
    if not (new := [result for result in results if (result.id, result.unit) not in places]):
        return places
    arrivals: dict[str, list[tuple[int, Result]]] = defaultdict(list)
    for place, result in enumerate(new, 1 + (db.value(select(func.max(records.c.place))) or 0)):
        arrivals[result.unit].append((place, result))
    lowest = min(result.sequence for result in new)
    later = select(records.c.unit, func.max(records.c.sequence)).group_by(records.c.unit)
    last = dict(db.rows(later.where(records.c.unit.in_(arrivals), records.c.sequence > lowest)))
    for unit, pairs in arrivals.items():
        in_order = sorted((result for _, result in pairs), key=lambda result: result.sequence)
        for (place, _), result in zip(pairs, in_order, strict=True):
            overtaken = result.sequence < last.get(unit, 0)
            places[result.id, unit] = _place_of_next(db, result) if overtaken else place
    return places


def _place_of_next(db: Database, result: Result) -> int:
    later = records.c.unit == result.unit, records.c.sequence > result.sequence
    return int(
        db.value(select(records.c.place).where(*later).order_by(records.c.sequence).limit(1))
    )


def _key(result: Result) -> dict[str, Any]:
    return {"id": result.id, "unit": result.unit}


def _row(result: Result) -> dict[str, Any]:
    setup, ticket = result.setup, result.ticket
    protocol = (
        setup and f"{setup.origin} {setup.reaction_s} {setup.reaction_s and setup.duration_s}"
    )
    return _key(result) | {
        "revision": result.revision,
        "indexed": result.revision,
        "sequence": result.sequence,
        "protocol": protocol,
        "library": result.library_of.casefold(),
        "taught": result.taught,
        "specimen": result.specimen,
        "kind": ticket.kind,
        "lot": ticket.lot and ticket.lot.casefold(),
        "day": result.time[:10].replace("\0", " "),
        "verdict": result.verdict,
        "outcome": "void" if result.voided else result.outcome,
        "in_doubt": result.in_doubt,
        "trace_sha256": result.trace_sha256,
        "source_sha256": result.source_sha256,
        "period": result.sensor_period,
        "reaction_s": setup and setup.reaction_s,
        "span_s": setup.span_s if setup else 0.0,
        "stopped": bool(setup and setup.stopped),
        "amount": result.known_amount,
        "checksum": checksum(result),
        "words": _words(result),
    }


def _words(result: Result) -> str:
    said = [result.label, result.taught, result.specimen, result.source[:100], result.outcome]
    said += [result.ticket.kind, result.ticket.sample, result.ticket.lot, result.ticket.operator]
    words = " ".join(
        filter(None, [result.id, result.unit, result.verdict, result.time[:10], *said])
    )
    return words.casefold().replace("\0", " ")  # PostgreSQL's text cannot hold NUL
