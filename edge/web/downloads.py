"""Reports and exports, the same as the command line writes."""

from typing import Any

from flask import Flask, Response, abort, redirect, request, url_for

from edge.errors import EnoseError
from edge.files import export
from edge.records import Filter
from edge.traces import Trace
from edge.web.site import Site

_MOST_ROWS = 10_000
_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
)


def install(app: Flask, site: Site) -> None:
    records = site.store.records

    @app.get("/results/<unit>/<id>/report")
    def result_report(unit: str, id: str) -> Response:
        return _report(site.lab.result_report(site.result(unit, id)))

    @app.get("/lot")
    def lot_report() -> Response:
        return _report(site.lab.lot_report(request.args.get("name", "")))

    @app.get("/units/<unit>/library/report")
    def library_report(unit: str) -> Any:
        if isinstance(survey := site.surveys.get(library := site.library(unit)), dict):
            return _report(site.lab.library_report(library, survey))
        return redirect(url_for("library", unit=unit))

    @app.get("/results/<unit>/<id>/trace.csv")
    def trace_csv(unit: str, id: str) -> Response:
        result = site.result(unit, id)
        trace = Trace.unpack(records.trace_of(result))
        return _csv(id, export.trace_csv(trace, result.setup or abort(404)))

    @app.get("/results.csv")
    def results_csv() -> Response:
        unit = site.whose(request.args.get("unit"))
        rows = records.page(_MOST_ROWS + 1, Filter(search=request.args.get("q", ""), unit=unit))
        if len(rows) > _MOST_ROWS:
            raise EnoseError(
                f"Over {_MOST_ROWS} match: narrow the search, or use `enose export results`."
            )
        return _csv("results", site.lab.results_csv([result for _, result in reversed(rows)]))


def _report(html: str) -> Response:
    return Response(html, headers={"Content-Security-Policy": _REPORT_POLICY})


def _csv(name: str, text: str) -> Response:
    headers = {"Content-Disposition": f"attachment; filename={name}.csv"}
    return Response(text.encode("utf-8-sig"), mimetype="text/csv", headers=headers)
