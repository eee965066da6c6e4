import numpy as np
import pytest

from edge.conformal.classifier import Classifier
from edge.conformal.model import Samples
from edge.features import extract
from edge.lab.rig import open_rig
from edge.records import Method, window_s
from edge.traces import Trace, checks
from edge.traces.onset import onset_s
from edge.unit.cycle import Cycle
from edge.unit.run import Run
from tests.support import configured, delayed, synthetic


@pytest.mark.parametrize("late_s", [0, 3, 15])
@pytest.mark.parametrize("rate_hz", [1, 2, 25])
def test_the_onset_follows_the_hand_at_any_rate(late_s, rate_hz):
    trace, setup = synthetic(rate_hz=rate_hz)
    assert onset_s(delayed(trace, late_s), setup) - late_s == pytest.approx(21.9, abs=0.3)


def test_a_drifting_baseline_is_no_onset():
    trace, setup = synthetic()
    late = delayed(trace, 15)
    drifting = Trace(late.time_s, late.values * (1 + 0.0005 * late.time_s[:, None]))
    assert onset_s(drifting, setup) == pytest.approx(onset_s(late, setup), abs=0.3)


def test_a_provisional_look_finds_the_same_onset():
    trace, setup = synthetic()
    late = delayed(trace, 12)
    assert onset_s(late.until(46), setup) == pytest.approx(onset_s(late, setup), abs=0.05)


def test_a_hand_that_a_short_protocol_has_no_room_for_is_invalid():
    trace, setup = synthetic(seconds=50)
    assert checks.problem(delayed(trace, 7), setup) is None
    assert "within 10 s of the cue" in checks.problem(delayed(trace, 11), setup)


def simulated(odours, seed, *, warm_up=True, late_s=None, **protocol):
    settings, rows = configured("nidaq", **{"rate_hz": 10, "reaction_s": 60} | protocol), []
    setup = settings.setup()
    with open_rig(settings, sim=True, seed=seed) as wired:
        cycle, wired.bench.late_s = Cycle(wired.rig, settings, lambda phase: None), late_s
        if warm_up:
            cycle.warm_up(Run().abort)
        for wired.bench.odour in odours:
            cycle.measure(run := Run())
            rows.append(extract(run.trace(), setup, Method(), window_s([setup])))
    return np.array(rows)


@pytest.fixture(scope="module")
def library():
    labels, ids = ["tea", "tea", "coffee", "coffee"] * 7, [str(n) for n in range(28)]
    return Classifier(Samples(simulated(labels, 0), labels, ids, ids), Method())


def identified(library, **change):
    return sum(
        library.assess(x).verdict == "identified" for x in simulated(["tea"] * 8, 1, **change)
    )


@pytest.fixture(scope="module")
def on_time(library):
    return identified(library)


@pytest.mark.parametrize("change", [{"rate_hz": 2}, {"warm_up": False}, {"late_s": 15}], ids=str)
def test_timing_does_not_make_good_tea_unknown(library, on_time, change):
    assert identified(library, **change) >= max(5, on_time - 1)
