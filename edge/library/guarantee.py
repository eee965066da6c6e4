"""The drift alarm and the adapted level, kept across restarts."""

import msgspec
from msgspec.structs import replace

from edge.arrays import Floats
from edge.conformal import drift
from edge.conformal.classifier import Classifier
from edge.conformal.learned import LearnedModel
from edge.records import Assessment, Cause, Doubt, Method
from edge.store import Store


class Guarantee:
    """The paper's method has neither, and stays as published."""

    def __init__(self, store: Store, method: Method) -> None:
        self._db, self._method = store.db, method
        self._active = method.name != "paper"

    @property
    def level(self) -> float:
        return drift.level(self._shift() if self._active else 0.0, self._method.significance)

    @property
    def in_doubt(self) -> bool:
        return self._active and self._watch().alarm_at is not None

    def qualify(self, assessment: Assessment) -> Assessment:
        if not self.in_doubt:
            return assessment
        return replace(assessment, drift=True).doubting(Doubt(Cause.DRIFT))

    def observe(self, library: Classifier, x: Floats, specimen: str | None) -> None:
        if isinstance(library.model, LearnedModel):
            watch = self._watch()
            watch.observe(library.model, library.fingerprint, x, specimen)
            self._db.put("drift", msgspec.json.encode(watch).decode())

    def learn(self, id: str, assessment: Assessment, truth: str) -> None:
        """Adapt the level. A result counts once, by its latest label.

        A class that the library lacked says nothing about the level.
        """
        if not self._active:
            return
        errors = msgspec.json.decode(self._db.get("errors") or "{}", type=dict[str, bool])
        if truth in assessment.p_values:
            errors[id] = assessment.p_values[truth] <= assessment.significance
        else:
            errors.pop(id, None)
        self._db.put("errors", msgspec.json.encode(errors).decode())
        self._db.put("shift", repr(drift.shift_after(errors.values(), self._method.significance)))

    def reset(self) -> None:
        self._db.put("drift", "{}")
        self._db.put("shift", "0")
        self._db.put("errors", "{}")

    def _watch(self) -> drift.Watch:
        return msgspec.json.decode(self._db.get("drift") or "{}", type=drift.Watch)

    def _shift(self) -> float:
        return float(self._db.get("shift") or 0)
