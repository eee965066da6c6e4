"""What people change in a library after the fact. Each change is kept, with who, when and why."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from edge.errors import EnoseError, Question
from edge.library import Admission, Library
from edge.library.guarantee import Guarantee
from edge.qc.review import with_outcome
from edge.records import Change, Filter, Forgotten, Result, Verdict, clean_label, noted


class Truth(NamedTuple):
    label: str
    specimen: str | None = None
    amount: float | None = None  # without it, what was known stays, unless it is `cleared`
    cleared: bool = False


def label(
    library: Library,
    result: Result,
    truth: Truth,
    change: Change,
    *,
    confirmed: bool = False,
) -> Result:
    """Teach the library what a stored measurement really was."""
    name = _admit(Admission(library, confirmed=confirmed), library, result, truth.label)
    specimen, amount = truth.specimen or result.specimen, truth.amount
    # Another library may have another unit.
    if amount is None and not truth.cleared and library.name == result.library_of:
        amount = result.known_amount

    def relabel(old: Result) -> Result:
        what, new = f"labelled {name}", replace(old, taught=name, known_as=name, specimen=specimen)
        if old.taught:
            what += f", was {old.taught}"
        if specimen != old.specimen:
            what += f"; specimen {specimen}"
        if amount != old.known_amount:
            unit = old.amount_unit if old.amount is not None else library.settings.amount_unit
            new = replace(new, known_amount=amount, amount_unit=unit)
            what += f"; amount {'none' if amount is None else new.known_amount_text}"
            if old.known_amount is not None:
                what += f", was {old.known_amount_text}"
        if library.name != old.library_of:
            what += f"; in library {library.name}"
            new = replace(new, ticket=replace(old.ticket, library=library.name))
        return old if new == old else noted(old, with_outcome(new), replace(change, what=what))

    (revised,) = library.store.records.revise([result.id], relabel)
    if result.ticket.kind != "training" and library.name == result.library_of:
        Guarantee(library).learn(result.id, result, name)
    return revised


def forget(library: Library, results: Sequence[Result], change: Change) -> list[Result]:
    """An emptied library has not drifted from anything, so its alarm starts afresh."""

    def exclude(old: Result) -> Result:
        what = f"left the library, was {old.taught}"
        return noted(old, replace(old, taught=None), replace(change, what=what))

    if not (ids := [result.id for result in results if result.taught]):
        return []
    store, drift = library.store, None
    forgotten = store.records.revise(ids, exclude)
    if not len(library.members):
        drift = store.libraries.drift(library.name)
        Guarantee(library).reset()
    store.libraries.save_forgotten(library.name, Forgotten(tuple(ids), drift))
    return forgotten


def unforget(library: Library, results: Sequence[Result], change: Change) -> list[Result]:
    """Take these back or, with none, all that the last forget took away."""
    store, admission = library.store, Admission(library, confirmed=True)
    last = store.libraries.forgotten(library.name)
    if not results:
        found = [store.records.find(id) for id in last.results]
        results = [r for r in found if not (r.taught or r.voided) and r.library_of == library.name]
        if not results:
            raise EnoseError(f"library {library.name} has no forget to undo")
    labels = {}
    for result in results:
        if not result.known_as:
            raise EnoseError(f"{result.id[:8]} has no earlier label: use `enose label`")
        labels[result.id] = _admit(admission, library, result, result.known_as)

    def include(old: Result) -> Result:
        what = f"returned to the library as {labels[old.id]}"
        return noted(old, replace(old, taught=labels[old.id]), replace(change, what=what))

    if last.drift and set(labels) & set(last.results):
        store.libraries.save_drift(library.name, last.drift)
        store.libraries.save_forgotten(library.name, Forgotten(last.results))
    return store.records.revise(labels, include)


def rename(
    library: Library, old: str, new: str, change: Change, *, confirmed: bool = False
) -> list[Result]:
    """To an existing name, this merges the two. Claims and queued runs follow."""
    old, new, store = library.claim(old), clean_label(new), library.store
    others = {name.casefold(): name for name in library.members.counts() if name != old}
    merging, new = new.casefold() in others, others.get(new.casefold(), new)
    if merging and not confirmed:
        raise Question(f"{new!r} exists, so {old!r} would be merged into it for good")
    change = replace(change, what=f"class {old} {'merged into' if merging else 'renamed'} {new}")

    def renamed(name: str | None) -> str | None:
        return new if name and name.casefold() == old.casefold() else name

    def by_class(values: dict[str, float]) -> dict[str, float]:
        """Merged classes take the larger p-value, which is valid for their union."""
        ascending = sorted(values.items(), key=lambda pair: pair[1])
        return dict(sorted({str(renamed(name)): p for name, p in ascending}.items()))

    def follow(result: Result) -> Result:
        revised = replace(
            result,
            taught=renamed(result.taught),
            known_as=renamed(result.known_as),
            ticket=replace(result.ticket, expected=renamed(result.ticket.expected)),
            label=renamed(result.label),
            prediction_set=tuple(dict.fromkeys(str(renamed(c)) for c in result.prediction_set)),
            p_values=by_class(result.p_values),
            typicality=by_class(result.typicality),
            undertaught=tuple(c for c in result.undertaught if c != old)
            if merging
            else tuple(str(renamed(c)) for c in result.undertaught),
        )
        return noted(result, with_outcome(revised), change)

    concerned = {old.casefold(), new.casefold()} if merging else {old.casefold()}
    ids = [
        result.id
        for result in store.records.matching(Filter(library=library.name))
        if renamed(result.known_as) != result.known_as
        or (result.ticket.expected or "").casefold() == old.casefold()
        or (result.outcome and (result.ticket.expected or "").casefold() in concerned)
    ]
    store.worklist.replace(
        [
            replace(entry, expected=renamed(entry.expected))
            if entry.library_of == library.name
            else entry
            for entry in store.worklist.entries()
        ]
    )
    return store.records.revise(ids, follow)


def _admit(admission: Admission, library: Library, result: Result, name: str) -> str:
    if result.verdict is Verdict.INVALID or result.setup is None:
        raise EnoseError(f"an invalid measurement cannot be learned: {result.reason}")
    if result.ticket.kind == "blank" or result.voided:
        raise EnoseError("a blank, or a run that is void, cannot be learned")
    library.store.records.trace_of(result)
    return admission.admit(name, result.setup)
