"""Turn a collection of recordings into stored results, all at once or not at all."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from edge.errors import EnoseError
from edge.files.lists import Listed
from edge.library import Admission, Library, fitness
from edge.library.assessor import Assessor
from edge.library.collection import Collection, Item
from edge.library.names import slip_for
from edge.provenance import stamp
from edge.qc.review import in_its_lot
from edge.records import (
    DEFAULT_LIBRARY,
    Change,
    Extent,
    Result,
    RunDetails,
    Verdict,
    noted,
    now,
    period_name,
)

_NO_SLIP = 3  # a label that is given to this many files is meant
_IMPORT = "the import"


class Imported(NamedTuple):
    collection: Collection
    results: list[Result]  # the new ones
    replaced: int  # earlier readings of the same files, which are now void


class Importer:
    def __init__(
        self,
        collection: Collection,
        library: Library,
        assessor_of: Callable[[Library], Assessor],
        unit: str,
    ) -> None:
        self._collection, self._library, self._unit = collection, library, unit
        self._store, self._known = library.store, library.store.records.imported(library.name)
        earlier = {result.id for item in collection.labelled if (result := self._earlier(item))}
        others = [row for row in library.members.rows() if row.id not in earlier]
        if collection.labelled and not others:  # it is this collection's library
            by_hand = [c.who != _IMPORT for c in library.settings.sensor_changes[-1:]] == [True]
            kept = library.without if by_hand else ()
            self._go_without(tuple(sorted({*kept, *collection.dead_sensors()})))
        entries = [item.entry for item in collection.labelled]
        self._amount_units = {entry.amount_unit for entry in entries if entry.amount is not None}
        for amount_unit in self._amount_units:
            settings = self._library.settings_for_amounts(amount_unit)
            self._library = Library(self._store, library.config, settings)
        collection.set_aside_short_ones([Extent(None, row.span_s) for row in others])
        self._assessor = assessor_of(self._library)
        self._told_again: dict[str, dict[str, Any]] = {}  # of stored ones, by id
        self._new = list(self._drafts())

    def commit(self, *, confirmed: bool = False) -> Imported:
        """Within a transaction."""
        store, library = self._store, self._library
        # Another import may have stored some of them meanwhile.
        new = [draft for draft in self._new if not store.records.get(draft.result.id)]
        replaced = [draft.replaces.id for draft in new if draft.replaces]
        stored_as = next((s for s in store.libraries.all() if s.name == library.name), None)
        has_periods = any(item.entry.unit for item in self._collection.labelled)
        if replaced or self._amount_units or has_periods or library.settings != stored_as:
            store.leave_format_1()
            store.libraries.save(library.settings)
        store.records.revise(replaced, _replaced)
        store.records.revise(self._told_again, self._as_told)
        admission = Admission(library, confirmed=confirmed)
        self._check_names([draft.result for draft in new], admission)
        stored = store.records.add((_admitted(admission, d.result), d.packed) for d in new)
        if has_periods:
            fitness.review(library)
        return Imported(self._collection, stored, len(replaced))

    def _as_told(self, old: Result) -> Result:
        """A manifest may have gained its amounts or its units since it was first imported."""
        new = replace(old, **self._told_again[old.id])
        said = [f"amount {new.known_amount_text}"] if new.known_amount != old.known_amount else []
        if new.sensor_period != old.sensor_period:
            said.append(f"from {period_name(new.measured_by or new.unit, new.period)}")
        change = Change(now(), _IMPORT, "; ".join(said), "its file was imported again")
        return noted(old, new, change) if said else old

    def _told(self, entry: Listed) -> dict[str, Any]:
        """The fields of a result that a row's amount and unit give."""
        told: dict[str, Any] = {}
        if entry.amount is not None:
            told = {"known_amount": entry.amount, "amount_unit": self._library.settings.amount_unit}
        if entry.unit:
            name, _, number = entry.unit.partition("#")
            is_own = name.casefold() == self._unit.casefold()
            told |= {"measured_by": None if is_own else name, "period": int(number or 1)}
        return told

    def _go_without(self, sensors: tuple[int, ...]) -> None:
        library = self._library
        if sensors != library.without:
            what = f"without sensor {', '.join(map(str, sensors))}" if sensors else "all sensors"
            changes = (
                *library.settings.sensor_changes,
                Change(now(), _IMPORT, what, "as in most files"),
            )
            settings = replace(library.settings, without=sensors, sensor_changes=changes)
            self._library = Library(self._store, library.config, settings)
        self._collection.go_without(sensors)

    def _earlier(self, item: Item) -> Result | None:
        id = self._known.get(item.file_sha256) or self._known.get(
            hashlib.sha256(item.packed).hexdigest()
        )
        found = self._store.records.get(id) if id else None
        return found if found and found.source else None

    def _drafts(self) -> Iterator["_Draft"]:
        seen: dict[str, Result] = {}
        for item in self._collection.items:
            earlier = self._earlier(item)
            twin = seen.get(id := self._id(item, earlier))
            if earlier and _reads_the_same(item, earlier):
                twin = earlier
            if twin:
                _check_label(item, twin)
                if twin is earlier and twin.taught and (told := self._told(item.entry)):
                    self._told_again[twin.id] = told
                continue
            seen[id] = result = self._result(item, id)
            # One that was invalid counts for nothing as it is.
            replaces = earlier and earlier.verdict is not Verdict.INVALID and not earlier.voided
            same_use = earlier and earlier.ticket.kind == result.ticket.kind
            yield _Draft(result, item.packed, earlier if replaces and same_use else None)

    def _id(self, item: Item, earlier: Result | None) -> str:
        """It follows from the content, so that a hub counts a file once, whoever imports it."""
        meaning: list[object] = [item.setup.signal, item.setup.baseline_s, item.setup.checked]
        if self._library.name != DEFAULT_LIBRARY:
            meaning.append(self._library.name.casefold())
        if earlier:
            meaning.append(earlier.id)
        return hashlib.sha256(item.packed + msgspec.json.encode(meaning)).hexdigest()[:24]

    def _result(self, item: Item, id: str) -> Result:
        entry, assessor = item.entry, self._assessor
        told: dict[str, Any] = {"measured_by": None, "period": self._store.libraries.period()}
        told |= self._told(entry)
        if item.problem:
            assessment = assessor.declined(Verdict.INVALID, item.problem)
        elif entry.label:
            assessment = assessor.declined(Verdict.UNCLASSIFIED, "imported for the library")
        else:
            period = period_name(told["measured_by"] or "", told["period"])
            assessment = assessor.qualify(assessor.assess(item.trace, item.setup, period), period)
        ticket = RunDetails(
            kind="training" if entry.label else "sample",
            lot=entry.lot,
            expected=entry.expected,
            sample=entry.sample,
            library=self._library.name,
        )
        said = {
            "source": item.name,
            "source_sha256": item.file_sha256,
            "specimen": entry.specimen,
        }
        taught = None if item.problem else entry.label
        result = stamp(assessment, id, self._unit, item.setup, ticket=ticket, taught=taught, **said)
        return in_its_lot(self._store, replace(result, **told))

    def _check_names(self, results: Sequence[Result], admission: Admission) -> None:
        counts = Counter(result.taught for result in results if result.taught)
        classes = list(self._library.members.counts())
        # Two new labels that are alike are both meant, if each is given often.
        admission.expect(c for c, n in counts.items() if n >= _NO_SLIP and not slip_for(c, classes))
        known = {label.casefold() for label in (*classes, *counts)}
        for claim in {result.ticket.expected or "" for result in results} - {""}:
            if claim.casefold() not in known and slip_for(claim, classes):
                self._library.claim(claim)


def _admitted(admission: Admission, result: Result) -> Result:
    return (
        replace(result, taught=admission.admit_result(result, result.source))
        if result.taught
        else result
    )


class _Draft(NamedTuple):
    result: Result
    packed: bytes
    replaces: Result | None


def _reads_the_same(item: Item, earlier: Result) -> bool:
    """Then importing it again adds nothing."""
    same_trace = earlier.trace_sha256 == hashlib.sha256(item.packed).hexdigest()
    if not (same_trace and earlier.setup):
        return False
    if (
        item.entry.label
        and not item.problem
        and not earlier.known_as
        and earlier.ticket.kind == "training"
    ):
        return False  # it was invalid then
    return replace(earlier.setup, without=item.setup.without) == item.setup


def _replaced(old: Result) -> Result:
    new = replace(old, voided=True, taught=None, outcome=None, outcome_reason="")
    what = f"voided; its outcome was {old.outcome}" if old.outcome else "voided"
    return noted(
        old, new, Change(now(), _IMPORT, what, "its file was imported again, with other options")
    )


def _check_label(item: Item, known: Result) -> None:
    label = item.entry.label
    if (
        label
        and (known.taught or "").casefold() != label.casefold()
        and known.verdict is not Verdict.INVALID
    ):
        raise EnoseError(
            f"{item.entry.path} is the same recording as {known.source}, which is "
            f"{known.taught or 'not labelled'}: to change a stored one, use "
            f"`enose label {known.id[:8]} LABEL`"
        )
