"""The Lab: one method for each action and each question, whichever face asks."""

import getpass
import math
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from edge import updates
from edge.errors import EnoseError, NotYet, Question
from edge.lab.actions import Action, Receipt, on_lot
from edge.lab.home import Home
from edge.lab.mailbox import Mailbox, OnPhase, ServiceLink
from edge.lab.questions import Questions
from edge.records import RUN_ACTIONS, Command, Phase, Reply, Result, RunDetails, command
from edge.records import Action as ActionName

if TYPE_CHECKING:
    from edge.files.lists import Listed
    from edge.files.recordings import ImportOptions
    from edge.library.importing import Imported

_REPLY_WAIT_S, _VALID_S = 1.0, 30.0
_PATIENT_S = 366 * 86_400.0  # for what starts no pump, since a unit may be offline for weeks


class Lab(Questions):
    """Each action also takes `who`, `why`, `library` and `confirm` and, on a hub, `unit`.

    An action that looks like a slip raises `Question`, until it is given `confirm=True`.
    """

    def __init__(self, home: Home | Path | str | None = None, *, hub: bool | None = None) -> None:
        super().__init__(home, hub=hub)
        self.service: ServiceLink = Mailbox(self.home)

    def measure(
        self, ticket: RunDetails | None = None, on_phase: OnPhase = lambda _: None, **said: Any
    ) -> Result:
        """With no details, the next run on the worklist. It returns when the result is stored."""
        return self._run(command("measure", ticket=ticket, **said), on_phase)

    def teach(
        self,
        label: str,
        on_phase: OnPhase = lambda _: None,
        *,
        amount: float | None = None,
        **said: Any,
    ) -> Result:
        """Give `amount` if that is known, and `amount_unit` if the library has none yet."""
        return self._run(command("teach", label=label, amount=_plain(amount), **said), on_phase)

    def abort(self, **said: Any) -> Receipt:
        return self.do("abort", **said)

    def queue(self, runs: Iterable[RunDetails], *, replacing: bool = False, **said: Any) -> Receipt:
        """With `replacing`, they take the place of all that wait."""
        return self.do("queue", tickets=tuple(runs), all=replacing, **said)

    def edit(self, entry: str | int, details: dict[str, str | None], **said: Any) -> Receipt:
        """An entry of the worklist is given by its id, or by its position from 1."""
        return self.do("edit", entry=str(entry), details=details, **said)

    def move(self, entry: str | int, position: int, **said: Any) -> Receipt:
        return self.do("move", entry=str(entry), position=position, **said)

    def remove(self, entry: str | int | None = None, **said: Any) -> Receipt:
        """One entry or, with `all=True`, the whole worklist."""
        return self.do("remove", entry=None if entry is None else str(entry), **said)

    def label(
        self,
        id: str,
        label: str,
        specimen: str | None = None,
        *,
        amount: float | None = None,
        **said: Any,
    ) -> Receipt:
        said["amount"] = _plain(amount)
        return self._on_run("label", id, label=label, specimen=specimen, **said)

    def amend(self, id: str, why: str, **said: Any) -> Receipt:
        """Give any of `lot`, `sample`, `expected` and `operator`. None clears one."""
        details = {
            key: said.pop(key) for key in ("lot", "sample", "expected", "operator") if key in said
        }
        return self._on_run("amend", id, details=details, why=why, **said)

    def void(self, id: str, why: str, **said: Any) -> Receipt:
        return self._on_run("void", id, why=why, **said)

    def unvoid(self, id: str, why: str, **said: Any) -> Receipt:
        return self._on_run("unvoid", id, why=why, **said)

    def reclassify(self, id: str, **said: Any) -> Receipt:
        return self._on_run("reclassify", id, **said)

    def forget(self, *ids: str, **said: Any) -> Receipt:
        """These samples or, with `all=True`, the whole library."""
        return self._on_runs("forget", ids, **said)

    def unforget(self, *ids: str, **said: Any) -> Receipt:
        """These samples or, with none, all that the last forget took away."""
        return self._on_runs("unforget", ids, **said)

    def rename(self, label: str, to: str, **said: Any) -> Receipt:
        """A class. To an existing name, this merges the two."""
        return self.do("rename", label=label, to=to, **said)

    def go_without(self, sensors: Sequence[int], **said: Any) -> Receipt:
        return self.do("sensors", without=tuple(sensors), **said)

    def configure(self, settings: dict[str, Any], **said: Any) -> Receipt:
        return self.do("configure", settings=settings, **said)

    def rearm(self, **said: Any) -> Receipt:
        return self.do("rearm", **said)

    def recalibrate(self, **said: Any) -> Receipt:
        """Begin a sensor period, and queue the known samples that will make the library fit."""
        return self.do("recalibrate", **said)

    def use(self, library: str, **said: Any) -> Receipt:
        return self.do("use", library=library, **said)

    def delete(self, library: str, **said: Any) -> Receipt:
        return self.do("delete", library=library, **said)

    def set_size(self, lot: str, size: int, **said: Any) -> Receipt:
        return self.do("size", lot=lot, size=size, **said)

    def set_limits(
        self, lot: str, least: float | None = None, most: float | None = None, **said: Any
    ) -> Receipt:
        """On its amount, in `amount_unit` or else in its library's. With neither, it has none."""
        return self.do("limits", lot=lot, limits=(_plain(least), _plain(most)), **said)

    def release(self, lot: str, **said: Any) -> Receipt:
        return self.do("release", lot=lot, **said)

    def import_recordings(
        self,
        files: Iterable["Listed"],
        options: "ImportOptions",
        library: str | None = None,
        *,
        confirm: bool = False,
    ) -> "Imported":
        """An earlier import of the same files with other options is replaced."""
        from edge.library.importing import Importer

        catalogue = self._own().catalogue()
        found = catalogue.find(library) or catalogue.draft(str(library), confirmed=confirm)
        collection = self.read(files, options, found)
        if not collection.labelled:
            catalogue.get(library)  # only teaching makes a library
        with self.judging:
            importer = Importer(collection, found, self.assessor, self.home.unit)
            with self.store.db.write():
                imported = importer.commit(confirmed=confirm)
                self.changed()
            self.assessor(catalogue.get(library)).samples()  # caches their features for the service
        return imported

    def import_library(
        self, path: Path, library: str | None = None, *, confirm: bool = False, fleet: bool = False
    ) -> int:
        """Returns how many samples were new."""
        from edge.library.sharing import LibraryImport

        names, least = {self.home.unit, *self.home.names}, self.home.config.protocol.min_response
        file = LibraryImport(Path(path), least, names, fleet=fleet)
        with self._own().store.db.write():
            self.changed()
            return file.into(self.catalogue(), library, confirmed=confirm)

    def pool(self, units: Sequence[str], path: Path, library: str | None = None) -> dict[str, Any]:
        """On a hub: write these units' samples as one library, and return its validation."""
        from edge.library.pooling import pool

        if not self.is_hub:
            raise EnoseError("only a hub holds the samples of several units")
        if Path(path).suffix.lower() != ".zip":  # or a unit's name could be taken for the file
            raise EnoseError(f"give the file first, with a name that ends in .zip, not {path}")
        if len(units := list(dict.fromkeys(units))) < 2:
            raise EnoseError("give at least two units; `enose export library` does for one")
        name = self.library(library, units[0]).name
        return pool([self.library(name, unit) for unit in units], Path(path))

    def do(self, action: ActionName, unit: str | None = None, **details: Any) -> Receipt:
        """Any command, by its name and fields as in MQTT. It does not wait for a measurement."""
        details["who"] = details.get("who") or getpass.getuser()
        valid_s = _VALID_S if action in RUN_ACTIONS else _PATIENT_S
        order = command(action, valid_s=valid_s, **details)
        if self.is_hub and action in ("size", "limits", "release"):
            return on_lot(self.register, order, self.home.config)
        if self.is_hub:
            return self._forward(str(self.whose(unit)), order)
        if action in RUN_ACTIONS:
            return Receipt(_accepted(self.service.send(order)).message)
        return self.perform(order)

    def perform(self, order: Command) -> Receipt:
        """Here and now, on this unit. Its reply is stored with it, so a repeat does nothing."""
        action, receipt = Action(self.store, self.home.config, order), None
        if order.action == "reclassify":
            with self.judging:
                receipt = action.reclassify(self.assessor)
        elif order.action == "update":
            updates.request(self.home.path)
            receipt = Receipt("looking for an update")
        with self.store.db.write():
            receipt = receipt or action.perform()
            self.store.commands.answer(
                self.home.unit, replace(order, tickets=()), reply_to(order, receipt)
            )
            self.changed()
        return receipt

    def changed(self) -> None:
        """Decide the lots again, and let a running service know."""
        with self.store.db.write():
            self.register.refresh()
            self.store.db.put("changed", str(time.time_ns()))

    def _run(self, order: Command, on_phase: OnPhase) -> Result:
        order = replace(order, expires=time.time() + _VALID_S)  # the rig may have just started
        id = str(_accepted(self._own().service.send(order)).result)
        try:
            return self.service.follow(id, on_phase)
        except (KeyboardInterrupt, SystemExit):
            with suppress(EnoseError):
                self.service.send(command("abort"))
            raise

    def _on_run(self, action: ActionName, id: str, unit: str | None = None, **said: Any) -> Receipt:
        result = self.result(id, unit)
        return self.do(action, result.unit, result=result.id, **said)

    def _on_runs(
        self, action: ActionName, ids: Sequence[str], unit: str | None = None, **said: Any
    ) -> Receipt:
        results = [self.result(id, unit) for id in ids]
        if self.is_hub and len({result.unit for result in results}) > 1:
            raise EnoseError("give the samples of one unit at a time")
        unit = results[0].unit if results else unit
        return self.do(action, unit, results=tuple(result.id for result in results), **said)

    def _forward(self, unit: str, order: Command) -> Receipt:
        """Only a unit changes its own records. The hub hears of it as of any other change."""
        status = self.store.fleet.statuses(unit).get(unit)
        if status and not status.unit_id and not _fits_first_release(order):
            raise EnoseError(f"{unit} runs release 0.1.0, which cannot do that: update it")
        if len(order.tickets) == 1:
            order = replace(order, ticket=order.tickets[0], tickets=())
        self.store.commands.issue(unit, order)
        deadline = time.monotonic() + _REPLY_WAIT_S
        while status and status.state is not Phase.OFFLINE and time.monotonic() < deadline:
            if reply := self.store.commands.reply(order.id):
                return Receipt(_accepted(reply).message or "done")
            time.sleep(0.02)
        return Receipt(f"{unit} has not answered yet; the command waits for it", waiting=order.id)

    def _own(self) -> "Lab":
        if self.is_hub:
            raise EnoseError("this is a hub: do that on a unit")
        return self


def _fits_first_release(order: Command) -> bool:
    """Release 0.1.0 would refuse any other action in a decoder's words, and ignore new fields."""
    known = ("measure", "teach", "abort", "label", "update", "queue", "sensors")
    parts: list[Command | RunDetails] = [order, order.ticket or RunDetails(), *order.tickets]
    is_new = any(part.library or part.amount is not None for part in parts)
    return order.action in known and not (is_new or order.all or order.tickets[1:])


def reply_to(order: Command, receipt: Receipt) -> Reply:
    result = receipt.results[0].id if len(receipt.results) == 1 else None
    return Reply(id=order.id, ok=True, message=receipt.message[:1000], result=result)


def _plain(amount: float | None) -> float | None:
    """A notebook's number may be NumPy's. JSON would turn NaN or infinity into no amount."""
    if amount is not None and not math.isfinite(amount):
        raise EnoseError(f"an amount is a number from 0, not {amount}")
    return None if amount is None else float(amount)


def _accepted(reply: Reply) -> Reply:
    if reply.ok:
        return reply
    if reply.question:
        raise Question(reply.message)
    raise (NotYet if reply.later else EnoseError)(reply.message)
