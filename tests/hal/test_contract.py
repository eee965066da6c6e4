"""What every backend must do."""

import numpy as np
import pytest

from edge import config
from edge.features import paper_features
from edge.lab.rig import open_rig
from hal import Air, Signal
from tests.support import measure

BACKENDS = ["ads1115", "nidaq", "replay"]


def replaying(backend, file, sensors=16, **protocol):
    rig = {"backend": backend, "sensors": [f"s{n}" for n in range(sensors)]}
    settings = {"rig": rig, "replay": {"files": [str(file)]}, "protocol": protocol}
    return config.parse(settings | {"ads1115": {"buses": [1, 3]}})


@pytest.fixture(params=[(b, n) for b in BACKENDS for n in (1, 6, 16)] + [("ads1115", 21)], ids=str)
def wired(request, tmp_path):
    backend, sensors = request.param
    levels = np.linspace(0.04, 4.9, sensors)  # each channel its own, across every range
    np.savetxt(tmp_path / "levels.csv", np.tile(levels, (40, 1)), delimiter=",")
    settings = replaying(
        backend, tmp_path / "levels.csv", sensors, baseline_s=1, reaction_s=1, purge_s=1
    )
    with open_rig(settings, sim=backend != "replay") as wired:
        yield wired.rig, levels, wired.bench.air if wired.bench else lambda: wired.rig.flow.air
        wired.rig.sampler.stop()


def test_each_channel_reads_its_own_input_on_schedule(wired):
    rig, levels, _ = wired
    rig.sampler.start()
    frames = [rig.sampler.read() for _ in range(20)]
    np.testing.assert_allclose([frame.volts for frame in frames], [levels] * 20, atol=2e-4)
    np.testing.assert_allclose(np.diff([frame.time_s for frame in frames]), 0.1, atol=1e-6)
    assert not any(frame.fault for frame in frames)


def test_a_cross_check_reads_driven_inputs_the_same(wired):
    rig, levels, _ = wired
    rig.sampler.start()
    assert np.abs(np.array(rig.sampler.cross_check()) - levels).max() < 2e-4


def test_a_restart_gives_no_stale_frames(wired):
    rig, *_ = wired
    rig.sampler.stop()
    rig.sampler.start()
    rig.clock.sleep(5)
    restarted = rig.clock.now()
    rig.sampler.start()
    assert rig.sampler.read().time_s == pytest.approx(restarted, abs=0.05)


def test_flow_starts_still_and_follows_orders(wired):
    rig, _, air = wired
    assert air() is Air.STILL
    for wanted in (Air.CLEAN, Air.SAMPLE, Air.STILL):
        rig.flow.set(wanted)
        assert air() is wanted
    for signal in Signal:
        rig.panel.show(signal)
    assert air() is Air.STILL


@pytest.mark.parametrize(
    ("backend", "step_v"), [("ads1115", 62.5e-6), ("nidaq", 160e-6), ("replay", 0)]
)
def test_the_real_trace_comes_through_within_quantisation(data, backend, step_v):
    file = data / "ginseng/trace_volts.csv"
    volts, settings = np.loadtxt(file, delimiter=",", skiprows=1), replaying(backend, file)
    with open_rig(settings, sim=backend != "replay") as wired:
        trace = measure(settings, wired)
    assert np.abs(trace.values - volts).max() <= 0.51 * step_v
    features = paper_features(trace.resistance(settings.setup()), time_s=trace.time_s)
    expected = paper_features(5 / volts - 1)
    # One step in volts, as a share of each sensor's resistance, times each feature's gain.
    bound = 2 * np.outer(step_v / volts.min(axis=0), [1, 340, 0.005, 0.05, 0.5]) + 1e-9
    assert (np.abs(features - expected) <= bound).all()
