"""Carry out each command that needs no hardware. Every face's actions end here."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from msgspec.structs import replace

from edge.config import Config
from edge.errors import EnoseError
from edge.lab import amending
from edge.lab.planning import Planner
from edge.library import Library, corrections, fitness
from edge.library.catalogue import Catalogue
from edge.library.guarantee import Guarantee
from edge.qc import limits
from edge.qc.register import Register
from edge.qc.review import follow_limits
from edge.records import Change, Command, Result, clean_label, now
from edge.store import Store

if TYPE_CHECKING:
    from edge.library.assessor import Assessor

T = TypeVar("T")


class Receipt(NamedTuple):
    message: str
    results: tuple[Result, ...] = ()  # that it changed
    waiting: str | None = None  # the id of a command that a hub holds for its unit


class Action:
    def __init__(self, store: Store, config: Config, order: Command) -> None:
        self._store, self._order, self._catalogue = store, order, Catalogue(store, config)
        self._config = config
        self._change = Change(now(), order.who or "unnamed", "", order.why or "")

    def perform(self) -> Receipt:
        """The caller holds a transaction."""
        match self._order.action:
            case "queue" | "edit" | "move" | "remove":
                return self._on_worklist()
            case "label" | "amend" | "void" | "unvoid":
                result = self._on_run(
                    self._store.records.find(self._given(self._order.result, "result"))
                )
                said = result.history[-1].what if result.history else "as it was"
                return Receipt(f"{result.id[:8]}: {said}", (result,))
            case "forget" | "unforget":
                return self._on_members()
            case "size" | "limits" | "release":
                return self._on_lot()
            case _:
                return self._on_library(self._catalogue.get(self._order.library))

    def reclassify(self, assessor_of: Callable[[Library], "Assessor"]) -> Receipt:
        """Outside any transaction, as fitting a library takes long."""
        from edge.lab.recording import reclassify  # needs NumPy

        revised = [
            reclassify(assessor_of(self._library_for(result)), result, self._change)
            for result in self._given(self._results(), "result")
        ]
        return Receipt(f"classified {len(revised)} again", tuple(revised))

    def _on_worklist(self) -> Receipt:
        order, planner = (
            self._order,
            Planner(self._store, self._catalogue, confirmed=self._order.confirm),
        )
        match order.action:
            case "queue":
                if order.all and len(self._store.worklist):
                    self._journal(planner.clear())
                runs = self._given([order.ticket] if order.ticket else order.tickets, "ticket")
                runs = [replace(run, library=run.library or order.library) for run in runs]
                return Receipt(planner.queue(runs, order.position))
            case "edit":
                return self._journal(
                    planner.edit(order.entry, self._given(order.details, "details"))
                )
            case "move":
                return self._journal(planner.move(order.entry, order.position))
            case _:
                return self._journal(planner.clear() if order.all else planner.remove(order.entry))

    def _on_run(self, result: Result) -> Result:
        order, change = self._order, self._change
        if order.action == "label":
            library = self._catalogue.for_teaching(
                order.library or result.library_of, confirmed=order.confirm
            )
            label = self._given(order.label, "label")
            if order.amount is not None:
                library = self._catalogue.for_amounts(library, order.amount_unit)
            truth = corrections.Truth(
                label, order.specimen, order.amount, "amount" in order.details
            )
            return corrections.label(library, result, truth, change, confirmed=order.confirm)
        library = self._catalogue.find(result.library_of) or self._catalogue.get()
        if order.action == "amend":
            return amending.amend(library, result, order.details, change)
        if order.action == "void":
            return amending.void(library, result, change)
        return amending.unvoid(library, result, change)

    def _on_members(self) -> Receipt:
        order, by_library = self._order, dict[str, list[Result]]()
        for result in self._results():
            by_library.setdefault(result.library_of, []).append(result)
        if not by_library:
            library = self._catalogue.get(order.library)
            if order.action == "forget":
                self._given(order.all, "result, or all")
            by_library[library.name] = library.members.results() if order.action == "forget" else []
        change = corrections.forget if order.action == "forget" else corrections.unforget
        changed = [
            result
            for name, results in by_library.items()
            for result in change(self._catalogue.get(name), results, self._change)
        ]
        done = "forgot" if order.action == "forget" else "took back"
        return Receipt(f"{done} {len(changed)} samples", tuple(changed))

    def _on_lot(self) -> Receipt:
        self._store.leave_format_1()
        receipt = on_lot(Register(self._store, publish=True), self._order, self._config)
        if self._order.action == "limits":
            follow_limits(self._store, clean_label(str(self._order.lot), "lot"), self._change)
        return receipt

    def _on_library(self, library: Library) -> Receipt:
        order = self._order
        match order.action:
            case "rename":
                old, new = (
                    self._given(order.label, "label"),
                    self._given(order.to, "new name in `to`"),
                )
                changed = corrections.rename(
                    library, old, new, self._change, confirmed=order.confirm
                )
                said = self._journal(f"library {library.name}: class {old} is now {new}")
                return Receipt(said.message, tuple(changed))
            case "sensors":
                numbers = ", ".join(map(str, sorted(set(order.without))))
                what = f"without sensor {numbers}" if numbers else "all sensors"
                self._catalogue.go_without(library, order.without, replace(self._change, what=what))
            case "configure":
                settings = self._given(order.settings, "setting")
                self._catalogue.configure(library, settings, confirmed=order.confirm)
                what = ", ".join(f"{key} = {value}" for key, value in order.settings.items())
            case "rearm":
                Guarantee(library).reset()
                what = "the drift alarm is cleared"
            case "recalibrate":
                afresh = order.new_period
                return self._journal(fitness.recalibrate(self._catalogue, library, afresh=afresh))
            case "use":
                self._store.libraries.use(library.name)
                what = "it is the current one"
            case "delete":
                self._given(order.library, "library")
                self._catalogue.delete(library)
                what = "deleted"
            case _:
                raise EnoseError(f"{order.action} needs the unit's service")
        return self._journal(f"library {library.name}: {what}")

    def _results(self) -> list[Result]:
        ids = [self._order.result] if self._order.result else self._order.results
        return [self._store.records.find(id) for id in ids]

    def _library_for(self, result: Result) -> Library:
        return self._catalogue.get(self._order.library or result.library_of)

    def _journal(self, what: str) -> Receipt:
        self._store.notices.note(replace(self._change, what=what))
        return Receipt(what)

    def _given(self, value: T | None, what: str) -> T:
        if not value:
            raise EnoseError(f"a {self._order.action} command needs a {what}")
        return value


def on_lot(register: Register, order: Command, config: Config) -> Receipt:
    """A hub does these itself, since a lot may be measured on several units."""
    if not order.lot:
        raise EnoseError(f"a {order.action} command needs a lot")
    change = Change(now(), order.who or "unnamed", "", order.why or "")
    if order.action == "size":
        lot = register.set_size(order.lot, order.size, change)
        return Receipt(f"lot {lot.lot} {lot.history[-1].what}")
    if order.action == "limits":
        if not order.limits:
            raise EnoseError("a limits command needs `limits`: the least and the most, or null")
        lot = register.set_limits(
            order.lot, limits.checked(*order.limits, order.amount_unit), change
        )
        return Receipt(f"lot {lot.lot} {lot.history[-1].what}")
    lot = register.release(
        order.lot,
        change,
        lab=config.certificate.lab or "",
        customer=order.customer or "",
        supplier=order.supplier or "",
    )
    return Receipt(f"lot {lot.lot} is released as {lot.releases[-1].number}")
