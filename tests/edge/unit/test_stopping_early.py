"""Runs that end when they are sure, and the wash that follows, on a simulated unit."""

import shutil
import string

import numpy as np
import pytest

from edge.lab.home import Home
from edge.lab.rig import open_rig
from edge.records import Result, RunDetails, Status, command
from edge.unit.cycle import Cycle
from edge.unit.instrument import WASHING
from edge.unit.job import Job
from edge.unit.run import Run
from hal import Air, Press
from hal.sim.odours import GINSENGS
from tests.support import configured, eventually, lab_of, serving

PROTOCOL = {"rate_hz": 1, "reaction_s": 120, "purge_s": 60}
SETTINGS = configured("nidaq", **PROTOCOL)
ODOURS = ("tea", "coffee", "cocoa")


def run(serving, odour, action="measure", **said):
    service, bench, news = serving
    news.clear()
    bench.odour = odour
    service.submit(command(action, **said))
    return eventually(lambda: next((item for item in news if isinstance(item, Result)), None))


def latest(news):
    return next(item for item in reversed(news) if isinstance(item, Status))


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    with Home(tmp_path_factory.mktemp("taught")) as home, serving(home.store, SETTINGS) as unit:
        for odour in ODOURS * 14:
            assert not run(unit, odour, "teach", label=odour).setup.stopped
        run(unit, "tea")  # so that the rule is calibrated once
    return home.path


@pytest.fixture
def store(taught, tmp_path):
    with Home(shutil.copytree(taught, tmp_path / "copy")) as home:
        yield home.store


def short_run(unit, odour="tea"):
    return next(r for r in (run(unit, odour) for _ in range(8)) if r.setup.stopped)


def test_a_sure_sample_ends_early_and_a_strange_one_gets_the_full_time(store, monkeypatch):
    monkeypatch.delattr("edge.conformal.stopping.calibrate")  # the rule has outlived a restart
    with serving(store, SETTINGS) as unit:
        results = [run(unit, odour) for odour in ODOURS * 3]
        strange = run(unit, "petrol")
    short = [(r, odour) for r, odour in zip(results, ODOURS * 3, strict=True) if r.setup.stopped]
    assert len(short) >= 6
    for result, odour in short:
        assert (result.verdict, result.label, result.doubts) == ("identified", odour, ())
        assert 0 < result.answered_after_s - result.setup.stopped_s < 10
        assert result.untaught.rate < 0.1
    assert (strange.verdict, strange.answered_after_s) == ("unknown", pytest.approx(180, abs=2))


@pytest.mark.parametrize("change", [{"stop_early": False}, {"preset": "paper"}], ids=str)
def test_a_setting_or_the_paper_s_preset_turns_it_off(store, change):
    with serving(store, configured("nidaq", **PROTOCOL | change)) as unit:
        assert not any(run(unit, odour).setup.stopped for odour in ODOURS)


def test_standards_run_in_full_and_a_blank_passes_straight_after_a_short_run(store):
    with serving(store, SETTINGS) as unit:
        assert not run(unit, "tea", ticket=RunDetails(kind="standard")).setup.stopped
        short_run(unit)
        assert run(unit, "air", ticket=RunDetails(kind="blank")).outcome == "pass"


def test_a_blank_passes_straight_after_the_strongest_odour(store):
    with serving(store, SETTINGS) as unit:
        chamber, blank = unit[1].chamber, RunDetails(kind="blank")
        odours = [*GINSENGS, *ODOURS, *string.ascii_lowercase]
        strongest = max(odours, key=lambda odour: chamber.sample(odour)[1].max())
        for _ in range(2):
            run(unit, strongest, "teach", label="strong")
        assert run(unit, "air", ticket=blank).outcome == "pass"


def test_a_short_run_is_a_complete_record_and_shortens_no_other(store):
    with serving(store, SETTINGS) as unit:
        results = [short_run(unit) for _ in range(5)]
    lab = lab_of(store, SETTINGS)
    assert lab.reclassify(results[0].id).results[0] == results[0]
    window, look_s = lab.library().window(), results[1].setup.stopped_s
    lab.label(results[1].id, "tea")
    assessor = lab.assessor(lab.library())
    assert (assessor.window(), len(assessor.samples())) == (window, 42)
    assert len(assessor.classifier(look_s).samples) == 43

    lab.forget(*(row.id for row in lab.library().members.rows()[:15]))
    again = [lab.reclassify(result.id).results[0] for result in results[:1] + results[2:]]
    assert "identified" not in [result.verdict for result in again]
    assert any("too short to be sure" in result.reason for result in again)


def test_the_unit_washes_by_itself_until_it_is_clean_or_told_to_stop(store):
    with serving(store, configured("nidaq", **PROTOCOL, wash_max_s=80_000)) as unit:
        service, bench, news = unit
        short_run(unit)
        eventually(lambda: latest(news).detail == "" and bench.air() is Air.STILL)
        assert WASHING in [item.detail for item in news if isinstance(item, Status)]

        def never_steady(volts):
            is_washing = bench.air() is Air.CLEAN
            return volts * (1 + is_washing * (bench.clock.now() / 200 % 1))

        bench.broken, bench.clock._speed = {0: never_steady}, 1000
        run(unit, "tea")
        assert bench.air() is Air.CLEAN
        service.submit(Press.LONG)
        eventually(lambda: bench.air() is Air.STILL, 10)

        run(unit, "tea")
        store.commands.issue("bench", abort := command("abort"))  # as another process does
        assert eventually(lambda: store.commands.reply(abort.id)).message == "stopped washing"
        eventually(lambda: bench.air() is Air.STILL, 10)


def test_the_time_left_is_near_the_truth(store):
    lab, phases, told = lab_of(store, SETTINGS), [], []
    with open_rig(SETTINGS, sim=True, seed=0) as wired:
        clock, read = wired.rig.clock, wired.rig.sampler.read
        cycle = Cycle(wired.rig, SETTINGS, phases.append)
        cycle.warm_up(Run().abort)

        def telling():
            live = job.live(phases[-1], cycle.phase_ends_at - clock.now(), cycle.wash_left_s)
            told.append((clock.now(), live, job.run.frames))
            return read()

        wired.rig.sampler.read = telling
        for wired.bench.odour in ODOURS * 2:
            job = Job(command("measure"), lab, lambda _: None, simulated=True)
            job.lookout.start()
            job.lookout.looks.passing(0, 30)  # as on a real clock, it is ready before the wash ends
            cycle.measure(job.run)
            job.lookout.looks.end()
            cycle.wash_after(job.run)
    misses = []
    for now, live, frames in told:
        if live.phase == "wash":
            cue, end = frames[0].time_s + 20, frames[-1].time_s
            assert now + live.answer_within_s >= end
            misses.append([now + live.inject_in_s - cue, now + live.answer_in_s - end])
    assert (np.median(np.abs(misses), axis=0) < 20).all()
