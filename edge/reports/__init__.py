"""Printable reports, each one HTML file that needs nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader

from edge import __version__
from edge.errors import EnoseError
from edge.provenance import now
from edge.qc import lots
from edge.records import Method, Result, Setup
from edge.reports import charts
from edge.store import Store
from edge.traces import Trace

TEMPLATES = PackageLoader("edge.reports")
_environment = Environment(loader=TEMPLATES, autoescape=True, trim_blocks=True, lstrip_blocks=True)


@dataclass(frozen=True)
class Survey:
    """A library, and how well it predicts its own specimens."""

    library: str
    method: str
    setup: Setup
    study: str
    notes: Sequence[str]
    specimens: Mapping[str, int]
    summary: Mapping[str, Any]
    levels: Sequence[Mapping[str, Any]]
    by_class: Mapping[str, Mapping[str, float]]
    confusion: Mapping[str, Mapping[str, int]]
    untaught: Mapping[str, Mapping[str, Any]]
    map: charts.Chart
    advice: Any


def trace_chart(store: Store, result: Result) -> charts.Chart | str:
    """The chart, or why there is none."""
    if not (result.setup and result.trace_sha256):
        return "there is no trace"
    try:
        return charts.trace(Trace.unpack(store.records.trace_of(result)), result.setup)
    except EnoseError as error:
        return str(error)


def of_result(store: Store, result: Result) -> str:
    chart, controls = trace_chart(store, result), store.records.controls_around([result])
    return _render("result", result=result, chart=chart, controls=controls)


def of_lot(store: Store, lot: str, method: Method) -> str:
    results = store.records.lot(lot)
    found, controls = lots.decide(results, method), store.records.controls_around(results)
    return _render("lot", results=results, found=found, controls=controls)


def of_library(unit: str, survey: Survey) -> str:
    return _render("library", unit=unit, survey=survey)


def _render(name: str, **content: Any) -> str:
    template = _environment.get_template(f"report-{name}.html")
    return template.render(made=now(), software=__version__, **content)
