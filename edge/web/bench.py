"""The operator's screen: measure, abort, queue and teach."""

from typing import Any

from flask import Blueprint, render_template, session
from msgspec.structs import replace

from edge.errors import EnoseError
from edge.lab.fleet import Condition
from edge.library import Library
from edge.library.progress import progress
from edge.records import RunDetails, new_batch
from edge.web import fleet, worklist
from edge.web.card import Card, card_of
from edge.web.forms import NEEDED, Choice, Number, Quantity, Text
from edge.web.guard import person
from edge.web.orders import Order
from edge.web.site import site

screens = Blueprint("bench", __name__)
_SHOWN = 5  # of the worklist, and of the latest results


class Run(Order):
    sample = Text("Sample")
    lot = Text("Lot")
    expected = Text("Claimed to be", render_kw={"list": "labels"})
    kind = Choice("Kind", ["sample", "blank", "standard"], default="sample")
    library = Choice("Library", none="the current one")
    repeats = Number("Repeats", 1, 99, whole=True)

    def start(self, condition: Condition) -> str | None:
        """What is typed comes first. Otherwise it is the very run that the button named."""
        typed = self.details()
        repeats = typed.pop("repeats", 1)
        run, specimen = RunDetails(**typed), None
        if run == RunDetails() and self.pressed.startswith("next "):
            run = worklist.entry(condition, self.pressed.removeprefix("next "))
        elif run == RunDetails() and self.pressed.startswith("again "):
            result = site.result(condition.unit, self.pressed.removeprefix("again "))
            run, specimen = replace(result.ticket, id=None, operator=None), result.specimen
        return _start(self, condition, run, repeats, specimen)


class Teach(Order):
    label = Text("What it is", NEEDED, render_kw={"list": "labels"})
    specimen = Text("Bottle or batch", description="Give each bottle its own name.")
    repeats = Number("Repeats", 1, 99, whole=True, description="Runs from this bottle.")
    amount = Quantity("Amount", description="If it is known, like 12.5 ppm.")
    library = Text(
        "Library", render_kw={"list": "libraries"}, description="A new name makes a new one."
    )

    def start(self, condition: Condition) -> str | None:
        """Repeats are of one specimen, and a queued run's specimen is its lot."""
        repeats = self.repeats.data or 1
        specimen = self.specimen.data or (new_batch() if repeats > 1 else None)
        run = RunDetails(
            kind="training",
            expected=self.label.data,
            lot=specimen,
            amount=self.amount.number,
            amount_unit=self.amount.unit,
            library=self.library.data,
        )
        said = _start(self, condition, run, repeats)
        session["teaching"] = self.details()
        return said


class Abort(Order):
    def stop(self, condition: Condition) -> None:
        running = condition.status.running
        if running and self.pressed != running.id:
            raise EnoseError("that run has ended, and another has begun: nothing was aborted")
        self.send("abort", condition.unit)


@screens.route("/", methods=["GET", "POST"])
def home() -> str:
    return bench(site.own_unit) if site.own_unit else fleet.units()


@screens.route("/units/<unit>", methods=["GET", "POST"])
def bench(unit: str) -> str:
    condition = site.condition(unit)
    names = [library.name for library in site.lab.catalogue(unit).all()]
    run, teach, abort = Run(), Teach(**session.get("teaching", {})), Abort()
    run.library.offer(names)
    run.carry_out(lambda: run.start(condition))
    teach.carry_out(lambda: teach.start(condition))
    abort.carry_out(lambda: abort.stop(condition))
    forms = worklist.row_forms(condition) | fleet.unit_forms(unit)
    return render_template(
        "bench.html", **_now(condition), **forms, run=run, teach=teach, abort=abort, libraries=names
    )


@screens.get("/units/<unit>/now")
def now(unit: str) -> str:
    """The parts of the bench that its script keeps fresh."""
    return render_template("bench-now.html", **_now(site.condition(unit)))


def _start(
    form: Order, condition: Condition, run: RunDetails, repeats: int, specimen: str | None = None
) -> str | None:
    """The first run starts now, and its repeats go to the head of the worklist."""
    unit, run = (
        condition.unit,
        replace(run, operator=person().name or run.operator or form.known_name()),
    )
    runs = (replace(run, id=None),) * repeats
    if form.pressed == "queue":
        return form.send("queue", unit, tickets=runs)
    form.send("measure", unit, ticket=run, specimen=specimen)
    try:
        if runs[1:]:
            form.send("queue", unit, tickets=runs[1:], position=1)
    except EnoseError as error:
        return f"the run has started, but its repeats are not queued: {error}"
    return None  # the card says what is happening


def _now(condition: Condition) -> dict[str, Any]:
    unit, card = condition.unit, card_of(condition)
    library = _library_in_hand(condition, card)
    return {
        "unit": unit,
        "condition": condition,
        "card": card,
        "entries": site.worklist(condition, _SHOWN),
        "queued": len(site.store.worklist) if site.own_unit else condition.status.queued,
        "results": site.lab.results(last=_SHOWN, unit=unit)[::-1],
        "library": library,
        "progress": progress(library),
    }


def _library_in_hand(condition: Condition, card: Card) -> Library:
    """The one that is being taught or, if none is, the current one."""
    running, catalogue = condition.status.running, site.lab.catalogue(condition.unit)
    run = running.details if running else card.answer.ticket if card.answer else RunDetails()
    taught = catalogue.find(run.library_of) if run.kind == "training" else None
    return taught or catalogue.get()
