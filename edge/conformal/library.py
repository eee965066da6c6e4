"""A library of known samples, and the verdict that it gives on a new one."""

import hashlib
import math
from collections.abc import Iterator

from msgspec.structs import replace

from edge.arrays import Floats
from edge.conformal.learned import LearnedModel
from edge.conformal.model import Prediction, Samples
from edge.conformal.paper import PaperModel
from edge.records import Assessment, Method, Neighbour, Verdict

_NEIGHBOURS = 5
_FEW_SPECIMENS = 3


def fit(samples: Samples, method: Method) -> PaperModel | LearnedModel:
    if method.name == "paper" or len(samples) < 2:  # one sample has nothing to teach a distance
        return PaperModel(samples, method.neighbours)
    return LearnedModel(samples, method.neighbours, method.per_class)


def samples_needed(level: float) -> int:
    """The smallest p-value is 1/(n + 1), so a smaller library can rule out nothing."""
    return math.ceil(1 / level - 1e-9) - 1


def judge(prediction: Prediction, method: Method, level: float) -> tuple[Verdict, str]:
    """The verdict at this level, and its reason in plain words."""
    size = prediction.size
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
    if size < (needed := samples_needed(method.novelty)) and prediction.novelty_p < 1.5 / (
        size + 1
    ):
        return Verdict.UNCLASSIFIED, (
            f"it is stranger than all {size} samples of the library, which needs {needed} to call "
            f"an odour unknown: teach {needed - size} more"
        )
    # An empty set befalls a genuine sample as often as the level allows, so it is no unknown
    # odour. Adding the forced label can only lower the error rate.
    *others, last = dict.fromkeys([prediction.forced, *prediction.region(level)])
    if others:
        return Verdict.AMBIGUOUS, f"it could be {', '.join(others)} or {last}"
    return Verdict.IDENTIFIED, ""


class Library:
    def __init__(self, samples: Samples, method: Method) -> None:
        self.samples, self.method = samples, method
        self.fingerprint = _fingerprint(samples)
        self._model: PaperModel | LearnedModel | None = None
        self._specimens = samples.specimen_counts()

    @property
    def model(self) -> PaperModel | LearnedModel | None:
        """Fitted when first needed. None for an empty library."""
        if self._model is None and len(self.samples):
            self._model = fit(self.samples, self.method)
        return self._model

    def updated(self, samples: Samples) -> "Library":
        """The library after a change. The paper's model learns a few new rows in place."""
        library, old, model = Library(samples, self.method), len(self.samples), self._model
        grown = self.method.name == "paper" and old <= len(samples) < 1.1 * old
        if (
            grown
            and isinstance(model, PaperModel)
            and _fingerprint(samples.take(range(old))) == self.fingerprint
        ):
            for x, label in zip(samples.features[old:], samples.labels[old:], strict=True):
                model.learn(x, label)
            library._model, self._model = model, None
        return library

    def declined(self, verdict: Verdict, reason: str) -> Assessment:
        """An assessment without a prediction."""
        return Assessment(
            verdict=verdict,
            reason=reason,
            significance=self.method.significance,
            method=str(self.method),
            library=self.fingerprint,
            library_size=len(self.samples),
        )

    def assess(self, x: Floats, level: float | None = None) -> Assessment:
        if self.model is None:
            needed = samples_needed(min(self.method.significance, self.method.novelty))
            reason = f"the library is empty: teach or import at least {needed} samples"
            return self.declined(Verdict.UNCLASSIFIED, reason)
        level = self.method.significance if level is None else level
        prediction, samples = self.model.predict(x), self.samples
        verdict, reason = judge(prediction, self.method, level)
        region = prediction.region(level)
        return replace(
            self.declined(verdict, reason),
            label=prediction.forced,
            prediction_set=region,
            p_values=dict(zip(prediction.classes, prediction.p_values, strict=True)),
            confidence=prediction.confidence,
            credibility=prediction.credibility,
            significance=level,
            novelty_p=prediction.novelty_p,
            notes=tuple(self._notes(verdict, prediction.forced, region)),
            neighbours=tuple(
                Neighbour(samples.ids[n], samples.labels[n], float(prediction.distances[n]))
                for n in prediction.nearest(_NEIGHBOURS)
            ),
        )

    def _notes(self, verdict: Verdict, forced: str, region: tuple[str, ...]) -> Iterator[str]:
        if verdict not in (Verdict.IDENTIFIED, Verdict.AMBIGUOUS):
            return
        method, counts = self.method, self._specimens
        if not region:
            yield f"it is not a typical {forced}, but no other label fits better"
        if len(self.samples) < (needed := samples_needed(method.novelty)):
            yield f"the library needs {needed} samples to recognise an unknown odour"
        needed = samples_needed(method.significance)
        enough = needed if method.per_class else _FEW_SPECIMENS
        if few := sorted(label for label in counts if counts[label] < enough):
            named = ", ".join(
                f"{c} has {counts[c]}" for c in sorted(few, key=lambda c: c != forced)[:3]
            )
            yield f"too few specimens to promise an error rate: a class needs {enough}, and {named}"
        elif counts.total() < needed:
            yield f"too few specimens to promise an error rate: {counts.total()} of {needed}"
        elif method.name == "paper" and counts.total() < len(self.samples):
            yield "the paper's method ignores repeats of a specimen, so its error rate may not hold"


def _fingerprint(samples: Samples) -> str:
    digest = hashlib.sha256(samples.features.tobytes())
    digest.update("\n".join([*samples.labels, *samples.specimens]).encode())
    return digest.hexdigest()[:12]
