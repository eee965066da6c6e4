"""What people change after the fact. Each change is kept, with who, when and why."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import asdict, replace

from edge.config import Config
from edge.errors import EnoseError
from edge.library import Analyst
from edge.library.controls import Controls
from edge.provenance import now
from edge.records import Assessment, Change, Result, Verdict, clean_label
from edge.store import Store
from edge.traces import Trace

_LARGEST = 48_000  # bytes, so that a result and its later history fit one message


class Curator:
    def __init__(
        self, store: Store, config: Config, analyst: Analyst, who: str, why: str = ""
    ) -> None:
        self._store, self._config, self._analyst = store, config, analyst
        self._who, self._why = who, why

    def label(self, result: Result, label: str, specimen: str | None = None) -> Result:
        """Teach the library what a stored measurement really was."""
        if result.verdict is Verdict.INVALID or result.setup is None:
            raise EnoseError(f"an invalid measurement cannot be learned: {result.reason}")
        if result.ticket.kind == "blank":
            raise EnoseError("a blank cannot be learned")
        self._store.records.trace_of(result)
        label = self._analyst.admit(label, result.setup)
        specimen = clean_label(specimen, "specimen") if specimen else result.specimen

        def relabel(old: Result) -> Result:
            if (old.taught, old.specimen) == (label, specimen):
                return old
            what = f"labelled {label}" + f", was {old.taught}" * bool(old.taught)
            what += f"; specimen {specimen}" * (specimen != old.specimen)
            new = replace(old, taught=label, known_as=label, specimen=specimen)
            return self._noted(Controls(self._store, self._config).conform(new), what)

        (revised,) = self._store.records.revise([result.id], relabel)
        if result.ticket.kind != "training":
            self._analyst.guarantee.learn(result.id, result, label)
        return revised

    def forget(self, results: Sequence[Result]) -> int:
        def exclude(old: Result) -> Result:
            return self._noted(replace(old, taught=None), f"left the library, was {old.taught}")

        return len(self._store.records.revise([r.id for r in results if r.taught], exclude))

    def reclassify(self, result: Result) -> Result:
        """By today's library and sensors. The earlier assessment stays in the record."""
        trace, setup = Trace.unpack(self._store.records.trace_of(result)), result.setup
        if result.taught or result.ticket.kind in ("blank", "standard") or not setup:
            raise EnoseError(
                f"{result.id[:8]} is a control or a library sample, so it is left as it is"
            )
        if trace.time_s[-1] < setup.duration_s - 2 / setup.rate_hz or result.reason == "aborted":
            raise EnoseError(f"{result.id[:8]} did not run to its end")
        setup = self._analyst.current(setup)
        fresh = asdict(self._analyst.assess(trace, setup))

        def again(old: Result) -> Result:
            earlier = Assessment(**{name: getattr(old, name) for name in fresh})
            if asdict(earlier) == fresh:
                return old
            new = replace(old, **fresh, setup=setup, earlier=(*old.earlier, earlier))
            if len(msgspec.json.encode(new)) > _LARGEST:
                raise EnoseError(f"{old.id[:8]} has no room to keep another earlier answer")
            return self._noted(Controls(self._store, self._config).conform(new), "classified again")

        return self._store.records.revise([result.id], again)[0]

    def go_without(self, numbers: Sequence[int]) -> None:
        """Leave out these sensors, numbered from 1, and use all the others."""
        self._analyst.cache.refresh()
        count = len((self._analyst.cache.setups or [self._config.setup()])[0].sensors)
        if not set(numbers) < set(range(1, count + 1)):
            raise EnoseError(f"the sensors are numbered 1 to {count}, and at least one must stay")
        what = (
            f"without sensor {', '.join(map(str, sorted(set(numbers))))}"
            if numbers
            else "all sensors"
        )
        changes = [
            *self._store.library.sensor_changes(),
            (sorted(set(numbers)), self._change(what)),
        ]
        self._store.db.put("sensors", msgspec.json.encode(changes).decode())

    def _noted(self, result: Result, what: str) -> Result:
        return replace(result, history=(*result.history, self._change(what)))

    def _change(self, what: str) -> Change:
        return Change(now(), self._who, what, self._why)
