"""The stored library as features. They are cached, and can always be made again from the traces."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from edge.arrays import Floats
from edge.conformal.classifier import Classifier
from edge.conformal.model import Samples
from edge.features import extract, feature_names
from edge.records import Method, Setup
from edge.store import Store
from edge.traces import Trace
from edge.traces.compatibility import window_s

_BATCH = 200  # rows cached at a time, so that an interruption loses little work


class FeatureCache:
    """Follows the store, even when another process teaches. `unit` picks one of a hub's."""

    def __init__(self, store: Store, method: Method, unit: str | None = None) -> None:
        self._store, self._method, self._unit = store, method, unit
        self._stamp: object = None
        self._libraries: dict[float, tuple[object, Classifier]] = {}
        self.setups: list[Setup] = []
        self.without: tuple[int, ...] = ()  # sensors, from 1
        self.refresh()

    def refresh(self) -> None:
        self.without = self._store.library.without()
        if (stamp := (self._store.library.stamp(self._unit), self.without)) != self._stamp:
            setups = self._store.library.setups(self._unit)
            self._stamp, self.setups = stamp, [replace(s, without=self.without) for s in setups]

    def window(self, setup: Setup | None = None) -> float:
        """How much of each trace is compared, for a new one recorded as `setup`."""
        setups = [*self.setups, setup] if setup else self.setups
        return window_s(setups) if setups else 0.0

    def library(self, window: float) -> Classifier:
        stamp, library = self._libraries.get(window, (None, None))
        if library is None or stamp != self._stamp:
            samples = self.samples([window])[0]
            library = library.updated(samples) if library else Classifier(samples, self._method)
            self._libraries[window] = self._stamp, library
        return library

    def features(self, trace: Trace, setup: Setup, window: float) -> Floats:
        return extract(trace, setup, self._method, window)

    def samples(self, windows: Sequence[float], *, keep: bool = True) -> list[Samples]:
        """The library for each window. A trace is decoded once for all of them."""
        rows, name = self._store.library, self._method.name
        kinds = [name if name == "paper" else f"{name} {window:g} from onset" for window in windows]
        kinds = [f"{kind} without {self.without}" if self.without else kind for kind in kinds]
        members = rows.members(self._unit)
        vectors = [rows.vectors(kind, self._unit) for kind in kinds]
        missing = [m for m in members if any((m.id, m.unit) not in known for known in vectors)]
        for start in range(0, len(missing), _BATCH):
            fresh = {
                (m.id, m.unit): self._compute(m, windows) for m in missing[start : start + _BATCH]
            }
            for n, kind in enumerate(kinds):
                vectors[n] |= (new := {key: row[n] for key, row in fresh.items() if row})
                if keep:
                    rows.remember(kind, new)
        members = [m for m in members if vectors[0].get((m.id, m.unit))]
        return [self._gather(members, *pair) for pair in zip(vectors, windows, strict=True)]

    def _compute(self, member: Any, windows: Sequence[float]) -> list[bytes]:
        """Empty while a hub still waits for the trace."""
        records = self._store.records
        result, packed = records.get(member.id, member.unit), records.trace(member.id, member.unit)
        if not (result and result.setup and packed):
            return []
        if not set(result.setup.without) <= set(self.without):  # taught while a sensor was dead
            return [b""] * len(windows)
        trace, setup = Trace.unpack(packed), replace(result.setup, without=self.without)
        return [self.features(trace, setup, window).tobytes() for window in windows]

    def _gather(
        self, members: list[Any], vectors: dict[tuple[str, str], bytes], window: float
    ) -> Samples:
        if not (members and self.setups):
            return Samples(np.empty((0, 0)), [], [], [])
        packed = b"".join(vectors[m.id, m.unit] for m in members)
        return Samples(
            np.frombuffer(packed).reshape(len(members), -1),
            labels=[m.taught for m in members],
            ids=[m.id for m in members],
            specimens=[m.specimen or m.id for m in members],
            names=feature_names(self.setups[0], self._method, window),
        )
