"""Turn recordings into stored results, all at once or not at all."""

import hashlib
from collections import Counter

import msgspec

from edge.config import Config
from edge.errors import EnoseError
from edge.files.lists import Listed
from edge.files.recordings import ImportOptions, read_recording
from edge.library import Analyst
from edge.library.controls import Controls
from edge.provenance import stamp
from edge.records import Result, RunDetails, Verdict
from edge.store import Store
from edge.traces.compatibility import mismatch


class Importer:
    def __init__(self, store: Store, config: Config, unit: str, reading: ImportOptions) -> None:
        self.understood: Counter[str] = Counter()
        self._store, self._unit, self._reading = store, unit, reading
        self._analyst = Analyst(store, config)
        self._library = self._analyst.library()
        self._config = config
        self._setups = store.library.setups()
        self._spellings = {label.casefold(): label for label in store.library.counts()}
        self._new: dict[str, tuple[Result, bytes]] = {}

    def read(self, entry: Listed) -> None:
        trace, setup, understood = read_recording(entry.path, self._reading)
        self.understood[understood] += 1
        setup = self._analyst.current(setup)
        packed = trace.pack()
        # The id follows from the content, so that importing twice adds nothing.
        meaning = msgspec.json.encode([setup.signal, setup.baseline_s, setup.checked])
        id = hashlib.sha256(packed + meaning).hexdigest()[:24]
        label = entry.label and self._spellings.setdefault(entry.label.casefold(), entry.label)
        if known := (self._new[id][0] if id in self._new else self._store.records.get(id)):
            if label and known.taught != label and known.verdict is not Verdict.INVALID:
                raise EnoseError(
                    f"{entry.path} is the same recording as {known.source}, which is "
                    f"{known.taught or 'not labelled'}: to change a stored one, use "
                    f"`enose label {id[:8]} LABEL`"
                )
            return

        if not label:
            assessment = self._analyst.assess(trace, setup)
        elif problem := self._analyst.problem(trace, setup):
            assessment, label = self._library.declined(Verdict.INVALID, problem), None
        elif refusal := mismatch(self._setups, setup, self._config.method):
            raise EnoseError(f"{entry.path}: {refusal}")
        else:
            assessment = self._library.declined(Verdict.UNCLASSIFIED, "imported for the library")
            if all(other.origin != "file" for other in self._setups):
                self._setups.append(setup)
        said = {"source": entry.path.name, "taught": label, "specimen": entry.specimen}
        ticket = RunDetails(
            kind="training" if entry.label else "sample",
            lot=entry.lot,
            expected=entry.expected,
            sample=entry.sample,
        )
        result = stamp(assessment, id, self._unit, setup, ticket=ticket, **said)
        self._new[id] = Controls(self._store, self._config).conform(result), packed

    def commit(self) -> list[Result]:
        stored = self._store.records.add(self._new.values())
        self._analyst.library()  # caches the new features, so that the service need not
        return stored
