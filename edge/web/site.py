"""What every view looks things up in."""

from flask import abort, request
from msgspec import ValidationError, convert

from edge.lab.lab import Lab
from edge.library import Library
from edge.link.live import LiveRuns
from edge.records import Name, Phase, Result, Status
from edge.web.surveys import Surveys


class Site:
    def __init__(self, lab: Lab, live_runs: LiveRuns) -> None:
        self.lab, self.store, self.live_runs = lab, lab.store, live_runs
        self.own_unit = None if lab.is_hub else lab.home.unit
        self.surveys = Surveys(lab)

    def library(self, unit: str) -> Library:
        self.status(unit)
        return self.lab.library(request.args.get("library"), unit)

    def whose(self, unit: str | None) -> str | None:
        """A unit's own store holds only its records, some perhaps under an earlier name."""
        name = unit and checked(unit)
        return None if self.own_unit else name or None

    def status(self, unit: str) -> Status:
        starting = Status(state=Phase.WARMING) if unit == self.own_unit else None
        known = self.store.fleet.statuses(checked(unit)).get(unit, starting)
        return known or abort(404, "There is no such unit.")

    def result(self, unit: str, id: str) -> Result:
        return self.store.records.get(checked(id), self.whose(unit)) or abort(
            404, "There is no such result."
        )


def checked(name: str) -> str:
    try:
        return str(convert(name, Name))
    except ValidationError:
        abort(404, "There is nothing by that name.")
