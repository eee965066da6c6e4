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


def test_a_clean_chamber_is_washed_briefly_and_a_dirty_one_until_steady():
    settings, washes = configured(), []
    with open_rig(settings, sim=True, seed=0) as wired:
        cycle = Cycle(wired.rig, settings, lambda phase: washes.append(wired.rig.clock.now()))
        cycle.warm_up(Run().abort)
        assert 150 <= wired.rig.clock.now() < 600
        cycle.measure(Run())
        cycle.measure(Run())
    assert washes[2] - washes[1] < 30
    assert 100 < washes[7] - washes[6] < 360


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
