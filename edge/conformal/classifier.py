"""A library of known samples, and the verdict that it gives on a new one."""

import hashlib
from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from edge.arrays import Floats
from edge.conformal import drift, untaught
from edge.conformal.folds import FoldedModel
from edge.conformal.methods import fit
from edge.conformal.mixed import MixedModel
from edge.conformal.model import Model, Prediction, Samples
from edge.conformal.paper import PaperModel
from edge.conformal.quantifier import Quantifier
from edge.conformal.verdicts import judge, samples_needed, specimens_needed
from edge.records import Assessment, Cause, Doubt, Method, Neighbour, Untaught, Verdict, Watch

_NEIGHBOURS = 5


class Classifier:
    def __init__(
        self, samples: Samples, method: Method, name: str | None = None, period: str | None = None
    ) -> None:
        """For new samples from that sensor period."""
        self.samples, self.method, self.name, self.period = samples, method, name, period
        self.fingerprint = _fingerprint(samples)
        self.quantifier = Quantifier(samples, method, period)
        self._model: Model | None = None
        self._specimens = samples.specimen_counts()
        self._enough = specimens_needed(method)
        self._undertaught = tuple(sorted(c for c, n in self._specimens.items() if n < self._enough))

    @property
    def model(self) -> Model | None:
        """Fitted when first needed. None for an empty library."""
        if self._model is None and len(self.samples):
            self._model = fit(self.samples, self.method, self.period)
        return self._model

    def updated(self, samples: Samples) -> "Classifier":
        """The library after a change. The paper's model learns a few new rows in place."""
        library, old, model = (
            Classifier(samples, self.method, self.name, self.period),
            len(self.samples),
            self._model,
        )
        grown = self.method.traits.incremental and old <= len(samples) < 1.1 * old
        if (
            grown
            and isinstance(model, PaperModel)
            and _fingerprint(samples.take(range(old))) == self.fingerprint
        ):
            for x, label in zip(samples.features[old:], samples.labels[old:], strict=True):
                model.learn(x, label)
            library._model, self._model = model, None
        return library

    def observe(self, watch: Watch, x: Floats, specimen: str | None) -> None:
        """Count a sample as evidence for or against drift."""
        if isinstance(self.model, FoldedModel):
            drift.observe(watch, self.model, self.fingerprint, x, specimen)

    def unfit(self) -> str:
        """Why the samples of its period do not vouch for it, if they do not."""
        if len(set(self.samples.periods)) > 1 and isinstance(self.model, MixedModel):
            return self.model.unfit(self.method.novelty)
        return ""

    def declined(self, verdict: Verdict, reason: str) -> Assessment:
        """An assessment without a prediction."""
        return Assessment(
            verdict=verdict,
            reason=reason,
            significance=self.method.significance,
            novelty=self.method.novelty,
            amount_unit=self.samples.amount_unit,
            library_name=self.name,
            method=str(self.method),
            library=self.fingerprint,
            library_size=len(self.samples),
        )

    def assess(self, x: Floats, level: float | None = None) -> Assessment:
        if self.model is None:
            needed = samples_needed(min(self.method.significance, self.method.novelty))
            reason = f"the library is empty: teach or import at least {needed} samples"
            return self.declined(Verdict.UNCLASSIFIED, reason)
        return self._assessed(self.model.predict(x), x, level)

    def assess_many(self, X: Floats, level: float | None = None) -> Iterator[Assessment]:
        """The same for each row, and quicker."""
        if self.model is None:
            return map(self.assess, X)
        pairs = zip(self.model.predict_many(X), X, strict=True)
        return (self._assessed(prediction, x, level) for prediction, x in pairs)

    def answer(self, x: Floats, level: float | None = None) -> Assessment:
        """An assessment that someone will act on, so it says how often foreign material passes."""
        return self._with_untaught(self.assess(x, level))

    def answer_many(self, X: Floats, level: float | None = None) -> Iterator[Assessment]:
        return map(self._with_untaught, self.assess_many(X, level))

    @cached_property
    def untaught(self) -> Untaught | None:
        return untaught.summary(untaught.study(self.samples, self.method, self.period))

    def _with_untaught(self, assessment: Assessment) -> Assessment:
        if assessment.verdict is Verdict.UNCLASSIFIED:
            return assessment
        return replace(assessment, untaught=self.untaught)

    def _assessed(self, prediction: Prediction, x: Floats, level: float | None) -> Assessment:
        level, samples = self.method.significance if level is None else level, self.samples
        verdict, reason = judge(prediction, self.method, level)
        region = prediction.region(level)
        assessment = replace(
            self.declined(verdict, reason),
            label=prediction.forced,
            prediction_set=region,
            p_values=dict(zip(prediction.classes, prediction.p_values, strict=True)),
            confidence=prediction.confidence,
            credibility=prediction.credibility,
            significance=level,
            novelty_p=prediction.novelty_p,
            typicality=dict(zip(prediction.classes, prediction.typicality, strict=True)),
            undertaught=self._undertaught,
            neighbours=tuple(
                Neighbour(samples.ids[n], samples.labels[n], float(prediction.distances[n]))
                for n in prediction.nearest(_NEIGHBOURS)
            ),
        )
        assessment = assessment.doubting(*self._doubts(verdict, prediction.forced, region))
        return self.quantifier.quantified(assessment, x)

    def _doubts(self, verdict: Verdict, forced: str, region: tuple[str, ...]) -> Iterator[Doubt]:
        method, counts = self.method, self._specimens
        if verdict is Verdict.UNCLASSIFIED:
            return
        if verdict is Verdict.IDENTIFIED and not region:
            yield Doubt(Cause.EMPTY_SET, {"label": forced})
        if len(self.samples) < (needed := samples_needed(method.novelty)):
            yield Doubt(Cause.SMALL_LIBRARY, {"needed": needed})
        if verdict is not Verdict.UNKNOWN and forced in self._undertaught:
            facts: dict[str, str | int] = {"label": forced, "count": counts[forced]}
            yield Doubt(Cause.THIN_CLASS, facts | {"needed": self._enough})
        elif counts.total() < (needed := samples_needed(method.significance)):
            yield Doubt(Cause.THIN_LIBRARY, {"count": counts.total(), "needed": needed})
        elif not method.traits.knows_specimens and counts.total() < len(self.samples):
            yield Doubt(Cause.REPEATS_IGNORED)


def _fingerprint(samples: Samples) -> str:
    digest = hashlib.sha256(samples.features.ravel().data)
    digest.update("\n".join([*samples.labels, *samples.specimens]).encode())
    if any(amount is not None for amount in samples.amounts):
        digest.update(repr(list(samples.amounts)).encode())
    return digest.hexdigest()[:12]
