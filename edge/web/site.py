"""What every screen looks things up in."""

from typing import cast

from flask import abort, current_app, request
from msgspec import ValidationError, convert
from msgspec.structs import replace
from werkzeug.local import LocalProxy

from edge.errors import EnoseError
from edge.lab.fleet import Condition
from edge.lab.lab import Lab
from edge.library import Library
from edge.link.live import LiveRuns
from edge.records import Lot, Name, Phase, Result, RunDetails, Status
from edge.web.surveys import Surveys

PAGE_ROWS = 50


class Site:
    def __init__(self, lab: Lab, live_runs: LiveRuns) -> None:
        self.lab, self.store, self.live_runs = lab, lab.store, live_runs
        self.own_unit = None if lab.is_hub else lab.home.unit
        self.surveys = Surveys(lab)

    def condition(self, unit: str) -> Condition:
        if unit == self.own_unit:  # what is stored may be from before a crash
            status = self.live_runs.statuses.get(unit) or Status(state=Phase.WARMING)
            backlog = len(self.store.outbox)  # it shrinks without a new status
            return self.lab.fleet.own_condition(unit, replace(status, backlog=backlog))
        if self.own_unit:
            abort(404, "there is no such unit")
        if found := self.lab.fleet.conditions(checked(unit), deaf_at=self.live_runs.broker.deaf_at):
            return found[0]
        if not self.lab.results(last=1, unit=unit):  # a backup may give records and no status
            abort(404, "there is no such unit")
        return Condition(unit, Status(state=Phase.OFFLINE), 0, False, False, ())

    def worklist(self, condition: Condition, most: int | None = None) -> list[RunDetails]:
        """A hub knows only the first entries, and of release 0.1.0 only one."""
        if self.own_unit:
            return self.store.worklist.entries(most)
        told = condition.status.worklist or (condition.status.next,)
        return [entry for entry in told if entry and entry.id][:most]

    def library(self, unit: str) -> Library:
        self.condition(unit)
        found = self.lab.catalogue(unit).find(request.args.get("library"))
        return found or abort(404, "there is no such library")

    def result(self, unit: str, id: str) -> Result:
        """A unit's own store holds only its records, some perhaps under an earlier name."""
        found = self.store.records.get(checked(id), None if self.own_unit else checked(unit))
        if not found or unit not in (self.own_unit, found.unit):
            abort(404, "there is no such result")
        return found

    def lot(self) -> Lot:
        try:
            return self.lab.lot(request.args.get("name", ""))
        except EnoseError as error:
            abort(404, str(error))


site = cast(Site, LocalProxy(lambda: current_app.extensions["site"]))


def checked(name: str) -> str:
    try:
        return str(convert(name, Name))
    except ValidationError:
        abort(404, "there is nothing by that name")


def page_start() -> int:
    """How many rows the earlier pages of this list hold."""
    return max(0, min(request.args.get("skip", 0, type=int), 2**31 - 1))
