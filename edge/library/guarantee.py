"""A library's drift alarm and adapted level, kept across restarts."""

from msgspec.structs import replace

from edge.conformal import levels
from edge.library import Library
from edge.records import Assessment, Cause, Doubt, Drift


class Guarantee:
    """A method that does not adapt has neither."""

    def __init__(self, library: Library) -> None:
        self._states, self._name, self._method = (
            library.store.libraries,
            library.name,
            library.method,
        )

    @property
    def state(self) -> Drift:
        return self._states.drift(self._name) if self._method.traits.adapts else Drift()

    @property
    def level(self) -> float:
        state, wanted = self.state, self._method.significance
        shift = levels.shift_after(state.errors.values(), wanted, state.first_shift)
        return levels.level(shift, wanted)

    @property
    def in_doubt(self) -> bool:
        return self._method.traits.adapts and self._states.has_drifted(self._name)

    def qualify(self, assessment: Assessment) -> Assessment:
        if not self.in_doubt:
            return assessment
        return replace(assessment, drift=True).doubting(Doubt(Cause.DRIFT))

    def learn(self, id: str, assessment: Assessment, truth: str | None) -> None:
        """A result counts once, by its latest label. A class that was lacking says nothing."""
        state = self.state
        if any(doubt.code == Cause.UNFIT for doubt in assessment.doubts):
            return
        if truth in assessment.p_values:
            state.errors[id] = assessment.p_values[str(truth)] <= assessment.significance
        elif state.errors.pop(id, None) is None:
            return
        self.save(state)

    def save(self, state: Drift) -> None:
        if self._method.traits.adapts:
            self._states.save_drift(self._name, state)

    def reset(self) -> None:
        self._states.save_drift(self._name, Drift())
