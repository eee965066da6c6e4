"""The stored library at work: it judges traces and takes in new samples."""

from msgspec.structs import replace

from edge.config import Config
from edge.conformal.classifier import Classifier
from edge.errors import EnoseError
from edge.library.cache import FeatureCache
from edge.library.guarantee import Guarantee
from edge.records import Assessment, Cause, Doubt, Setup, Verdict, clean_label
from edge.store import Store
from edge.traces import Trace, checks
from edge.traces.compatibility import mismatch

_LOOKS = (0.3, 0.6)  # of the reaction


class Analyst:
    def __init__(self, store: Store, config: Config) -> None:
        self._store, self._config = store, config
        self.cache = FeatureCache(store, config.method)
        self.guarantee = Guarantee(store, config.method)

    def library(self, setup: Setup | None = None) -> Classifier:
        """As it applies to traces recorded as `setup`, or as it stands."""
        usable = setup and not self.refusal(setup)
        self.cache.refresh()
        return self.cache.library(self.cache.window(setup if usable else None))

    def refusal(self, setup: Setup) -> str | None:
        self.cache.refresh()
        return mismatch(self.cache.setups, setup, self._config.method)

    def current(self, setup: Setup) -> Setup:
        """With the sensors that are left out today. The methods below expect such a setup."""
        self.cache.refresh()
        return replace(setup, without=self.cache.without)

    def problem(self, trace: Trace, setup: Setup, *, blank: bool = False) -> str | None:
        return checks.problem(trace, setup, self._config.protocol.min_response, blank=blank)

    def assess(
        self,
        trace: Trace,
        setup: Setup,
        *,
        watch: bool = False,
        specimen: str | None = None,
        teaching: bool = False,
    ) -> Assessment:
        """With `watch`, the sample also counts as evidence for or against drift."""
        library = self.library(setup)
        if problem := self.problem(trace, setup):
            return library.declined(Verdict.INVALID, problem)
        if refusal := self.refusal(setup):
            return library.declined(Verdict.UNCLASSIFIED, refusal)
        x = self.cache.features(trace, setup, self.cache.window(setup))
        assessment = (library.assess if teaching else library.answer)(x, self.guarantee.level)
        if setup.without:
            sensors = ", ".join(map(str, setup.without))
            assessment = assessment.doubting(Doubt(Cause.SENSORS_LEFT_OUT, {"sensors": sensors}))
        if watch and assessment.verdict is not Verdict.UNCLASSIFIED:
            self.guarantee.observe(library, x, specimen)
        return self.guarantee.qualify(assessment)

    def looks_s(self, setup: Setup) -> list[float]:
        """When to give a provisional verdict, in seconds after the onset."""
        if self._config.method.name == "paper" or not setup.reaction_s or self.refusal(setup):
            return []
        looks = [round(share * setup.reaction_s, 1) for share in _LOOKS]
        return [look for look in looks if look < self.cache.window(setup)]

    def assess_early(self, trace: Trace, setup: Setup, look_s: float) -> Assessment | None:
        """The looks share the level, so that together they err no more often than it allows."""
        x, level = self.cache.features(trace, setup, look_s), self.guarantee.level / len(_LOOKS)
        assessment = self.cache.library(look_s).assess(x, level)
        return (
            None
            if assessment.verdict is Verdict.UNCLASSIFIED
            else self.guarantee.qualify(assessment)
        )

    def prepare(self, setup: Setup, *, teaching: bool = False) -> Classifier:
        """Do now whatever would otherwise delay a verdict."""
        if not self.refusal(setup):
            self.cache.samples([self.cache.window(setup), *self.looks_s(setup)])
        library = self.library(setup)
        library.model  # noqa: B018 - fits it
        if not teaching:
            library.untaught  # noqa: B018
        return library

    def admit(self, label: str, setup: Setup) -> str:
        """The label as the library spells it. Raises if such a sample cannot join."""
        if refusal := self.refusal(setup):
            raise EnoseError(refusal)
        label = clean_label(label)
        known = {name.casefold(): name for name in self._store.library.counts()}
        return known.get(label.casefold(), label)
