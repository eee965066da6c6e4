"""The pages that people look at."""

from typing import Any

from flask import Flask, render_template, request, url_for

from edge.qc.controls import control_limits, deviations
from edge.records import Filter, Result
from edge.reports import charts
from edge.web.site import Site, checked

_PAGE = 50


def install(app: Flask, site: Site) -> None:
    store = site.store

    @app.get("/")
    def units() -> str:
        if site.own_unit:
            return unit(site.own_unit)
        return render_template(
            "units.html", statuses=store.fleet.statuses(), rejects=store.intake.rejects(10)
        )

    @app.get("/units/<unit>")
    def unit(unit: str) -> str:
        return render_template("unit.html", **_now(site, unit), **_forms(site, unit))

    @app.get("/units/<unit>/now")
    def now(unit: str) -> str:
        """The part of a unit's page that its script keeps fresh."""
        return render_template("now.html", **_now(site, unit))

    @app.get("/units/<unit>/library")
    def library(unit: str) -> str:
        chosen = site.library(unit)
        counts, survey = chosen.members.counts(), site.surveys.get(chosen)
        return render_template("library.html", unit=unit, counts=counts, survey=survey)

    @app.get("/units/<unit>/controls")
    def controls(unit: str) -> str:
        site.status(unit)
        charted = [(runs, _control_chart(runs)) for runs in site.lab.standards(unit).values()]
        blanks = [
            r for r in reversed(site.lab.controls(unit)) if r.outcome and r.ticket.kind == "blank"
        ]
        return render_template(
            "controls.html", unit=unit, standards=charted[::-1], blanks=blanks[:10]
        )

    @app.get("/results")
    def results() -> str:
        search, unit = request.args.get("q", ""), request.args.get("unit") or None
        before = request.args.get("before", type=int)
        before = None if before is None else max(0, min(before, 2**31 - 1))
        rows = store.records.page(
            _PAGE + 1, Filter(search=search, unit=site.whose(unit)), before=before
        )
        older = (
            url_for("results", q=search, unit=unit, before=rows[-2][0]) if rows[_PAGE:] else None
        )
        results = [result for _, result in rows[:_PAGE]]
        return render_template("results.html", results=results, search=search, older=older)

    @app.get("/results/<unit>/<id>")
    def result(unit: str, id: str) -> str:
        result, unit = site.result(unit, id), site.own_unit or unit
        waiting = [order.label for _, order in store.commands.waiting(unit) if order.result == id]
        details = {
            "result": result,
            "chart": site.lab.trace_chart(result),
            "waiting": waiting,
        }
        return render_template("result.html", **details, **_forms(site, unit))


def _control_chart(runs: list[Result]) -> charts.Chart | None:
    if not ((limits := control_limits(runs)) and (setup := runs[0].setup)):
        return None
    return charts.control([deviations(run, limits) for run in runs], setup)


def _now(site: Site, unit: str) -> dict[str, Any]:
    status, live = site.status(unit), site.live_runs.get(unit)
    recent = [result for _, result in site.store.records.page(5, Filter(unit=site.whose(unit)))]
    chart = charts.live(live) if live else None
    running = {"live": live, "chart": chart, "provisional": site.live_runs.provisional(unit)}
    return {"unit": unit, "status": status, "results": recent, **running}


def _forms(site: Site, unit: str) -> dict[str, Any]:
    sent = request.args.get("sent")
    reply = site.store.commands.reply(checked(sent)) if sent else None
    return {"sent": sent, "reply": reply, "labels": site.lab.library(None, unit).members.counts()}
