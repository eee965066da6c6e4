"""Lots: their list, and one with its size, its limits and its release."""

from typing import Any

from flask import Blueprint, render_template

from edge.errors import EnoseError
from edge.records import Lot, same_unit, with_unit
from edge.web.filters import Filters
from edge.web.forms import NEEDED, Number, Quantity, Text
from edge.web.orders import Order
from edge.web.site import PAGE_ROWS, page_start, site

screens = Blueprint("lots", __name__)


class Size(Order):
    action, blames = "size", "size"
    size = Number("Samples", 0, 10**6, whole=True, description="It cannot pass with fewer.")


class Expect(Size):
    """A lot of which nothing is measured yet."""

    lot = Text("Lot", NEEDED)


class Limits(Order):
    action, blames = "limits", "most"
    least = Quantity("At least")
    most = Quantity("At most", description="Leave both empty for no limits.")

    def details(self) -> dict[str, Any]:
        least, most = self.least, self.most
        if not same_unit(least.unit, most.unit):
            raise EnoseError("give both limits in one unit")
        return {"limits": (least.number, most.number), "amount_unit": most.unit or least.unit}


class Release(Order):
    customer = Text("Customer")
    supplier = Text("Supplier")
    why = Text("Remark")
    who = Text("Your name", NEEDED)

    def release(self, lot: Lot) -> str | None:
        """Its button carries a fingerprint of what the analyst was looking at."""
        with site.store.db.write():
            if self.pressed != site.lab.lot(lot.lot).basis:
                raise EnoseError("this lot has just changed, and was not released: review it again")
            return self.send("release", None, lot=lot.lot, **self.details())


@screens.route("/lots", methods=["GET", "POST"])
def lots() -> str:
    (expect := Expect()).give(None)
    filters, skip, found, total = Filters(of_lots=True), page_start(), [], 0
    if chosen := filters.chosen():
        found = site.lab.register.matching(chosen, last=PAGE_ROWS, skip=skip)[::-1]
        total = site.store.lots.count(chosen)
    return render_template(
        "lots.html", filters=filters, lots=found, total=total, skip=skip, expect=expect
    )


@screens.route("/lots/one", methods=["GET", "POST"])
def lot() -> str:
    found = site.lot()
    size, limits, release = Size(size=found.size), Limits(**_as_typed(found)), Release()
    size.give(None, lot=found.lot)
    limits.give(None, lot=found.lot)
    release.carry_out(lambda: release.release(found))
    runs = site.lab.register.runs(found)
    return render_template(
        "lot.html",
        found=found,
        results=runs,
        controls=site.lab.controls_around(runs),
        issued={r.number for r in found.releases if site.store.certificates.get(r.number)},
        size=size,
        limits=limits,
        release=release,
    )


def _as_typed(lot: Lot) -> dict[str, str]:
    if not (limits := lot.limits):
        return {}
    ends = {"least": limits.least, "most": limits.most}
    return {key: with_unit(f"{n:.12g}", limits.unit) for key, n in ends.items() if n is not None}
