"""How each unit really is, what needs attention, and the commands that wait for it."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from edge.errors import EnoseError
from edge.qc.affected import failing
from edge.records import Phase, Reply, Result, Status
from edge.store import Store
from edge.store.commands import Held
from edge.store.fleet import Heard

SILENT_S = 75.0  # two heartbeats have been missed
# An updater outlives every release, and gives only words. Any others mean that it failed.
_UPDATE_WENT_WELL = re.compile(
    r"|updated to release \d+|release \d+ (is installed|starts when the unit is idle)"
    r"|data \d+ is adopted"
)


class Concern(NamedTuple):
    code: str
    words: str


class Condition(NamedTuple):
    unit: str
    status: Status
    heard_at: float  # Unix time, or 0
    silent: bool  # so its status may no longer be true
    hidden: bool
    concerns: tuple[Concern, ...]

    @property
    def state(self) -> str:
        return "silent" if self.silent else self.status.state

    @property
    def is_away(self) -> bool:
        return self.silent or self.status.state is Phase.OFFLINE

    @property
    def needs_attention(self) -> bool:
        return self.is_away or self.status.state is Phase.FAULT or bool(self.concerns)


class Fleet:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._failing: dict[str | None, tuple[object, list[Result]]] = {}

    def conditions(self, unit: str | None = None, *, deaf_at: float = 0.0) -> list[Condition]:
        """On a hub. `deaf_at` is when it last lost its broker: a unit may have died since."""
        stamps = self._store.records.control_stamps(unit)
        outstanding = Counter((held.unit, bool(held.reply)) for held in self.commands(unit))
        found = []
        for name, heard in self._store.fleet.heard(unit).items():
            failed = self._failed_controls(name, stamps.get(name))
            concerns = list(_concerns(heard.status, failed, has_hub=True))
            if waiting := outstanding[name, False]:
                concerns.append(Concern("commands", f"commands waiting: {waiting}"))
            if refused := outstanding[name, True]:
                concerns.append(Concern("commands", f"commands refused: {refused}"))
            silent = _is_silent(heard, deaf_at)
            found.append(
                Condition(name, heard.status, heard.at, silent, heard.hidden, tuple(concerns))
            )
        return found

    def own_condition(self, name: str, status: Status) -> Condition:
        """A unit's own. It may have no hub, so its backlog is no concern here."""
        failed = self._failed_controls(None, self._store.records.control_stamps())
        concerns = tuple(_concerns(status, failed, has_hub=False))
        return Condition(name, status, time.time(), False, False, concerns)

    def hide(self, unit: str, *, deaf_at: float = 0.0) -> None:
        """A retired unit keeps its records, and comes back if it is ever heard again."""
        if not all(found.is_away for found in self.conditions(unit, deaf_at=deaf_at)):
            raise EnoseError(f"{unit} is online, so it cannot be hidden")
        self._store.fleet.hide(unit, hidden=True)

    def show(self, unit: str) -> None:
        self._store.fleet.hide(unit, hidden=False)

    def commands(self, unit: str | None = None) -> list[Held]:
        """Those that wait for their unit, and those that it refused, until that is dismissed."""
        return self._store.commands.outstanding(unit)

    def withdraw(self, id: str, who: str) -> None:
        withdrawn = Reply(id=id, ok=False, message=f"withdrawn by {who}")
        if not self._store.commands.give_up(withdrawn, noticed=True):
            raise EnoseError("it is too late: that command no longer waits")

    def dismiss(self, id: str) -> None:
        self._store.commands.dismiss(id)

    def _failed_controls(self, unit: str | None, stamp: object) -> list[Result]:
        if not stamp:
            return []
        known, failed = self._failing.get(unit, (None, []))
        if known != stamp:
            failed = failing(self._store.records.controls(unit))
            self._failing[unit] = stamp, failed
        return failed


def _is_silent(heard: Heard, deaf_at: float) -> bool:
    if heard.status.state is Phase.OFFLINE:
        return False
    has_heartbeat = bool(heard.status.unit_id)  # release 0.1.0 reports only changes
    return heard.at < deaf_at or (has_heartbeat and time.time() - heard.at > SILENT_S)


def _concerns(status: Status, failed: list[Result], *, has_hub: bool) -> Iterator[Concern]:
    if status.detail and not status.washing:
        yield Concern("detail", status.detail)
    for control in failed:
        name = " ".join(filter(None, [control.ticket.kind, control.ticket.sample]))
        yield Concern("control", f"{name} failed, so new results are in doubt")
    for library in status.libraries:
        if library.drift:
            yield Concern("library", f"the sensors have drifted from library {library.name}")
        elif library.unfit:
            yield Concern("library", f"library {library.name} needs recalibrating")
    if status.drift and not status.libraries:
        yield Concern("library", "the sensors have drifted from the library")
    if without := {*status.without, *(n for info in status.libraries for n in info.without)}:
        yield Concern("sensor", f"without sensor {', '.join(map(str, sorted(without)))}")
    if has_hub and status.backlog:
        yield Concern("backlog", f"records not yet at the hub: {status.backlog:,}")
    if not _UPDATE_WENT_WELL.fullmatch(status.update):
        yield Concern("update", f"update failed: {status.update}")
    for warning in status.warnings:
        yield Concern("warning", warning)
