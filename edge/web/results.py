"""Results: their list, and one with its corrections."""

from typing import Any

from flask import Blueprint, render_template, request

from edge.records import Result
from edge.web import fleet
from edge.web.filters import Filters
from edge.web.forms import NEEDED, Quantity, Text
from edge.web.orders import Editing, Order
from edge.web.site import PAGE_ROWS, site

screens = Blueprint("results", __name__)


class Amend(Editing):
    action = "amend"
    sample = Text("Sample")
    lot = Text("Lot")
    expected = Text("Claimed to be", render_kw={"list": "labels"})
    operator = Text("Operator")
    why = Text("Why", NEEDED)

    def details(self) -> dict[str, Any]:
        return {"details": self.changes()}


class Label(Order):
    action, blames = "label", "label"
    label = Text("What it really was", NEEDED, render_kw={"list": "labels"})
    specimen = Text("Bottle or batch")
    amount = Quantity("Amount", description="If it is known, like 12.5 ppm.")
    library = Text("Library", render_kw={"list": "libraries"}, description="If not its own.")

    def details(self) -> dict[str, Any]:
        said = super().details() | {"amount": self.amount.number, "amount_unit": self.amount.unit}
        if self.amount.object_data and not self.amount.data:
            said["details"] = {"amount": None}
        return said


class Void(Order):
    action = "void"
    why = Text("Why", NEEDED)


class Unvoid(Order):
    action = "unvoid"
    why = Text("Why", NEEDED)


class Forget(Order):
    action = "forget"


class Unforget(Order):
    action = "unforget"


class Reclassify(Order):
    action = "reclassify"


@screens.get("/results")
def results() -> str:
    filters, rows, total = Filters(), [], 0
    if chosen := filters.chosen():
        before = request.args.get("before", type=int)
        before = None if before is None else max(0, min(before, 2**31 - 1))
        rows = site.store.records.page(PAGE_ROWS + 1, chosen, before=before)
        is_all = before is None and len(rows) <= PAGE_ROWS
        total = len(rows) if is_all else site.store.records.count(chosen)
    return render_template(
        "results.html",
        filters=filters,
        results=[result for _, result in rows[:PAGE_ROWS]],
        total=total,
        older=rows[-2][0] if rows[PAGE_ROWS:] else None,
    )


@screens.route("/results/<unit>/<id>", methods=["GET", "POST"])
def result(unit: str, id: str) -> str:
    result = site.result(unit, id)
    unit, catalogue = site.own_unit or unit, site.lab.catalogue(unit)
    forms = fleet.command_forms() | _corrections(unit, result)
    library = catalogue.find(result.library_of)
    in_a_lot = result.ticket.lot and result.ticket.kind == "sample"
    lots = site.lab.lots(lot=result.ticket.lot) if in_a_lot else []
    return render_template(
        "result.html",
        **forms,
        unit=unit,
        result=result,
        lot=next(iter(lots), None),
        chart=site.lab.trace_chart(result),
        labels=library.members.counts() if library else (),
        libraries=[library.name for library in catalogue.all()],
    )


def _corrections(unit: str, result: Result) -> dict[str, Any]:
    ticket = result.ticket
    amend = Amend(
        sample=ticket.sample, lot=ticket.lot, expected=ticket.expected, operator=ticket.operator
    )
    label = Label(label=result.taught, specimen=result.specimen, amount=result.known_amount_text)
    forms = [amend, label, Void(), Unvoid(), Forget(), Unforget(), Reclassify()]
    for form in forms:
        form.give(unit, result=result.id)
    return {form.key: form for form in forms}
