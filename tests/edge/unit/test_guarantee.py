"""Early answers, shorter protocols and drift, on a running unit."""

import pytest

from edge.lab import recording
from edge.records import Provisional, Result, command
from edge.store.running import Measurement
from hal import Signal
from tests.support import configured, eventually, lab_of, record, serving, synthetic


def results(news):
    return [item for item in news if isinstance(item, Result)]


@pytest.fixture
def taught(store):
    with serving(store, configured("nidaq")) as (service, bench, news):
        for count, bench.odour in enumerate(["tea", "coffee"] * 10, 1):
            service.submit(command("teach", label=bench.odour))
            eventually(lambda count=count: len(results(news)) == count)
    return store


def test_a_provisional_verdict_comes_first_and_is_never_stored(taught):
    shown = []
    with serving(taught, configured("nidaq")) as (service, bench, news):
        service._rig.panel._watch = lambda signal: (shown.append(signal), bench.watch(signal))
        bench.odour = "tea"
        bench.press()
        (final,) = eventually(lambda: results(news))
    early = next(item for item in news if isinstance(item, Provisional))
    assert (early.id, early.label, early.after_s, early.significance) == (final.id, "tea", 12, 0.05)
    assert (final.significance, len(list(taught.records))) == (0.1, 21)
    assert {Signal.LIKELY, Signal.UNSURE} & set(shown)


def test_a_unit_switches_to_a_shorter_protocol_with_the_same_library(taught):
    with serving(taught, configured("nidaq", reaction_s=20, purge_s=0)) as (_, bench, news):
        bench.odour = "coffee"
        bench.press()
        (result,) = eventually(lambda: results(news))
    assert (result.label, result.library_size, result.setup.duration_s) == ("coffee", 20, 40)


def test_the_alarm_and_the_level_survive_a_restart(store):
    store.records.add(record(seed=n, taught="ab"[n % 2]) for n in range(40))

    def measure(seed=0):
        lab, (trace, setup) = lab_of(store), synthetic((0.6, 0.3, 0.6, 0.5), seed)
        draft = record(setup=setup)[0]
        return recording.record(lab.assessor(lab.library()), Measurement(draft, trace.pack(), True))

    flags = [measure(seed).drift for seed in range(30)]
    assert flags == sorted(flags)
    assert 3 < flags.index(True) < 25

    (wrong,) = store.records.add([record(seed=99, p_values={"a": 0.02, "b": 0.9})])
    lab_of(store).label(wrong.id, "a")
    later = measure()
    assert later.significance == pytest.approx(0.082)
    assert "in doubt" in later.notes[0]
    lab_of(store).rearm()
    assert not measure().drift
