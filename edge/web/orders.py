"""Forms become the same commands that the button and MQTT give."""

from typing import Any, get_args

from flask import Flask, abort, redirect, request, url_for

from edge.records import Action, Kind, RunDetails, clean_label, sensor_numbers
from edge.web.site import Site


def install(app: Flask, site: Site) -> None:
    @app.post("/units/<unit>")
    def order(unit: str) -> Any:
        site.status(unit)
        match request.form.get("action"):
            case "measure" | "abort" | "update" as action:
                sent = _issue(site, unit, action)
            case "teach":
                sent = _issue(site, unit, "teach", label=_label(), **_given("specimen"))
            case "queue" if request.form.get("kind") in get_args(Kind):
                ticket = RunDetails(**_given("kind", "sample", "lot", "operator", "expected"))
                sent = _issue(site, unit, "queue", ticket=ticket)
            case "sensors":
                without = sensor_numbers(request.form.get("without", ""))
                sent = _issue(site, unit, "sensors", without=without, **_author())
            case _:
                abort(400, "There is no such action.")
        return redirect(url_for("unit", unit=unit, sent=sent), 303)

    @app.post("/results/<unit>/<id>")
    def label(unit: str, id: str) -> Any:
        site.result(unit, id)
        said = {"result": id, "label": _label(), **_given("specimen"), **_author()}
        sent = _issue(site, site.own_unit or unit, "label", **said)
        return redirect(url_for("result", unit=unit, id=id, sent=sent), 303)


def _issue(site: Site, unit: str, action: Action, **details: Any) -> str | None:
    """The id of a command that is still waiting, if any."""
    return site.lab.do(action, unit, **details).waiting


def _label() -> str:
    return clean_label(request.form.get("label", ""))


def _given(*keys: str) -> dict[str, Any]:
    return {
        key: clean_label(text, key) for key in keys if (text := request.form.get(key, "").strip())
    }


def _author() -> dict[str, Any]:
    return {"who": f"the page, from {request.remote_addr}"} | _given("who", "why")
