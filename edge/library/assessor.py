"""A library at work: it keeps its fitted models, and judges traces with them."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from edge.conformal.classifier import Classifier
from edge.conformal.model import Samples
from edge.conformal.paper import load_kernels
from edge.conformal.stopping import Rule
from edge.features import extract
from edge.library import Library, early, fitness
from edge.library.cache import fill, recall_untaught
from edge.library.compatibility import mismatch
from edge.library.guarantee import Guarantee
from edge.library.models import Models
from edge.records import (
    Assessment,
    Cause,
    Change,
    Doubt,
    Result,
    Setup,
    Verdict,
    now,
    shortened_s,
    window_s,
)
from edge.store.database import StoreError
from edge.traces import Trace, checks
from edge.traces.onset import onset_s


class Assessor:
    """The methods expect a setup that has been through `Library.as_used`."""

    def __init__(self, library: Library) -> None:
        self._stamp: object = None
        self._tried: tuple[object, str] = None, ""
        self._models = Models(library)
        self.follow(library)

    def follow(self, library: Library) -> None:
        """Catch up with the store, which other processes change too."""
        self.library, self.guarantee = library, Guarantee(library)
        self.period = library.period()
        self._models.follow(library)
        if self._models.stamp != self._stamp:
            self._stamp, self._setups = self._models.stamp, library.setups()
            self._extents = library.members.extents()

    def window(self, setup: Setup | None = None) -> float:
        """How much of each trace is compared, for a new one recorded as `setup`."""
        if not setup or self.refusal(setup):
            return window_s(self._extents)
        return window_s(self._extents, replace(setup, stopped_s=None))

    def window_for(self, trace: Trace, setup: Setup) -> float | None:
        """No more than the trace holds, as to pad it is to invent. None if that is too little."""
        window = self.window(setup)
        if not self.library.method.traits.timed:
            return window
        return shortened_s(window, trace.time_s[-1] - onset_s(trace, setup))

    def refusal(self, setup: Setup) -> str | None:
        return mismatch(self._setups, setup, self.library.method)

    def problem(self, trace: Trace, setup: Setup, *, blank: bool = False) -> str | None:
        return checks.problem(trace, setup, self.library.config.protocol.min_response, blank=blank)

    def samples(self) -> Samples:
        return self.classifier(self.window()).samples

    def classifier(self, window: float, period: str | None = None) -> Classifier:
        """For a sample from that sensor period, or from today's."""
        return self._models.whole(window, self.period if period is None else period)

    def declined(self, verdict: Verdict, reason: str, setup: Setup | None = None) -> Assessment:
        return self.classifier(self.window(setup)).declined(verdict, reason)

    def assess(
        self, trace: Trace, setup: Setup, period: str | None = None, *, teaching: bool = False
    ) -> Assessment:
        if problem := self.problem(trace, setup):
            return self.declined(Verdict.INVALID, problem, setup)
        if refusal := self.refusal(setup):
            return self.declined(Verdict.UNCLASSIFIED, refusal)
        if setup.stopped_s and setup.stopped_s < self.window(setup):
            return self._assess_short(trace, setup, setup.stopped_s, period)
        if (window := self.window_for(trace, setup)) is None:
            return self.declined(Verdict.INVALID, too_short(self.window(setup)))
        level, classifier = self.guarantee.level, self.classifier(window, period)
        x = extract(trace, setup, self.library.method, window)
        if not teaching:
            recall_untaught(self.library, classifier)
        assessment = classifier.assess(x, level) if teaching else classifier.answer(x, level)
        if window < self.window(setup):
            assessment = assessment.doubting(Doubt(Cause.CUT_SHORT, {"seconds": round(window)}))
        return _noting_sensors(assessment, setup)

    def qualify(self, assessment: Assessment, period: str | None = None) -> Assessment:
        """With what is in doubt about the library as a whole."""
        if why := self.unfit(period):
            return assessment.unfit_as(why)
        return self.guarantee.qualify(assessment)

    def assess_again(self, result: Result, trace: Trace, setup: Setup) -> Assessment:
        """A recalibration vouches for what follows it: an earlier, drifted run stays in doubt."""
        period = result.sensor_period
        assessment = self.qualify(self.assess(trace, setup, period), period)
        had_drifted = any(doubt.code == Cause.DRIFT for doubt in result.doubts)
        if had_drifted and period != self.period and not assessment.drift:
            return replace(assessment, drift=True).doubting(Doubt(Cause.DRIFT))
        return assessment

    def unfit(self, period: str | None = None) -> str:
        """Why the library is not fit for that sensor period, if it is not."""
        period = self.period if period is None else period
        if (key := (self._stamp, period, self.library.settings.portable)) != self._tried[0]:
            why = fitness.shortfall(self.library, period)
            why = why or fitness.failure(self.classifier(self.window(), period).unfit())
            self._tried = key, why
        return self._tried[1]

    def review(self) -> None:
        """Keep the library's fitness where those who load no model can see it."""
        store, name, why = self.library.store, self.library.name, self.unfit()
        if why != store.libraries.unfit(name):
            with store.db.write():
                store.libraries.save_unfit(name, why)
                if not fitness.missing(self.library, self.period):
                    what = f"is not fit, as {why}" if why else "is fit again"
                    store.notices.note(Change(now(), "the unit", f"library {name} {what}"))

    def observe(self, trace: Trace, setup: Setup, specimen: str | None) -> None:
        """Count a classified sample as evidence for or against drift.

        Where runs may end early, that is by the first look, which is all that each of them has.
        """
        is_early = setup.stopped or (self.may_stop(setup) and self.rule(setup))
        window, state = self.window(setup), self.guarantee.state
        classifier = self.classifier(window)
        if is_early and (looks := self.looks_s(setup)):
            classifier, window = self._models.look(looks[0], window, self.period), looks[0]
        classifier.observe(
            state.watch, extract(trace, setup, self.library.method, window), specimen
        )
        self.guarantee.save(state)

    def looks_s(self, setup: Setup) -> list[float]:
        """When to look at a run that is under way, in seconds after the onset."""
        if not (self.library.method.traits.timed and setup.reaction_s) or self.refusal(setup):
            return []
        return early.looks_s(setup.reaction_s, self.window(setup))

    def may_stop(self, setup: Setup) -> bool:
        """A library that is in doubt needs all that a run can tell."""
        protocol = self.library.config.protocol
        is_allowed = protocol.stop_early and protocol.adapts and bool(self.looks_s(setup))
        return is_allowed and not (self.guarantee.in_doubt or self.unfit())

    def rule(self, setup: Setup) -> Rule | None:
        return self.calibration(setup)()

    def calibration(self, setup: Setup) -> Callable[[], Rule | None]:
        """It may take seconds, and can be called without holding up other users of this object."""
        window = self.window(setup)
        whole = self.classifier(window).samples
        return partial(early.rule, self.library, whole, window, self.looks_s(setup))

    def is_sure(self, trace: Trace, setup: Setup, look_s: float, rule: Rule) -> bool:
        return rule.is_sure(look_s, self._look(trace, setup, look_s, self.guarantee.level))

    def provisional(self, trace: Trace, setup: Setup, look_s: float) -> Assessment | None:
        """They share the level, so that together they err no more often than it allows."""
        assessment = self._look(trace, setup, look_s, self.guarantee.level / len(early.PROVISIONAL))
        return None if assessment.verdict is Verdict.UNCLASSIFIED else self.qualify(assessment)

    def prepare(self, setup: Setup, *, teaching: bool = False) -> None:
        """Do now whatever would otherwise delay a verdict."""
        if self.library.method.traits.incremental:
            load_kernels()
        if not teaching and not self.refusal(setup):
            fill(self.library, [self.window(setup), *self.looks_s(setup)])
        classifier = self.classifier(self.window(setup))
        classifier.model  # noqa: B018 - fits it
        with suppress(StoreError):
            self.review()
        if not teaching:
            recall_untaught(self.library, classifier)
            classifier.quantifier.prepare()

    def _look(
        self, trace: Trace, setup: Setup, look_s: float, level: float, period: str | None = None
    ) -> Assessment:
        x = extract(trace, setup, self.library.method, look_s)
        period = self.period if period is None else period
        return self._models.look(look_s, self.window(setup), period).assess(x, level)

    def _assess_short(
        self, trace: Trace, setup: Setup, look_s: float, period: str | None
    ) -> Assessment:
        """A run that ended early is identified only for as long as it would end early again."""
        if not self.library.method.traits.timed:
            return self.declined(
                Verdict.UNCLASSIFIED, "it ended early, and this method needs it all"
            )
        answer = self._look(trace, setup, look_s, self.guarantee.level, period)
        rule = self.rule(setup)
        if answer.verdict is Verdict.IDENTIFIED and not (rule and rule.is_sure(look_s, answer)):
            reason = f"it is most like {answer.label}, but too short to be sure: measure it again"
            answer = replace(answer, verdict=Verdict.AMBIGUOUS, reason=reason)
        return _noting_sensors(replace(answer, untaught=rule and rule.untaught), setup)


def _noting_sensors(assessment: Assessment, setup: Setup) -> Assessment:
    if not setup.without:
        return assessment
    sensors = ", ".join(map(str, setup.without))
    return assessment.doubting(Doubt(Cause.SENSORS_LEFT_OUT, {"sensors": sensors}))


def too_short(window: float) -> str:
    return f"it ends too soon, where the library compares the {window:.0f} s after the onset"
