"""A unit's libraries by name, and changes to their settings."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from edge import config as configuration
from edge.config import Config
from edge.errors import EnoseError, Question
from edge.library import Library
from edge.library.names import nearest, slip_for
from edge.records import (
    DEFAULT_LIBRARY,
    Change,
    Filter,
    LibrarySettings,
    Method,
    Timing,
    clean_label,
    method_of,
    same_unit,
)
from edge.store import Store

_MOST = 100


class Catalogue:
    """`unit` picks one of a hub's, whose libraries are as it last told."""

    def __init__(self, store: Store, config: Config, unit: str | None = None) -> None:
        self._store, self._config, self._unit = store, config, unit

    def all(self) -> list[Library]:
        settings = self._as_told(self._unit) if self._unit else self._store.libraries.all()
        return [Library(self._store, self._config, one, self._unit) for one in settings]

    def find(self, name: str | None) -> Library | None:
        """With no name, the current one."""
        key = clean_label(name, "library").casefold() if name else self._current()
        return next((found for found in self.all() if found.name.casefold() == key), None)

    def get(self, name: str | None = None) -> Library:
        if found := self.find(name):
            return found
        close = nearest(str(name), [library.name for library in self.all()])
        hint = f"did you mean {close}?" if close else "see `enose libraries`"
        raise EnoseError(f"there is no library {name!r}: {hint}")

    def for_teaching(self, name: str | None, *, confirmed: bool = False) -> Library:
        return self.find(name) or self.save(self.draft(str(name), confirmed=confirmed).settings)

    def draft(self, name: str, *, confirmed: bool = False) -> Library:
        """A new one starts with today's method and protocol, and keeps them."""
        name, names = clean_label(name, "library"), [library.name for library in self.all()]
        if not confirmed and (meant := slip_for(name, names)):
            raise Question(f"{name!r} would be a new library, and is very like {meant!r}")
        if len(names) >= _MOST:
            raise EnoseError(f"a unit may have {_MOST} libraries")
        timing = self._config.protocol.timing
        settings = LibrarySettings(name=name, method=self._config.method, timing=timing)
        return Library(self._store, self._config, settings)

    def save(self, settings: LibrarySettings) -> Library:
        self._store.leave_format_1()
        self._store.libraries.save(settings)
        return self.get(settings.name)

    def for_amounts(self, library: Library, unit: str | None) -> Library:
        """Before it is taught an amount in that unit."""
        settings = library.settings_for_amounts(unit)
        self._store.leave_format_1()
        return library if settings == library.settings else self.save(settings)

    def configure(
        self, library: Library, changes: Mapping[str, Any], *, confirmed: bool = False
    ) -> Library:
        """Keys are those of [method], the timings of [protocol], and `amount_unit`."""
        known = {*Method.__struct_fields__, *Timing.__struct_fields__, "amount_unit"}
        if strange := set(changes) - known:
            raise EnoseError(f"a library has no setting {min(strange)}")
        unit = had = library.settings.amount_unit
        if "amount_unit" in changes:
            unit = (
                clean_label(str(changes["amount_unit"]), "unit") if changes["amount_unit"] else None
            )
        if not (confirmed or same_unit(unit, had)) and library.members.amounts():
            raise Question(f"its amounts are in {had}, and would be read as {unit}, unconverted")
        method = {key: changes[key] for key in Method.__struct_fields__ if key in changes}
        timing = {key: changes[key] for key in Timing.__struct_fields__ if key in changes}
        table = msgspec.json.decode(msgspec.json.encode(library.config))
        table["method"] |= method
        table["protocol"] |= timing
        checked, old = configuration.parse(table), library.settings
        return self.save(
            replace(
                old,
                method=checked.method if method else old.method,
                timing=checked.protocol.timing if timing else old.timing,
                amount_unit=unit,
            )
        )

    def go_without(self, library: Library, numbers: Sequence[int], change: Change) -> None:
        """Leave out these sensors, numbered from 1, and use all the others."""
        count = len((library.setups() or [library.config.setup()])[0].sensors)
        if not set(numbers) < set(range(1, count + 1)):
            raise EnoseError(f"the sensors are numbered 1 to {count}, and at least one must stay")
        changes = (*library.settings.sensor_changes, change)
        self.save(
            replace(library.settings, without=tuple(sorted(set(numbers))), sensor_changes=changes)
        )

    def delete(self, library: Library) -> None:
        waiting = [entry.library for entry in self._store.worklist.entries()]
        if library.name == DEFAULT_LIBRARY or len(library.members) or library.name in waiting:
            raise EnoseError(
                "only a named library with no samples and no queued runs can be deleted"
            )
        self._store.libraries.delete(library.name)

    def _current(self) -> str:
        if not self._unit:
            return self._store.libraries.current()
        status = self._store.fleet.statuses(self._unit).get(self._unit)
        told = status.libraries if status else ()
        return next((info.name.casefold() for info in told if info.current), DEFAULT_LIBRARY)

    def _as_told(self, unit: str) -> list[LibrarySettings]:
        status = self._store.fleet.statuses(unit).get(unit)
        if status and status.libraries:
            wanted = "name", "method", "timing", "without", "amount_unit"
            return [
                LibrarySettings(**{key: asdict(info)[key] for key in wanted})
                for info in status.libraries
            ]
        # Release 0.1.0 has one library, and its results say how that judges.
        latest = [result for _, result in self._store.records.page(1, Filter(unit=unit))]
        method = method_of(latest[0]) if latest else None
        without = status.without if status and status.time else ()
        if latest and latest[0].setup and not (status and status.time):
            without = latest[0].setup.without
        return [LibrarySettings(name=DEFAULT_LIBRARY, method=method, without=without)]
