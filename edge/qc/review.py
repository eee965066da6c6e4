"""Keep each stored run's outcome and flags in step with its details and with the controls."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from edge.qc import controls, lots
from edge.records import Change, Filter, Finding, Result, Verdict, noted, now
from edge.store import Store


def with_outcome(sample: Result) -> Result:
    """Does this run, by itself, fit its claim and its limits?"""
    if sample.is_control:
        return sample
    claimed = sample.ticket.kind == "sample" and (sample.ticket.expected or sample.limits)
    if not claimed or sample.voided or sample.verdict is Verdict.INVALID:
        return replace(sample, outcome=None, outcome_reason="")
    found = lots.decide([sample], limits=sample.limits)
    return replace(sample, outcome=found.outcome, outcome_reason=str(found))


def in_its_lot(store: Store, sample: Result) -> Result:
    """With its lot's limits, and its outcome by them."""
    lot = sample.ticket.lot if sample.ticket.kind == "sample" else None
    return with_outcome(replace(sample, limits=store.lots.limits(lot) if lot else None))


def follow_limits(store: Store, lot: str, change: Change) -> None:
    """A lot's limits have changed, so judge its runs again."""

    def judged(old: Result) -> Result:
        new = in_its_lot(store, old)
        what = f"limits {new.limits or 'removed'}"
        if old.outcome and new.outcome != old.outcome:
            what += f"; its outcome was {old.outcome}"
        return noted(old, new, replace(change, what=what))

    store.records.revise([run.id for run in store.records.of_lot(lot.casefold())], judged)


class Review:
    def __init__(self, store: Store, blank_limit: float) -> None:
        self._store, self._blank_limit = store, blank_limit
        self._records, self._db = store.records, store.db

    def add(self, new: Result, packed: bytes | None) -> Result:
        """Store a measurement with its outcome, and flag whatever that puts in doubt."""
        with self._db.write():
            earlier = self._records.controls()
            lapses = controls.lapses(earlier)
            if not new.is_control:
                new = replace(new, flags=controls.flags(new, lapses, sys.maxsize))
                return self._records.add([(in_its_lot(self._store, new), packed)])[0]
            (stored,) = self._records.add([(self.judged(new, earlier), packed)])
            self._reflag(lapses)
            return stored

    @contextmanager
    def correcting_controls(self) -> Iterator[None]:
        """A standard's limits come from its first runs, so a correction can change later ones."""
        with self._db.write():
            lapses = controls.lapses(self._records.controls())
            yield
            runs = self._records.controls()
            for n, run in enumerate(runs):
                if run.ticket.kind == "blank" and run.outcome:
                    continue
                new = self.judged(run, runs[:n])
                if (new.outcome, new.outcome_reason) != (run.outcome, run.outcome_reason):
                    revised = noted(run, new, _by_the_unit("judged again, after a correction"))
                    self._records.replace([replace(revised, revision=run.revision + 1)])
            self._reflag(lapses)

    def judged(self, control: Result, earlier: Sequence[Result]) -> Result:
        if not (control.responses and control.setup):
            return control
        if control.ticket.kind == "blank":
            found: Finding = controls.judge_blank(
                control.responses, control.setup, self._blank_limit
            )
        else:
            charts = controls.by_standard([r for r in earlier if r.ticket.kind == "standard"])
            found = controls.judge_standard(
                control, charts.get(controls.standard_name(control), [])
            )
        return replace(control, outcome=found.outcome, outcome_reason=found.reason)

    def _reflag(self, before: Sequence[controls.Lapse]) -> None:
        lapses = controls.lapses(self._records.controls())
        changed = [lapse for lapse in (*before, *lapses) if (lapse in before) != (lapse in lapses)]
        if not changed:
            return

        def flag(old: Result) -> Result:
            flags = controls.flags(old, lapses, old.sequence)
            if set(flags) == set(old.flags):
                return old
            change = _by_the_unit("flagged" if flags else "cleared of doubt", "; ".join(flags))
            return noted(old, with_outcome(replace(old, flags=flags)), change)

        since = self._records.matching(Filter(), after=min(lapse.after for lapse in changed))
        self._records.revise([result.id for result in since], flag)


def _by_the_unit(what: str, why: str = "") -> Change:
    return Change(now(), "the unit", what, why)
