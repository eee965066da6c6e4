"""A library of known samples, and the verdict that it gives on a new one."""

import hashlib
import math

from msgspec.structs import replace

from edge.arrays import Floats
from edge.conformal.model import Model, Prediction, Samples
from edge.conformal.paper import PaperModel
from edge.records import Assessment, Method, Neighbour, Verdict

_NEIGHBOURS = 5


def fit(samples: Samples, method: Method) -> Model:
    return PaperModel(samples, method.k)


def samples_needed(level: float) -> int:
    """The smallest p-value is 1/(n + 1), so a smaller library can rule out nothing."""
    return math.ceil(1 / level - 1e-9) - 1


def judge(prediction: Prediction, method: Method) -> tuple[Verdict, str]:
    """The verdict, and its reason in plain words."""
    size = len(prediction.distances)
    region = prediction.region(method.significance)
    if size < (needed := samples_needed(method.significance)):
        return Verdict.UNCLASSIFIED, (
            f"the library has {size} samples, and needs {needed} to rule out a label at "
            f"significance {method.significance:g}: teach {needed - size} more"
        )
    if prediction.novelty_p <= method.novelty:
        return (
            Verdict.UNKNOWN,
            "it is farther from the library than its samples are from each other",
        )
    if prediction.novelty_p < 1.5 / (size + 1):
        needed = samples_needed(method.novelty)
        return Verdict.UNCLASSIFIED, (
            f"it is stranger than all {size} samples of the library, which needs {needed} to call "
            f"an odour unknown: teach {needed - size} more"
        )
    if len(region) > 1:
        return Verdict.AMBIGUOUS, f"it could be {', '.join(region[:-1])} or {region[-1]}"
    # An empty set befalls a genuine sample as often as the level allows, so it is no unknown
    # odour. Naming the forced label instead can only lower the error rate.
    return Verdict.IDENTIFIED, ""


class Library:
    def __init__(self, samples: Samples, method: Method) -> None:
        self.samples, self.method = samples, method
        self._model = fit(samples, method) if len(samples) else None
        self._fingerprint = _fingerprint(samples)

    def update(self, samples: Samples) -> None:
        """Follow a change to the library, without starting again if it is small."""
        old, new = (
            list(zip(s.ids, s.labels, s.specimens, strict=True)) for s in (self.samples, samples)
        )
        if self._model and new[: len(old)] == old and len(new) < 1.1 * len(old):
            for row, (_, label, specimen) in enumerate(new[len(old) :], len(old)):
                self._model.learn(samples.features[row], label, specimen)
        else:
            self._model = fit(samples, self.method) if len(samples) else None
        self.samples, self._fingerprint = samples, _fingerprint(samples)

    def declined(self, verdict: Verdict, reason: str) -> Assessment:
        """An assessment without a prediction."""
        return Assessment(
            verdict=verdict,
            reason=reason,
            significance=self.method.significance,
            method=str(self.method),
            library=self._fingerprint,
            library_size=len(self.samples),
        )

    def assess(self, x: Floats) -> Assessment:
        if self._model is None:
            needed = samples_needed(min(self.method.significance, self.method.novelty))
            reason = f"the library is empty: teach or import at least {needed} samples"
            return self.declined(Verdict.UNCLASSIFIED, reason)
        prediction = self._model.predict(x)
        verdict, reason = judge(prediction, self.method)
        region = prediction.region(self.method.significance)
        notes = []
        if verdict is Verdict.IDENTIFIED and not region:
            notes.append(f"it is not a typical {prediction.forced}, but no other label fits better")
        if len(self.samples) < (needed := samples_needed(self.method.novelty)):
            notes.append(f"the library needs {needed} samples to recognise an unknown odour")
        return replace(
            self.declined(verdict, reason),
            label=prediction.forced,
            prediction_set=region,
            p_values=dict(zip(prediction.classes, prediction.p_values.tolist(), strict=True)),
            confidence=prediction.confidence,
            credibility=prediction.credibility,
            novelty_p=prediction.novelty_p,
            notes=tuple(notes),
            neighbours=tuple(
                Neighbour(
                    self.samples.ids[n], self.samples.labels[n], float(prediction.distances[n])
                )
                for n in prediction.nearest(_NEIGHBOURS)
            ),
        )


def _fingerprint(samples: Samples) -> str:
    digest = hashlib.sha256(samples.features.tobytes())
    digest.update("\n".join([*samples.labels, *samples.specimens]).encode())
    return digest.hexdigest()[:12]
