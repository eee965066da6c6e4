"""A library at work: it keeps its fitted models, and judges traces with them."""

from contextlib import suppress

from edge.conformal.classifier import Classifier
from edge.conformal.model import Samples
from edge.features import extract
from edge.library import Library, fitness
from edge.library.cache import samples_of
from edge.library.compatibility import mismatch
from edge.library.guarantee import Guarantee
from edge.records import (
    Assessment,
    Cause,
    Change,
    Doubt,
    Setup,
    Verdict,
    now,
    shortened_s,
    window_s,
)
from edge.store.database import StoreError
from edge.traces import Trace, checks
from edge.traces.onset import onset_s

_LOOKS = (0.3, 0.6)  # of the reaction


class Assessor:
    """The methods expect a setup that has been through `Library.as_used`."""

    def __init__(self, library: Library) -> None:
        self._stamp: object = None
        self._tried: tuple[object, str] = None, ""
        self._classifiers: dict[tuple[float, str], tuple[object, Classifier]] = {}
        self.follow(library)

    def follow(self, library: Library) -> None:
        """Catch up with the store, which other processes change too."""
        self.library, self.guarantee = library, Guarantee(library)
        self.period = library.period()
        if (stamp := (library.members.stamp(), library.without, library.method)) != self._stamp:
            self._stamp, self._setups = stamp, library.setups()
            self._extents = library.members.extents()

    def window(self, setup: Setup | None = None) -> float:
        """How much of each trace is compared, for a new one recorded as `setup`."""
        return window_s(self._extents, setup if setup and not self.refusal(setup) else None)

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
        key = window, self.period if period is None else period
        stamp, old = self._classifiers.get(key, (None, None))
        if old and stamp == self._stamp:
            return old
        (samples,), method = samples_of(self.library, [window]), self.library.method
        new = (
            old.updated(samples)
            if old and old.method == method
            else Classifier(samples, method, self.library.name, key[1])
        )
        current = {w: pair for w, pair in self._classifiers.items() if pair[0] == self._stamp}
        self._classifiers = current | {key: (self._stamp, new)}
        return new

    def declined(self, verdict: Verdict, reason: str, setup: Setup | None = None) -> Assessment:
        return self.classifier(self.window(setup)).declined(verdict, reason)

    def assess(
        self, trace: Trace, setup: Setup, period: str | None = None, *, teaching: bool = False
    ) -> Assessment:
        if problem := self.problem(trace, setup):
            return self.declined(Verdict.INVALID, problem, setup)
        if refusal := self.refusal(setup):
            return self.declined(Verdict.UNCLASSIFIED, refusal)
        if (window := self.window_for(trace, setup)) is None:
            return self.declined(Verdict.INVALID, too_short(self.window(setup)))
        level = self.guarantee.level
        classifier, x = (
            self.classifier(window, period),
            extract(trace, setup, self.library.method, window),
        )
        assessment = classifier.assess(x, level) if teaching else classifier.answer(x, level)
        if window < self.window(setup):
            assessment = assessment.doubting(Doubt(Cause.CUT_SHORT, {"seconds": round(window)}))
        if setup.without:
            sensors = ", ".join(map(str, setup.without))
            assessment = assessment.doubting(Doubt(Cause.SENSORS_LEFT_OUT, {"sensors": sensors}))
        return assessment

    def qualify(self, assessment: Assessment, period: str | None = None) -> Assessment:
        """With what is in doubt about the library as a whole."""
        if why := self.unfit(period):
            return assessment.unfit_as(why)
        return self.guarantee.qualify(assessment)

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
        """Count a classified sample as evidence for or against drift."""
        window, state = self.window(setup), self.guarantee.state
        x = extract(trace, setup, self.library.method, window)
        self.classifier(window).observe(state.watch, x, specimen)
        self.guarantee.save(state)

    def looks_s(self, setup: Setup) -> list[float]:
        """When to give a provisional verdict, in seconds after the onset."""
        if not (self.library.method.traits.timed and setup.reaction_s) or self.refusal(setup):
            return []
        looks = [round(share * setup.reaction_s, 1) for share in _LOOKS]
        return [look for look in looks if look < self.window(setup)]

    def assess_early(self, trace: Trace, setup: Setup, look_s: float) -> Assessment | None:
        """The looks share the level, so that together they err no more often than it allows."""
        x = extract(trace, setup, self.library.method, look_s)
        assessment = self.classifier(look_s).assess(x, self.guarantee.level / len(_LOOKS))
        if assessment.verdict is Verdict.UNCLASSIFIED:
            return None
        return self.qualify(assessment)

    def prepare(self, setup: Setup, *, teaching: bool = False) -> None:
        """Do now whatever would otherwise delay a verdict."""
        if not teaching and not self.refusal(setup):
            samples_of(self.library, [self.window(setup), *self.looks_s(setup)])
        classifier = self.classifier(self.window(setup))
        classifier.model  # noqa: B018 - fits it
        with suppress(StoreError):
            self.review()
        if not teaching:
            classifier.untaught  # noqa: B018


def too_short(window: float) -> str:
    return f"it ends too soon, where the library compares the {window:.0f} s after the onset"
