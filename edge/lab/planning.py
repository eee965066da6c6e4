"""The worklist: what may be queued, and changes to what waits."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from edge.errors import EnoseError
from edge.library import Admission, Library
from edge.library.catalogue import Catalogue
from edge.records import Detail, RunDetails, new_id, parse_amount
from edge.store import Store

MOST_RUNS = 10_000


def checked(
    catalogue: Catalogue,
    runs: Sequence[RunDetails],
    waiting: Sequence[RunDetails] = (),
    *,
    confirmed: bool = False,
) -> list[RunDetails]:
    """With each name as its library spells it. A claim may be of a class that is queued."""
    doors: dict[str | None, tuple[Library, Admission]] = {}
    promised = [run for run in waiting if run.kind == "training"]
    found: dict[RunDetails, RunDetails] = {}
    for run in sorted(dict.fromkeys(runs), key=lambda run: run.kind != "training"):
        if run.kind == "training":
            if not run.expected:
                raise EnoseError("a training run needs `expected`, the label to learn")
            if run.library not in doors:
                library = catalogue.for_teaching(run.library, confirmed=confirmed)
                doors[run.library] = library, Admission(library, confirmed=confirmed)
                doors[run.library][1].expect(_labels(promised, library))
            library, admission = doors[run.library]
            label, unit = admission.label(run.expected), None
            if run.amount is not None:
                library = catalogue.for_amounts(library, run.amount_unit)
                doors[run.library], unit = (library, admission), library.settings.amount_unit
            found[run] = replace(run, expected=label, library=library.name, amount_unit=unit)
            promised.append(found[run])
            continue
        if run.amount is not None:
            raise EnoseError("only a training run has an amount; a lot may have limits on it")
        library = catalogue.get(run.library)
        claim = run.expected
        if claim and run.kind == "sample":
            claim = library.claim(claim, _labels(promised, library))
        found[run] = replace(run, expected=claim, library=library.name)
    return [found[run] for run in runs]


class Planner:
    """Each change returns what it did, in words."""

    def __init__(self, store: Store, catalogue: Catalogue, *, confirmed: bool = False) -> None:
        self._worklist, self._catalogue, self._confirmed = store.worklist, catalogue, confirmed
        self._entries = store.worklist.entries()

    def queue(self, runs: Sequence[RunDetails], position: int | None = None) -> str:
        """At the end, or at that position from 1."""
        if len(self._entries) + len(runs) > MOST_RUNS:
            raise EnoseError(f"a worklist may hold {MOST_RUNS:,} runs")
        runs = checked(self._catalogue, runs, self._entries, confirmed=self._confirmed)
        runs = [replace(run, id=new_id()) for run in runs]
        if position:
            before, after = self._entries[: position - 1], self._entries[position - 1 :]
            self._worklist.replace([*before, *runs, *after])
        else:
            self._worklist.extend(runs)
        return f"queued {runs[0]}" if len(runs) == 1 else f"queued {len(runs)} runs"

    def edit(self, entry: str | None, details: Mapping[Detail, str | None]) -> str:
        old = self._entries.pop(at := self._index(entry))
        try:
            new = msgspec.convert(asdict(old) | fields_of(details), RunDetails)
        except msgspec.ValidationError as error:
            raise EnoseError(f"that is no valid run: {error}") from error
        (new,) = checked(self._catalogue, [new], self._entries, confirmed=self._confirmed)
        self._worklist.replace([*self._entries[:at], new, *self._entries[at:]])
        said = asdict(new) | {"amount": new.amount_text}
        changed = [f"{key} {said[key] or 'none'}" for key in details]
        return f"changed queued run {at + 1}, {old}: {', '.join(changed)}"

    def move(self, entry: str | None, position: int | None) -> str:
        if not position or position > len(self._entries):
            raise EnoseError(f"the worklist's positions are 1 to {len(self._entries)}")
        moved = self._entries.pop(at := self._index(entry))
        self._entries.insert(position - 1, moved)
        self._worklist.replace(self._entries)
        return f"moved queued run {at + 1}, {moved}, to {position}"

    def remove(self, entry: str | None) -> str:
        removed = self._entries.pop(at := self._index(entry))
        self._worklist.replace(self._entries)
        return f"removed queued run {at + 1}, {removed}"

    def clear(self) -> str:
        count, self._entries = len(self._entries), []
        self._worklist.replace([])
        return f"removed all {count} queued runs"

    def _index(self, entry: str | None) -> int:
        """An entry is given by its id, or by its position from 1."""
        for n, waiting in enumerate(self._entries):
            if entry in (waiting.id, str(n + 1)):
                return n
        raise EnoseError(f"the worklist has no entry {entry}: it may have been run already")


def fields_of(details: Mapping[Any, str | None]) -> dict[str, Any]:
    """Of `RunDetails`, from text as it was typed."""
    fields: dict[str, Any] = dict(details)
    if typed := fields.get("amount"):
        fields["amount"], fields["amount_unit"] = parse_amount(typed)
    return fields


def _labels(training: Sequence[RunDetails], library: Library) -> set[str]:
    return {str(run.expected) for run in training if run.library_of == library.name}
