"""Watches one run, for provisional verdicts and for the moment when the answer is sure.

It has a thread of its own, so that fitting a library delays neither a frame nor the cue to inject.
"""

import logging
import threading
from collections.abc import Callable

from msgspec.structs import asdict

from edge.conformal.stopping import Rule
from edge.errors import EnoseError
from edge.lab.lab import Lab
from edge.library import early
from edge.library.assessor import Assessor
from edge.records import Provisional, RunDetails, Setup, Verdict
from edge.store.database import DAMAGE
from edge.traces import Trace
from edge.traces.onset import onset_s
from edge.unit.run import Looks, Run, Sure
from hal import Signal

log = logging.getLogger(__name__)
_AGAIN_S = 2.0


class Lookout(threading.Thread):
    def __init__(
        self,
        lab: Lab,
        id: str,
        details: RunDetails,
        setup: Setup,
        run: Run,
        tell: Callable[[Provisional], None],
    ) -> None:
        super().__init__(name="lookout", daemon=True)
        self._lab, self._id, self._details, self._setup = lab, id, details, setup
        self._run, self._tell = run, tell
        self.looks = run.looks = Looks()
        self.rule: Rule | None = None
        self.hint = Signal.BUSY
        self.onset_s, self.looked_s = setup.baseline_s, 0.0

    def run(self) -> None:
        sure = None
        try:
            sure = self._watch(self._prepare())
        except DAMAGE:
            self._lab.store.db.is_damaged = True
        except EnoseError as error:
            log.error("%s", error)
        finally:
            self.looks.end(sure)

    def _assessor(self) -> Assessor:
        return self._lab.assessor(self._lab.library(self._details.library_of))

    def _prepare(self) -> list[float]:
        """Do now whatever would otherwise delay the verdict. Returns the looks to take."""
        setup, is_sample = self._setup, self._details.kind == "sample"
        with self._lab.judging:
            assessor = self._assessor()
            assessor.prepare(setup, teaching=not is_sample)
            if not is_sample:
                return []
            looks_s = assessor.looks_s(setup)
            calibrate = assessor.calibration(setup) if assessor.may_stop(setup) else None
        self.rule = calibrate() if calibrate else None
        return [s for s in looks_s if self.rule or early.is_provisional(s, setup)]

    def _watch(self, looks_s: list[float]) -> Sure | None:
        at_s = 0.0
        while looks_s and self.looks.wait_until(max(at_s, self.onset_s + looks_s[0])):
            if not (trace := self._run.trace()):
                return None
            at_s = trace.time_s[-1] + _AGAIN_S
            with self._lab.judging:
                assessor = self._assessor()
                setup = assessor.library.as_used(self._setup)
                if assessor.problem(trace, setup):  # perhaps only because the hand is late
                    continue
                self.onset_s, at_s = onset_s(trace, setup), trace.time_s[-1] + 0.01
                if due := [s for s in looks_s if self.onset_s + s <= trace.time_s[-1]]:
                    del looks_s[: len(due)]
                    if self._is_final(assessor, trace, setup, due[-1]):
                        return Sure(due[-1], len(trace.time_s))
                    self.looked_s = due[-1]
        return None

    def _is_final(self, assessor: Assessor, trace: Trace, setup: Setup, look_s: float) -> bool:
        if self.rule and assessor.is_sure(trace, setup, look_s, self.rule):
            return True
        if early.is_provisional(look_s, setup) and (
            answer := assessor.provisional(trace, setup, look_s)
        ):
            self.hint = Signal.LIKELY if answer.verdict is Verdict.IDENTIFIED else Signal.UNSURE
            self._run.hint = self.hint
            self._tell(Provisional(**asdict(answer), id=self._id, after_s=look_s))
        return False
