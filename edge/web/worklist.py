"""The runs that wait: edit, move, remove and upload."""

from typing import Any, get_args

from flask import Blueprint, abort, render_template, url_for
from msgspec.structs import asdict
from wtforms import BooleanField, FileField
from wtforms.validators import DataRequired

from edge.errors import EnoseError
from edge.lab.fleet import Condition
from edge.records import Kind, RunDetails
from edge.web import fleet
from edge.web.forms import Choice, Number, Quantity, Text, uploaded
from edge.web.guard import person
from edge.web.orders import Editing, Order
from edge.web.site import PAGE_ROWS, page_start, site

screens = Blueprint("worklist", __name__)


class Move(Order):
    """Its button gives an entry and a position."""

    action = "move"

    def details(self) -> dict[str, Any]:
        entry, _, position = self.pressed.partition(" ")
        return {"entry": entry, "position": int(position[:6]) if position.isdecimal() else None}


class Remove(Order):
    action = "remove"

    def details(self) -> dict[str, Any]:
        return {"entry": self.pressed}


class Clear(Order):
    action = "remove"


class Place(Order):
    action, blames = "move", "position"
    position = Number("Position", 1, 10_000, whole=True)


class Edit(Editing):
    sample = Text("Sample")
    lot = Text("Lot")
    expected = Text("Claimed to be, or taught as", render_kw={"list": "labels"})
    kind = Choice("Kind", get_args(Kind))
    amount = Quantity("Amount", description="Of a training run.")
    operator = Text("Operator")
    library = Text("Library", render_kw={"list": "libraries"})

    def change(self, unit: str, old: RunDetails) -> str | None:
        if "training" in (old.kind, self.kind.data):
            person().must_be_analyst()
        return self.send("edit", unit, entry=old.id, details=self.changes())


class Upload(Order):
    blames = "file"
    file = FileField(
        "Worklist",
        [DataRequired("choose a file")],
        description="CSV or Excel, with a column sample, and any of lot, expected, kind, operator, "
        "library and repeats.",
    )
    all = BooleanField("Replace the runs that are waiting")

    def queue(self, unit: str) -> str | None:
        from edge.files.lists import read_worklist

        with uploaded([self.file.data]) as folder:
            runs = read_worklist(next(path for path in folder.rglob("*") if path.is_file()))
        return self.send("queue", unit, tickets=tuple(runs), all=self.all.data)


@screens.route("/units/<unit>/worklist", methods=["GET", "POST"])
def worklist(unit: str) -> str:
    condition, upload, clear = site.condition(unit), Upload(), Clear()
    upload.carry_out(lambda: upload.queue(unit))
    clear.give(unit, all=True)
    forms, skip = row_forms(condition) | fleet.command_forms(), page_start()
    return render_template(
        "worklist.html",
        **forms,
        unit=unit,
        condition=condition,
        entries=site.worklist(condition, skip + PAGE_ROWS)[skip:],
        queued=len(site.store.worklist) if site.own_unit else condition.status.queued,
        skip=skip,
        upload=upload,
        clear=clear,
    )


@screens.route("/units/<unit>/worklist/<id>", methods=["GET", "POST"])
def editing(unit: str, id: str) -> str:
    entries = site.worklist(site.condition(unit))
    if not (found := [(n, run) for n, run in enumerate(entries, 1) if run.id == id]):
        abort(404, "that run is no longer on the worklist")
    (position, old), back = found[0], url_for(".worklist", unit=unit)
    edit = Edit(**asdict(old) | {"amount": old.amount_text})
    edit.carry_out(lambda: edit.change(unit, old), back)
    (place := Place(position=position)).give(unit, back, entry=id)
    catalogue = site.lab.catalogue(unit)
    return render_template(
        "worklist-entry.html",
        unit=unit,
        entry=old,
        edit=edit,
        place=place,
        labels=(catalogue.find(old.library) or catalogue.get()).members.counts(),
        libraries=[library.name for library in catalogue.all()],
    )


def row_forms(condition: Condition) -> dict[str, Order]:
    forms: dict[str, Order] = {"move": Move(), "remove": Remove()}
    for form in forms.values():
        form.give(condition.unit)
    return forms


def entry(condition: Condition, id: str) -> RunDetails:
    for run in site.worklist(condition):
        if run.id == id:
            return run
    raise EnoseError("that run is no longer on the worklist, so nothing was started")
