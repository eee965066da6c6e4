"""A unit's libraries: their members, their care and their settings."""

from typing import Any

from flask import Blueprint, render_template, request, url_for
from msgspec.structs import asdict
from wtforms import BooleanField

from edge.errors import EnoseError
from edge.library import Library
from edge.library.progress import progress
from edge.records import sensor_numbers
from edge.web import fleet
from edge.web.forms import NEEDED, Choice, Number, Text
from edge.web.orders import Editing, Order
from edge.web.site import PAGE_ROWS, page_start, site

screens = Blueprint("libraries", __name__)


class Use(Order):
    action = "use"


class Delete(Order):
    action = "delete"


class Rearm(Order):
    action = "rearm"


class Recalibrate(Order):
    action = "recalibrate"
    new_period = BooleanField("Start again, as the sensors have changed again")


class Rename(Order):
    action, blames = "rename", "to"
    label = Text("Class", NEEDED, render_kw={"list": "labels"})
    to = Text("New name", NEEDED, description="To an existing name, this merges the two.")


class Sensors(Order):
    action, blames = "sensors", "without"
    without = Text("Leave out", description="Numbers, like 3, 7. Empty uses every sensor.")

    def details(self) -> dict[str, Any]:
        return {"without": sensor_numbers(self.without.data or "")}


class Forget(Order):
    action = "forget"

    def details(self) -> dict[str, Any]:
        if not (ticked := request.form.getlist("results")):
            raise EnoseError("tick the samples to take out")
        return {"results": tuple(ticked)}


class Empty(Order):
    action = "forget"

    def details(self) -> dict[str, Any]:
        return {"all": True}


class Unforget(Order):
    action = "unforget"


class Configure(Editing):
    action = "configure"
    name = Choice("Method", ["learned", "paper"])
    k = Number("Neighbours", 1, 100, whole=True)
    significance = Number("Error rate allowed", 1e-6, 0.999)
    novelty = Number("Genuine samples unknown", 1e-6, 0.999)
    per_class = BooleanField("Hold the error rate in each class")
    injection = Choice("Injection", ["syringe", "pump"])
    baseline_s = Number("Baseline (s)", 1, 3600)
    reaction_s = Number("Reaction (s)", 1, 86_400)
    purge_s = Number("Purge (s)", 0, 86_400)
    pump_s = Number("Sample pump (s)", 0.1, 86_400)
    amount_unit = Text("Unit of amounts")

    def details(self) -> dict[str, Any]:
        return {"settings": self.changes()}


@screens.route("/units/<unit>/library", methods=["GET", "POST"])
def library(unit: str) -> str:
    condition, chosen = site.condition(unit), site.library(unit)
    is_old = site.lab.is_hub and not condition.status.unit_id  # release 0.1.0 has one library
    forms = fleet.command_forms() | _forms(unit, chosen, None if is_old else chosen.name)
    infos, label, skip = site.lab.libraries(unit), request.args.get("label"), page_start()
    ids = [row.id for row in reversed(chosen.members.rows()) if label in (None, row.taught)]
    return render_template(
        "library.html",
        **forms,
        unit=unit,
        library=chosen,
        infos=infos,
        info=next(info for info in infos if info.name == chosen.name),
        progress=progress(chosen),
        members=site.store.records.some(ids[skip : skip + PAGE_ROWS], chosen.unit)[::-1],
        total=len(ids),
        skip=skip,
        survey=site.surveys.get(chosen),
    )


def _forms(unit: str, chosen: Library, name: str | None) -> dict[str, Any]:
    forms = [Use(), Rearm(), Recalibrate(), Rename(), Forget(), Empty(), Unforget()]
    forms.append(Sensors(without=", ".join(map(str, chosen.without))))
    settings = asdict(chosen.method) | asdict(chosen.config.protocol.timing)
    forms.append(Configure(**settings, amount_unit=chosen.settings.amount_unit))
    for form in forms:
        form.give(unit, library=name)
    (delete := Delete()).give(unit, url_for(".library", unit=unit), library=name)
    return {form.key: form for form in (*forms, delete)}
