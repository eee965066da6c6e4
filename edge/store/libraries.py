"""A unit's libraries: their settings, and the state of their drift alarms."""

from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace
from sqlalchemy import delete, select, update

from edge.records import DEFAULT_LIBRARY, Change, Drift, Forgotten, LibrarySettings, Watch
from edge.store.database import Database
from edge.store.index import encode
from edge.store.schema import libraries, meta

T = TypeVar("T")


class Libraries:
    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self) -> list[LibrarySettings]:
        """The default one always exists, and comes first."""
        found = {DEFAULT_LIBRARY: LibrarySettings(name=DEFAULT_LIBRARY)}
        query = select(libraries.c.key, libraries.c.settings).order_by(libraries.c.key)
        for key, body in self._db.rows(query):
            found[key] = msgspec.json.decode(body, type=LibrarySettings)
        return list(found.values())

    def current(self) -> str:
        return self._db.value(select(libraries.c.key).where(libraries.c.current)) or DEFAULT_LIBRARY

    def use(self, name: str) -> None:
        self._db.run(update(libraries).values(current=libraries.c.key == name.casefold()))

    def save(self, settings: LibrarySettings) -> None:
        self._set(settings.name, settings=encode(settings))

    def delete(self, name: str) -> None:
        self._db.run(delete(libraries).where(libraries.c.key == name.casefold()))

    def drift(self, name: str) -> Drift:
        return self._get(name, "drift", Drift)

    def has_drifted(self, name: str) -> bool:
        query = select(libraries.c.drifted).where(libraries.c.key == name.casefold())
        return bool(self._db.value(query))

    def save_drift(self, name: str, drift: Drift) -> None:
        self._set(name, drift=encode(drift), drifted=drift.watch.alarm_at is not None)

    def unfit(self, name: str) -> str:
        query = select(libraries.c.unfit).where(libraries.c.key == name.casefold())
        return self._db.value(query) or ""

    def save_unfit(self, name: str, why: str) -> None:
        if why != self.unfit(name):
            self._set(name, unfit=why)

    def period(self) -> int:
        """The unit's sensor period, which all its libraries share."""
        return int(self._db.get("sensor period") or 1)

    def begin_period(self, number: int) -> None:
        self._db.put("sensor period", str(number))

    def forgotten(self, name: str) -> Forgotten:
        return self._get(name, "forgotten", Forgotten)

    def save_forgotten(self, name: str, forgotten: Forgotten) -> None:
        self._set(name, forgotten=encode(forgotten))

    def catch_up(self) -> None:
        """Format 1 keeps its one library's state in three keys, which a rollback may change."""
        keys = "sensors", "drift", "shift", "taken over"
        old = dict(self._db.rows(select(meta).where(meta.c.key.in_(keys))))
        taken = msgspec.json.decode(old.pop("taken over", "{}"))
        if taken == old:
            return
        with self._db.write():
            if old.get("sensors") != taken.get("sensors"):
                choices = msgspec.json.decode(old["sensors"], type=list[tuple[list[int], Change]])
                changes, without = tuple(change for _, change in choices), tuple(choices[-1][0])
                self.save(replace(self.all()[0], without=without, sensor_changes=changes))
            if any(old.get(key) != taken.get(key) for key in ("drift", "shift")):
                watch = msgspec.json.decode(old.get("drift", "{}"), type=Watch)
                self.save_drift(DEFAULT_LIBRARY, Drift(watch, {}, float(old.get("shift", 0))))
            self._db.put("taken over", encode(old))

    def _get(self, name: str, column: str, kind: type[T]) -> T:
        body = self._db.value(select(libraries.c[column]).where(libraries.c.key == name.casefold()))
        return msgspec.json.decode(body or "{}", type=kind)

    def _set(self, name: str, **values: Any) -> None:
        row = {"key": name.casefold(), "settings": encode(LibrarySettings(name=name))} | values
        self._db.run(self._db.upsert_only(libraries, "key", **values), row)
