"""A library from one unit to another, as a file."""

import hashlib
from collections.abc import Collection, Iterator
from functools import partial
from operator import attrgetter
from pathlib import Path

from msgspec.structs import replace

from edge.errors import EnoseError
from edge.files.archive import Contents, read_contents, read_library, write_library
from edge.library import Admission, Library, fitness, teachable
from edge.library.catalogue import Catalogue
from edge.library.compatibility import mismatch
from edge.library.names import slip_for
from edge.records import (
    DEFAULT_LIBRARY,
    Change,
    Result,
    RunDetails,
    Timing,
    Verdict,
    missing_from,
    noted,
    now,
)
from edge.traces import Trace

_FLEET = "the fleet's library"
_TRUTH = {"taught", "known_amount"}
_truth = attrgetter("taught", "specimen", "known_amount")


def export_library(library: Library, path: Path) -> int:
    records = library.store.records
    if not (members := library.members.results()):
        raise EnoseError(f"library {library.name} is empty")
    contents = Contents(len(members), replace(library.settings, sensor_changes=()))
    name = library.unit or library.store.db.get("unit")  # its samples may bear an earlier one

    def named(result: Result) -> Result:
        return result if result.measured_by or not name else replace(result, unit=name)

    write_library(path, contents, ((named(result), records.trace_of(result)) for result in members))
    return len(members)


def check_library(path: Path, min_response: float) -> dict[str, Result]:
    """Its samples by id, if every one is sound."""
    offered = {}
    if not read_contents(path).samples:
        raise EnoseError(f"{path} holds no samples")
    for result, packed in read_library(path):
        if not (result.setup and result.taught):
            raise EnoseError(f"{path}: sample {result.id} has no label")
        try:
            trace = Trace.unpack(packed)
        except EnoseError as error:
            raise EnoseError(f"{path}: sample {result.id[:8]}: {error}") from error
        as_long = 0.9 * trace.time_s[-1] < result.setup.duration_s
        if trace.values.shape[1] != len(result.setup.sensors) or not as_long:
            raise EnoseError(f"{path}: sample {result.id[:8]}: its trace is not as it describes it")
        if problem := teachable.problem(trace, result.setup, min_response, result.known_amount):
            raise EnoseError(f"{path}: sample {result.id[:8]}: {problem}")
        offered[result.id] = result
    return offered


class LibraryImport:
    """The fleet's library also replaces its earlier self. What people here corrected, stays."""

    def __init__(
        self, path: Path, min_response: float, names: Collection[str], *, fleet: bool = False
    ) -> None:
        """`names` are those that this unit has had."""
        self._names = names
        self._path, self._fleet, self._source = path, fleet, _FLEET if fleet else path.name
        self._offered = check_library(path, min_response)
        self._theirs = read_contents(path).settings

    def into(self, catalogue: Catalogue, name: str | None, *, confirmed: bool) -> int:
        """Within a transaction. Returns how many samples were new."""
        library = self._destination(catalogue, name, confirmed or self._fleet)
        if any(result.known_amount is not None for result in self._offered.values()):
            library = catalogue.for_amounts(library, self._theirs.amount_unit)
        records = library.store.records
        offered = {self._id_in(library, id): result for id, result in self._offered.items()}
        if self._fleet:
            self._check_rig(library)
            gone = [
                r.id
                for r in library.members.results()
                if r.source == _FLEET and r.id not in offered
            ]
            records.revise(gone, self._follow)

        admission, known = Admission(library, confirmed=confirmed or self._fleet), set()
        classes = list(library.members.counts())
        admission.expect(
            c for r in offered.values() if (c := r.taught) and not slip_for(c, classes)
        )
        for id, theirs in offered.items():
            if ours := records.get(id):
                known.add(id)
                if self._is_behind(ours, theirs) and records.trace(id, ours.unit):
                    label = admission.admit_result(theirs, f"{self._path}: sample {theirs.id[:8]}")
                    records.revise([id], partial(self._follow, label=label, theirs=theirs))
        added = records.add(self._new(library, admission, known))
        self._note_sensors(catalogue, library, added)
        return len(added)

    def _note_sensors(self, catalogue: Catalogue, library: Library, added: list[Result]) -> None:
        states, portable = library.store.libraries, self._theirs.portable
        # On a new card, a unit learns from its own samples how often it was recalibrated.
        latest = max((result.period for result in added if not result.measured_by), default=1)
        if latest > states.period():
            states.begin_period(latest)
        if portable != library.settings.portable and (added or portable):
            library = catalogue.save(replace(library.settings, portable=portable))
        fitness.review(library)

    def _maker(self, theirs: Result) -> str | None:
        """None for this unit's own, and for a logger's file, which no unit measured."""
        is_file = theirs.setup and theirs.setup.origin == "file"
        maker = theirs.measured_by or (None if is_file else theirs.unit)
        return None if maker in self._names else maker

    def _destination(self, catalogue: Catalogue, name: str | None, confirmed: bool) -> Library:
        """A new library takes the file's method and protocol, and so does the fleet's."""
        if not name and (self._fleet or self._theirs.name != DEFAULT_LIBRARY):
            name = self._theirs.name
        is_new = not catalogue.find(name)
        library = catalogue.for_teaching(name, confirmed=confirmed)
        ours = library.settings
        method, timing = self._theirs.method or ours.method, self._theirs.timing
        if not timing and is_new and (setup := next(iter(self._offered.values())).setup):
            timing = Timing.of(setup)
        timing = timing or ours.timing
        if (is_new or self._fleet) and (method, timing) != (ours.method, ours.timing):
            return catalogue.save(replace(ours, method=method, timing=timing))
        return library

    def _id_in(self, library: Library, id: str) -> str:
        """A measurement is in one library, so another library here gets a copy."""
        held = library.store.records.get(id)
        if not held or held.library_of == library.name:
            return id
        return hashlib.sha256(f"{id} {library.name.casefold()}".encode()).hexdigest()[:24]

    def _check_rig(self, library: Library) -> None:
        """Nobody is there to notice that it does not fit."""
        rig = library.config.setup(simulated=library.config.sim.enabled)
        for result in self._offered.values():
            if result.setup and (problem := mismatch([result.setup], rig, library.method)):
                raise EnoseError(f"{self._path}: sample {result.id[:8]}: {problem}")

    def _is_behind(self, ours: Result, theirs: Result) -> bool:
        by_people = [c for c in ours.history if _TRUTH & set(c.fields) and c.who != _FLEET]
        if ours.voided or missing_from(theirs, by_people):
            return False
        return bool(_truth(ours) != _truth(theirs))

    def _follow(
        self, old: Result, label: str | None = None, theirs: Result | None = None
    ) -> Result:
        new = replace(old, taught=label, known_as=label or old.known_as)
        if theirs:
            new = replace(new, specimen=theirs.specimen, known_amount=theirs.known_amount)
        if theirs and (corrections := missing_from(old, theirs.history)):
            return replace(new, history=(*old.history, *corrections))
        what = f"labelled {label}, was {old.taught}" if label else "left the library"
        return noted(old, new, Change(now(), self._source, what))

    def _new(
        self, library: Library, admission: Admission, known: set[str]
    ) -> Iterator[tuple[Result, bytes]]:
        """Each keeps where, when and in what air it was measured. Its lot stays behind."""
        for theirs, packed in read_library(self._path):
            if (id := self._id_in(library, theirs.id)) in known:
                continue
            kept = "unit", "time", "clock_synced", "software", "specimen", "setup", "history"
            yield (
                Result(
                    **{
                        name: getattr(theirs, name)
                        for name in (*kept, "temperature_c", "humidity_pct")
                    },
                    id=id,
                    measured_by=self._maker(theirs),
                    period=theirs.period,
                    verdict=Verdict.UNCLASSIFIED,
                    reason="imported for the library",
                    method=str(library.method),
                    significance=library.method.significance,
                    source=self._source,
                    known_amount=theirs.known_amount,
                    amount_unit=library.settings.amount_unit,
                    taught=admission.admit_result(theirs, f"{self._path}: sample {theirs.id[:8]}"),
                    ticket=RunDetails(kind="training", library=library.name),
                ),
                packed,
            )
