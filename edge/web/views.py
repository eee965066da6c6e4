"""What each address shows or does."""

import time
from typing import Any

from flask import Flask, Response, abort, redirect, render_template, request, url_for
from msgspec import ValidationError, convert
from werkzeug.exceptions import HTTPException

from edge.config import Config
from edge.errors import EnoseError
from edge.files import charts
from edge.link.board import Board
from edge.records import Action, Name, Result, Status, clean_label, command
from edge.store import Store
from edge.trace import Trace
from edge.web.surveys import Surveys

_PAGE = 50
_REPLY_WAIT_S = 1.0
_LABEL_VALID_S = 366 * 86_400.0  # a unit may be offline for weeks


class Site:
    def __init__(self, store: Store, config: Config, board: Board, own_unit: str | None) -> None:
        self._store, self._board, self.own_unit = store, board, own_unit
        self._surveys = Surveys(store, config)

    def units(self) -> Any:
        if self.own_unit:
            return self.unit(self.own_unit)
        statuses, rejects = self._store.fleet.statuses(), self._store.fleet.rejects(10)
        return render_template("units.html", statuses=statuses, rejects=rejects)

    def unit(self, unit: str) -> str:
        return render_template("unit.html", **self._now(unit), **self._common(unit))

    def now(self, unit: str) -> str:
        """The part of a unit's page that its script keeps fresh."""
        return render_template("now.html", **self._now(unit))

    def order(self, unit: str) -> Any:
        self._status(unit)
        action = request.form.get("action")
        if action not in ("measure", "teach", "abort", "update"):
            abort(400, "There is no such action.")
        details = _names("label", "specimen") if action == "teach" else {}
        sent = self._issue(unit, convert(action, Action), **details)
        return redirect(url_for("unit", unit=unit, sent=sent), 303)

    def results(self) -> str:
        search, unit = request.args.get("q", ""), request.args.get("unit") or None
        before = request.args.get("before", type=int)
        before = None if before is None else max(0, min(before, 2**31 - 1))
        rows = self._store.records.page(
            _PAGE + 1, before=before, search=search, unit=unit and _name(unit)
        )
        older = (
            url_for("results", q=search, unit=unit, before=rows[-2][0]) if rows[_PAGE:] else None
        )
        results = [result for _, result in rows[:_PAGE]]
        return render_template("results.html", results=results, search=search, older=older)

    def result(self, unit: str, id: str) -> str:
        result, chart = self._result(unit, id), None
        packed = self._store.records.trace(id, result.unit)
        missing = "" if packed else "There is no trace here."
        if packed and result.setup:
            try:
                chart = charts.trace(Trace.unpack(packed), result.setup)
            except EnoseError as error:
                missing = str(error)
        waiting = [c.label for _, c in self._store.commands.waiting(unit) if c.result == id]
        details = {"result": result, "chart": chart, "missing": missing, "waiting": waiting}
        return render_template("result.html", **details, **self._common(self.own_unit or unit))

    def label(self, unit: str, id: str) -> Any:
        self._result(unit, id)
        details = {"result": id, "valid_s": _LABEL_VALID_S, **_names("label", "specimen")}
        sent = self._issue(self.own_unit or unit, "label", **details)
        return redirect(url_for("result", unit=unit, id=id, sent=sent), 303)

    def library(self, unit: str) -> str:
        whose = self._whose(_name(unit))
        counts, survey = self._store.library.counts(whose), self._surveys.get(whose)
        return render_template("library.html", unit=unit, counts=counts, survey=survey)

    def _whose(self, unit: str) -> str | None:
        """A unit's own store holds only its records, some perhaps under an earlier name."""
        return None if self.own_unit else unit

    def _now(self, unit: str) -> dict[str, Any]:
        status, live = self._status(unit), self._board.get(unit)
        recent = [result for _, result in self._store.records.page(5, unit=self._whose(unit))]
        chart = charts.live(live) if live else None
        running = {"live": live, "chart": chart, "provisional": self._board.provisional(unit)}
        return {"unit": unit, "status": status, "results": recent, **running}

    def _common(self, unit: str) -> dict[str, Any]:
        sent = request.args.get("sent")
        reply = self._store.commands.reply(unit, _name(sent)) if sent else None
        labels = self._store.library.counts(self._whose(unit))
        return {"sent": sent, "reply": reply, "labels": labels}

    def _issue(self, unit: str, action: Action, **details: Any) -> str:
        order, deadline = command(action, **details), time.monotonic() + _REPLY_WAIT_S
        self._store.commands.issue(unit, order)
        status = self._store.fleet.statuses(unit).get(unit)
        while status and status.state != "offline" and time.monotonic() < deadline:
            if self._store.commands.reply(unit, order.id):
                break
            time.sleep(0.02)
        return order.id

    def _status(self, unit: str) -> Status:
        return self._store.fleet.statuses(_name(unit)).get(unit) or abort(
            404, "There is no such unit."
        )

    def _result(self, unit: str, id: str) -> Result:
        return self._store.records.get(_name(id), self._whose(_name(unit))) or abort(
            404, "There is no such result."
        )


def install(app: Flask, site: Site) -> None:
    app.jinja_env.globals.update(own_unit=site.own_unit)
    app.get("/")(site.units)
    app.get("/units/<unit>")(site.unit)
    app.post("/units/<unit>")(site.order)
    app.get("/units/<unit>/now")(site.now)
    app.get("/units/<unit>/library")(site.library)
    app.get("/results")(site.results)
    app.get("/results/<unit>/<id>")(site.result)
    app.post("/results/<unit>/<id>")(site.label)

    @app.errorhandler(EnoseError)
    @app.errorhandler(403)
    @app.errorhandler(404)
    def explain(error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return Response(render_template("error.html", message=error.description), error.code)
        return Response(render_template("error.html", message=str(error)), 400)


def _name(text: str) -> str:
    try:
        return str(convert(text, Name))
    except ValidationError:
        abort(404, "There is nothing by that name.")


def _names(required: str, *optional: str) -> dict[str, str]:
    given = [required, *(key for key in optional if request.form.get(key, "").strip())]
    return {key: clean_label(request.form.get(key, ""), key) for key in given}
