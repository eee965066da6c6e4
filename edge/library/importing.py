"""Turn recordings into stored results, all at once or not at all."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from edge.errors import EnoseError
from edge.files.lists import Listed
from edge.files.recordings import ImportOptions, read_recording
from edge.library import Admission
from edge.library.assessor import Assessor
from edge.library.names import slip_for
from edge.provenance import stamp
from edge.qc.review import with_outcome
from edge.records import DEFAULT_LIBRARY, Result, RunDetails, Verdict

_NO_SLIP = 3  # a label that is given to this many files is meant


class Imported(NamedTuple):
    results: list[Result]  # the new ones
    understood: Counter[str]
    already_stored: int


class Importer:
    def __init__(self, assessor: Assessor, unit: str, options: ImportOptions) -> None:
        self._assessor, self._unit, self._options = assessor, unit, options
        self._library, self._store = assessor.library, assessor.library.store
        self._new: dict[str, tuple[Result, bytes]] = {}
        self._understood, self._read = Counter[str](), 0

    def read(self, entry: Listed) -> None:
        assessor, library = self._assessor, self._library
        trace, setup, understood = read_recording(entry.path, self._options)
        self._understood[understood] += 1
        self._read += 1
        setup, packed, label = library.as_used(setup), trace.pack(), entry.label
        # The id follows from the content, so that importing twice adds nothing.
        meaning: list[object] = [setup.signal, setup.baseline_s, setup.checked]
        if library.name != DEFAULT_LIBRARY:
            meaning.append(library.name.casefold())
        id = hashlib.sha256(packed + msgspec.json.encode(meaning)).hexdigest()[:24]
        if known := (self._new[id][0] if id in self._new else self._store.records.get(id)):
            _check_same(entry, known)
            return

        if not label:
            assessment = assessor.guarantee.qualify(assessor.assess(trace, setup))
        elif problem := assessor.problem(trace, setup):
            assessment, label = assessor.declined(Verdict.INVALID, problem), None
        else:
            assessment = assessor.declined(Verdict.UNCLASSIFIED, "imported for the library")
        ticket = RunDetails(
            kind="training" if entry.label else "sample",
            lot=entry.lot,
            expected=entry.expected,
            sample=entry.sample,
            library=library.name,
        )
        said = {"source": entry.path.name, "taught": label, "specimen": entry.specimen}
        self._new[id] = (
            with_outcome(stamp(assessment, id, self._unit, setup, ticket=ticket, **said)),
            packed,
        )

    def commit(self, *, confirmed: bool = False) -> Imported:
        with self._store.db.write():
            # Another import may have stored some of them meanwhile.
            new = [pair for id, pair in self._new.items() if not self._store.records.get(id)]
            admission = Admission(self._library, confirmed=confirmed)
            self._check_names([result for result, _ in new], admission)
            stored = self._store.records.add((_admitted(admission, r), packed) for r, packed in new)
        return Imported(stored, self._understood, self._read - len(stored))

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


def _check_same(entry: Listed, known: Result) -> None:
    same = (known.taught or "").casefold() == (entry.label or "").casefold()
    if entry.label and not same and known.verdict is not Verdict.INVALID:
        raise EnoseError(
            f"{entry.path} is the same recording as {known.source}, which is "
            f"{known.taught or 'not labelled'}: to change a stored one, use "
            f"`enose label {known.id[:8]} LABEL`"
        )
