"""Reports and exports, the same as the command line writes."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from flask import Blueprint, Response, abort, redirect, url_for

from edge.errors import EnoseError
from edge.files import export
from edge.records import Filter
from edge.web.filters import Filters
from edge.web.site import checked, site

screens = Blueprint("downloads", __name__)
_MOST_ROWS = 10_000
_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
)


@screens.get("/results/<unit>/<id>/report")
def result_report(unit: str, id: str) -> Response:
    return _report(site.lab.result_report(site.result(unit, id)))


@screens.get("/lot")
def lot_report() -> Response:
    return _report(site.lab.lot_report(site.lot().lot))


@screens.get("/certificates/<number>")
def certificate(number: str) -> Response:
    issued = site.store.certificates.get(checked(number))
    return _report(issued or abort(404, "there is no such certificate"))


@screens.get("/units/<unit>/library/report")
def library_report(unit: str) -> Any:
    if isinstance(survey := site.surveys.get(library := site.library(unit)), dict):
        return _report(site.lab.library_report(library, survey))
    return redirect(url_for("libraries.library", unit=unit, library=library.name))


@screens.get("/units/<unit>/library.zip")
def library_file(unit: str) -> Response:
    from edge.library.sharing import export_library

    with TemporaryDirectory(prefix="enose-") as folder:
        export_library(site.library(unit), file := Path(folder, "library.zip"))
        return attachment(f"{unit}-library.zip", file.read_bytes())


@screens.get("/results/<unit>/<id>/trace.csv")
def trace_csv(unit: str, id: str) -> Response:
    result = site.result(unit, id)
    setup = result.setup or abort(404, "that result has no trace")
    return _csv(id, export.trace_csv(site.lab.trace(result), setup))


@screens.get("/results.csv")
def results_csv() -> Response:
    rows = site.store.records.page(_MOST_ROWS + 1, _chosen(Filters()))
    _check_size(rows, "results")
    return _csv("results", site.lab.results_csv([result for _, result in reversed(rows)]))


@screens.get("/lots.csv")
def lots_csv() -> Response:
    lots = site.lab.register.matching(_chosen(Filters(of_lots=True)), last=_MOST_ROWS + 1)
    _check_size(lots, "lots")
    return _csv("lots", export.lots_csv(lots))


def attachment(name: str, data: bytes, mimetype: str = "application/zip") -> Response:
    headers = {"Content-Disposition": f"attachment; filename={name}"}
    return Response(data, mimetype=mimetype, headers=headers)


def _chosen(filters: Filters) -> Filter:
    return filters.chosen() or abort(400, f"the filter {min(map(str, filters.errors))} is wrong")


def _check_size(rows: list[Any], what: str) -> None:
    if len(rows) > _MOST_ROWS:
        raise EnoseError(
            f"over {_MOST_ROWS:,} {what} match: narrow the search, or use `enose export`"
        )


def _report(html: str) -> Response:
    return Response(html, headers={"Content-Security-Policy": _REPORT_POLICY})


def _csv(name: str, text: str) -> Response:
    return attachment(f"{name}.csv", text.encode("utf-8-sig"), "text/csv")
