"""The stored library at work: it judges traces and takes in new samples."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from edge import checks
from edge.arrays import Floats
from edge.config import Config
from edge.conformal.library import Library
from edge.conformal.model import Samples
from edge.errors import EnoseError
from edge.features import extract, feature_names
from edge.records import Assessment, Result, Setup, Verdict, clean_label
from edge.store import Store
from edge.trace import Trace


class Analyst:
    """`unit` picks whose library it is, in a hub's store."""

    def __init__(self, store: Store, config: Config, unit: str | None = None) -> None:
        self._store, self._config, self._unit = store, config, unit
        self._library = Library(Samples(np.empty((0, 0)), [], [], []), config.method)
        self._stamp = (0, 0)
        self._setups: list[Setup] = []

    @property
    def library(self) -> Library:
        """Up to date, even if another process has just taught it."""
        stamp = self._store.library.stamp(self._unit)
        if stamp != self._stamp:
            self._setups = self._store.library.setups(self._unit)
            self._library.update(self.samples())
            self._stamp = stamp
        return self._library

    def samples(self) -> Samples:
        method = self._config.method
        members = self._store.library.members(method.name, self._unit)
        fresh = {
            (row.id, row.unit): self._recompute(row.id, row.unit)
            for row in members
            if row.vector is None
        }
        self._store.library.remember(method.name, {k: v for k, v in fresh.items() if v})
        vectors = [row.vector or fresh[row.id, row.unit] for row in members]
        members = [row for row, vector in zip(members, vectors, strict=True) if vector]
        if not members:
            return Samples(np.empty((0, 0)), [], [], [])
        return Samples(
            np.frombuffer(b"".join(vectors)).reshape(len(members), -1),
            labels=[row.taught for row in members],
            ids=[row.id for row in members],
            specimens=[row.specimen or row.id for row in members],
            names=feature_names(self._store.library.setups(self._unit)[0], method),
        )

    def problem(self, trace: Trace, setup: Setup) -> str | None:
        return checks.problem(trace, setup, self._config.protocol.min_response)

    def features(self, trace: Trace, setup: Setup) -> Floats:
        return extract(trace, setup, self._config.method)

    def assess(self, trace: Trace, setup: Setup) -> Assessment:
        library = self.library
        if problem := self.problem(trace, setup):
            return library.declined(Verdict.INVALID, problem)
        if refusal := mismatch(self._setups, setup):
            return library.declined(Verdict.UNCLASSIFIED, refusal)
        return library.assess(self.features(trace, setup))

    def admit(self, label: str, setup: Setup) -> str:
        """The label as the library spells it. Raises if such a sample cannot join."""
        if refusal := mismatch(self._store.library.setups(self._unit), setup):
            raise EnoseError(refusal)
        label = clean_label(label)
        known = {name.casefold(): name for name in self._store.library.counts(self._unit)}
        return known.get(label.casefold(), label)

    def label(self, result: Result, label: str, specimen: str | None = None) -> Result:
        """Teach the library what a stored measurement really was."""
        if result.verdict is Verdict.INVALID or result.setup is None:
            raise EnoseError(f"an invalid measurement cannot be learned: {result.reason}")
        if self._store.records.trace(result.id, result.unit) is None:
            raise EnoseError("its trace was pruned to free the disk, so it cannot be learned")
        label = self.admit(label, result.setup)
        specimen = clean_label(specimen, "specimen") if specimen else result.specimen
        return self._store.records.revise(
            [result.id], lambda old: replace(old, taught=label, specimen=specimen)
        )[0]

    def _recompute(self, id: str, unit: str) -> bytes:
        """Empty while a hub still waits for the trace."""
        result, packed = self._store.records.get(id, unit), self._store.records.trace(id, unit)
        if not (result and result.setup and packed):
            return b""
        return self.features(Trace.unpack(packed), result.setup).tobytes()


def mismatch(library: Sequence[Setup], new: Setup) -> str | None:
    for setup in library:
        if difference := checks.mismatch(setup, new):
            return (
                f"the library is from another rig or protocol: {difference}; "
                "match it, or start afresh with `enose forget --all`"
            )
    return None
