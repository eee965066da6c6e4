"""Blanks and standards, and what a failed one puts in doubt."""

from flask import Blueprint, render_template

from edge.qc.affected import affected
from edge.qc.controls import by_standard, control_limits, deviations
from edge.records import Result
from edge.reports import charts
from edge.web.site import site

screens = Blueprint("controls", __name__)
_BLANKS = 10


@screens.get("/units/<unit>/controls")
def controls(unit: str) -> str:
    site.condition(unit)
    site.lab.register.refresh()
    runs = site.lab.controls(unit)
    standards = by_standard([run for run in runs if run.ticket.kind == "standard"])
    blanks = [run for run in reversed(runs) if run.outcome and run.ticket.kind == "blank"]
    return render_template(
        "controls.html",
        unit=unit,
        failures=affected(site.store, runs, site.lab.whose(unit)),
        standards=[(its, _chart(its)) for its in reversed(standards.values())],
        blanks=blanks[:_BLANKS],
    )


def _chart(runs: list[Result]) -> charts.Chart | None:
    if not ((limits := control_limits(runs)) and (setup := runs[0].setup)):
        return None
    shown = runs[-charts.POINTS :]
    offsets = [deviations(run, limits) for run in shown]
    return charts.control(offsets, [run.time for run in shown], setup)
