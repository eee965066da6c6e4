"""Make a sound store of a damaged one: rebuild what is derived, and keep every readable record."""

import shutil
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Table, select

from edge.records import (
    DEFAULT_LIBRARY,
    JournalEntry,
    LibrarySettings,
    Lot,
    Result,
    Timing,
    method_of,
    new_id,
    now,
    upgraded,
)
from edge.store import Store, index, schema
from edge.store.notices import notice_of
from edge.store.wreck import Wreck

_FACTS = (
    "identity",
    "unit",
    "names",
    "oldest_reader",
    "last sequence at a hub",
    "sensor period",
    "simulated sensors",
    "page secret",
    "sensors",
    "drift",
    "shift",
    "taken over",
)
_BATCH, _NAMED = 500, 20


def mend(path: Path) -> str:
    """In place, with the damaged file kept beside it. Returns what was lost, in words."""
    aside = path.with_name(f"corrupt-{new_id()[:6]}")
    aside.mkdir()
    try:
        for file in path.parent.glob(f"{path.name}*"):
            shutil.copyfile(file, aside / file.name)
        losses = salvage(aside / path.name, sound := aside / "salvaged.db")
    except BaseException:
        shutil.rmtree(aside)
        raise
    try:  # page by page, so that whoever has the store open goes on with the new content
        with closing(sqlite3.connect(sound)) as new, closing(sqlite3.connect(path, 30)) as old:
            new.backup(old)
        sound.unlink()
    except sqlite3.DatabaseError:  # nobody can have had it open
        for file in path.parent.glob(f"{path.name}-*"):
            file.unlink()
        sound.replace(path)
    report = f"{losses}; the damaged file is kept in {aside.name}"
    (aside / "report.txt").write_text(f"{now()} {report}\n", encoding="utf-8")
    return report


def salvage(damaged: Path, new: Path) -> str:
    with closing(Wreck(damaged)) as wreck, closing(Store(new)) as store, store.db.write():
        return _Salvage(wreck, store, own=damaged.name != "hub.db").run()


class _Salvage:
    def __init__(self, wreck: Wreck, store: Store, *, own: bool) -> None:
        self._wreck, self._store, self._db, self._own = wreck, store, store.db, own
        self._losses: list[str] = []

    def run(self) -> str:
        results = self._results()
        self._facts(results)
        self._traces(results)
        self._libraries(results)
        self._lots()
        self._worklist(results)
        for table in (schema.running, schema.commands, schema.units, schema.identities):
            self._copy(table, self._wreck.rows(table.name))
        for table in (schema.certificates, schema.accounts):
            self._copy(table, self._wreck.rows(table.name))
            if table.name in self._wreck.damage:
                self._losses.append(f"some {table.name} may be lost")
        losses = "; ".join(self._losses) or "no record was lost"
        report = f"the store was damaged, and is salvaged with {len(results)} records: {losses}"
        if self._own:
            entry = JournalEntry(
                id=new_id(), unit_id=self._db.identity, time=now(), who="the unit", what=report
            )
            self._store.notices.put(notice_of(entry))
        return report

    def _results(self) -> list[Result]:
        found: dict[tuple[str, str], tuple[Result, str]] = {}
        for row in self._all(schema.documents):
            if not row["body"]:
                continue
            result = upgraded(msgspec.json.decode(row["body"], type=Result))
            key = row["id"], row["unit"]
            if result.id == row["id"] and result.revision >= found.get(key, (result,))[0].revision:
                found[key] = replace(result, unit=row["unit"]), row["body"]
        pairs = sorted(found.values(), key=lambda pair: pair[0].sequence)
        for start in range(0, len(pairs), _BATCH):
            index.put(self._db, pairs[start : start + _BATCH], own=self._own)
        results = [result for result, _ in pairs]

        listed = list(self._wreck.rows("records"))
        self._lost(
            "records", [row["id"] for row in listed if (row["id"], row["unit"]) not in found]
        )
        if self._own:
            self._db.put(
                "last sequence at a hub", str(max((row["seq"] for row in listed), default=0))
            )
            waiting = {row["id"] for row in self._wreck.rows("outbox")}
            entries = [
                {"seq": r.sequence, "id": r.id, "revision": r.revision, "sent": False}
                for r in results
                if r.id in waiting or "outbox" in self._wreck.damage
            ]
            self._db.run(schema.outbox.insert(), entries)
        if "documents" in self._wreck.damage and "records" in self._wreck.damage:
            self._losses.append("any others cannot be named")
        return results

    def _facts(self, results: list[Result]) -> None:
        facts: dict[str, str] = {}
        for row in self._all(schema.meta):
            if (row["key"] in _FACTS or str(row["key"]).startswith("hub:")) and isinstance(
                row["value"], str
            ):
                facts.setdefault(row["key"], row["value"])
        measured = [result for result in results if not result.measured_by]
        if self._own and measured:
            facts = {
                "unit": measured[-1].unit,
                "identity": measured[-1].unit_id or self._db.identity,
                "sensor period": str(max(result.period for result in measured)),
            } | facts
        if "oldest_reader" not in facts and any(
            r.voided or r.former_lots or r.library_of != DEFAULT_LIBRARY for r in results
        ):
            facts["oldest_reader"] = str(schema.FORMAT)
        for key, value in facts.items():
            if key == "last sequence at a hub":
                value = str(max(int(value), int(self._db.get(key) or 0)))
            self._db.put(key, value)

    def _traces(self, results: list[Result]) -> None:
        self._copy(schema.traces, self._all(schema.traces))
        if "traces" in self._wreck.damage:
            held = {id for (id,) in self._db.rows(select(schema.traces.c.id))}
            self._lost("traces", [r.id for r in results if r.trace_sha256 and r.id not in held])

    def _libraries(self, results: list[Result]) -> None:
        self._copy(
            schema.libraries, (row for row in self._all(schema.libraries) if row["settings"])
        )
        if not (self._own and "libraries" in self._wreck.damage):
            return
        held = {key for (key,) in self._db.rows(select(schema.libraries.c.key))}
        latest = {result.library_of: result for result in results if not result.is_control}
        for name, result in latest.items():
            if name.casefold() not in held and (setup := result.setup):
                settings = LibrarySettings(name=name, without=setup.without)
                if name != DEFAULT_LIBRARY:
                    settings = replace(settings, method=method_of(result), timing=Timing.of(setup))
                self._store.libraries.save(settings)
                self._losses.append(
                    f"library {name} has the settings of its last result, and no drift history"
                )

    def _lots(self) -> None:
        """A unit holds each lot twice: as it is stored, and as it was published."""
        notices = [row for row in self._all(schema.notices) if row["kind"] in ("lot", "change")]
        self._copy(schema.notices, ({**row, "seq": None} for row in notices))
        bodies = [row["body"] for row in self._all(schema.lots) if row["body"]]
        bodies += [row["body"] for row in notices if row["kind"] == "lot" and not row["unit"]]
        lots = [msgspec.json.decode(body, type=Lot) for body in bodies]
        for lot in sorted(lots, key=lambda lot: lot.revision):
            self._store.lots.save(lot.lot.casefold(), lot)
            if self._own and "notices" in self._wreck.damage:
                self._store.notices.put(notice_of(lot))
        index.mark_stale(self._db, {lot.lot.casefold() for lot in lots})
        if "notices" in self._wreck.damage:
            self._losses.append("`enose changes` may lack some entries")

    def _worklist(self, results: list[Result]) -> None:
        done = {result.ticket.id for result in results if result.verdict != "invalid"}
        rows = [row for row in self._all(schema.worklist) if row["id"] not in done]
        self._copy(
            schema.worklist,
            ({**row, "seq": None} for row in rows if str(row["id"]) in str(row["body"])),
        )
        if "worklist" in self._wreck.damage:
            self._losses.append("check the worklist, which may have lost or regained entries")

    def _all(self, table: Table) -> Iterable[dict[str, Any]]:
        return self._wreck.rows_and_loose(table.name, table.c.keys())

    def _copy(self, table: Table, rows: Iterable[dict[str, Any]]) -> None:
        for row in rows:
            self._db.run(self._db.insert_new(table), row)

    def _lost(self, what: str, ids: list[str]) -> None:
        if ids:
            more = f" and {len(ids) - _NAMED} more" if len(ids) > _NAMED else ""
            self._losses.append(f"lost {what}: {', '.join(id[:8] for id in ids[:_NAMED])}{more}")
