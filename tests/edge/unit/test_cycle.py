import pytest

from edge import config
from edge.lab.rig import open_rig
from edge.records import Phase
from edge.traces import checks
from edge.unit.cycle import Aborted, Cycle
from edge.unit.run import Run
from hal import Air, HardwareError
from tests.support import configured, measure

PHASES = [Phase.WASH, Phase.BASELINE, Phase.INJECT, Phase.REACTION, Phase.PURGE]


def timeline(settings, wired):
    """Each phase's start and air, and the trace."""
    seen = {}

    def note(phase):
        seen[phase] = wired.rig.clock.now(), wired.bench.air()

    return seen, measure(settings, wired, note)


@pytest.mark.parametrize("backend", ["ads1115", "nidaq"])
def test_the_paper_preset_keeps_the_paper_s_timing(backend):
    settings = config.parse({"rig": {"backend": backend}, "protocol": {"preset": "paper"}})
    with open_rig(settings, sim=True, seed=0) as wired:
        seen, trace = timeline(settings, wired)
        assert wired.bench.air() is Air.STILL
    starts = [seen[phase][0] - seen[Phase.WASH][0] for phase in PHASES]
    assert starts == pytest.approx([0, 360, 380, 385, 580], abs=0.2)
    assert [air for _, air in seen.values()] == [Air.CLEAN, *[Air.STILL] * 3, Air.CLEAN]
    assert trace.values.shape == (3400, 16)
    assert checks.problem(trace, settings.setup()) is None


def waits_s(settings, prepare):
    """From a press to the cue, on a unit that has warmed up and then been through `prepare`."""
    times = {}
    with open_rig(settings, sim=True, seed=0) as wired:
        clock = wired.rig.clock
        cycle = Cycle(wired.rig, settings, lambda phase: times.update({phase: clock.now()}))
        cycle.warm_up(Run().abort)
        assert 150 <= clock.now() < 600
        clock.sleep(60)
        prepare(cycle, wired.bench)
        pressed = clock.now()
        cycle.measure(Run())
    return times[Phase.INJECT] - pressed


def test_a_clean_chamber_goes_straight_on_with_time_to_get_ready():
    def washed(cycle, bench):
        cycle.measure(run := Run())
        cycle.wash_after(run)
        while cycle.wash:
            cycle.idle()
        assert bench.air() is Air.STILL
        bench.clock.sleep(300)

    assert waits_s(configured(), washed) == pytest.approx(20, abs=1)
    assert waits_s(configured(baseline_s=5), washed) == pytest.approx(15, abs=1)


def test_a_chamber_that_is_dirty_or_has_become_so_is_washed_until_steady():
    def fouled(cycle, bench):
        bench.chamber.inject(bench.chamber.sample("tea"), bench.clock.now(), 1)
        bench.clock.sleep(900)  # steady again, but not clean

    for prepare in (fouled, lambda cycle, bench: cycle.measure(Run())):
        assert 100 < waits_s(configured(), prepare) < 400


def test_a_sample_pump_replaces_the_syringe():
    settings = configured(injection="pump", pump_s=8)
    with open_rig(settings, sim=True, seed=0) as wired:
        seen, trace = timeline(settings, wired)
    assert seen[Phase.INJECT][1] is Air.SAMPLE
    assert seen[Phase.REACTION][0] - seen[Phase.INJECT][0] == pytest.approx(8)
    assert checks.problem(trace, settings.setup()) is None


@pytest.mark.parametrize("backend", ["ads1115", "nidaq"])
@pytest.mark.parametrize("phase", PHASES)
@pytest.mark.parametrize("way_out", [Aborted, HardwareError, KeyboardInterrupt])
def test_pumps_go_off_on_every_way_out(backend, phase, way_out):
    settings, run = configured(backend, injection="pump", wash_max_s=20), Run()
    with open_rig(settings, sim=True, seed=0) as wired:

        def interfere(entered):
            if entered is not phase:
                return
            if way_out is Aborted:
                run.abort.set()
            elif way_out is KeyboardInterrupt:
                raise KeyboardInterrupt
            elif backend == "nidaq":
                wired.bench.daq.error_code = -200361
            else:
                wired.bench.buses[0].sda_low = True

        with pytest.raises(way_out):
            Cycle(wired.rig, settings, interfere).measure(run)
        assert wired.bench.air() is Air.STILL


def test_a_late_sample_gets_its_whole_reaction():
    settings = configured(purge_s=30)
    with open_rig(settings, sim=True, seed=0) as wired:
        wired.bench.late_s = 12
        seen, trace = timeline(settings, wired)
    assert seen[Phase.PURGE][0] - seen[Phase.INJECT][0] == pytest.approx(12 + 40, abs=1)
    assert len(trace.time_s) == 180
