import itertools

import numpy as np
import pytest
from msgspec.structs import replace

from edge.config import Config
from edge.files.recordings import ImportOptions, read_recording
from edge.lab.rig import open_rig
from edge.traces.ghosting import ghosting, ghosts
from hal import Air
from hal.sim.chamber import Chamber
from hal.sim.odours import GINSENGS
from tests import real
from tests.support import configured, measure, synthetic

DAQ = configured("nidaq")


def recorded(*unplugged):
    with open_rig(DAQ, sim=True, seed=0) as wired:
        for channel in unplugged:
            wired.bench.unplug(channel)
        return measure(DAQ, wired)


@pytest.mark.parametrize("unplugged", [[5], [0], [2, 3, 15], [*range(8, 16)]], ids=str)
def test_open_inputs_of_the_daq_are_found(unplugged):
    assert ghosts(recorded(*unplugged).values) == unplugged


def test_a_ghost_is_named_unless_it_is_left_out():
    trace, setup = recorded(5), DAQ.setup()
    trace.values[30, 4] = np.nan
    for without in ((), (1, 5)):
        said = ghosting(trace, replace(setup, without=without))
        assert said.startswith("sensor 6 (TGS822): a ghost of sensor 5")
    assert ghosting(trace, replace(setup, without=(6,))) is None


def test_no_simulated_sensor_is_a_ghost_even_early_in_a_run():
    with open_rig(DAQ, sim=True, seed=1) as wired:
        for wired.bench.odour in (*GINSENGS, "air", *"abcdefghij"):
            values = measure(DAQ, wired).values
            assert not any(ghosts(values[:rows]) for rows in (60, 90, None))


def test_like_sensors_in_a_short_slow_run_do_not_seem_to_share_their_noise():
    for unit, odour in itertools.product((23, 35, 81, 107, 124, 142), GINSENGS):
        chamber = Chamber(16, lambda: Air.STILL, 5.0, np.random.default_rng(unit))
        chamber.fit_sensors(str(unit))
        chamber.inject(chamber.sample(odour), 2012, 1.0)
        values = np.array([chamber.volts(time_s) for time_s in np.arange(2000, 2055, 0.5)])
        assert not any(map(ghosts, (values, values[:60], values[:80:2])))


def test_inputs_that_all_have_one_shape_are_not_ghosts():
    values = synthetic()[0].values
    assert ghosts(np.outer(values[:, 0], [1.0, 0.9, 0.5])) == []


def real_recordings(data):
    usual = Config().setup()
    yield from real.recordings("wine")
    yield read_recording(data / "ginseng/trace_volts.csv", ImportOptions(usual))
    for file in data.glob("vanilla/?_*.csv"):
        yield read_recording(file, ImportOptions(usual, None, 10, "2-11", "raw"))
    for file in (*data.glob("drinks/*/*"), *data.glob("loggers/*")):
        if "semicolon" not in file.name:  # it has a broken number, and is refused
            yield read_recording(file, ImportOptions(usual, transpose="transposed" in file.name))


def test_no_real_recording_has_a_ghost_until_one_is_put_in(data):
    for count, (trace, setup, _) in enumerate(real_recordings(data), 1):
        assert ghosting(trace, setup) is None
        values = trace.values.copy()
        channel = 1 + count % (values.shape[1] - 1)
        values[:, channel] = 0.9 * values[:, channel - 1]
        assert ghosts(values) == [channel]
    assert count >= 415


def test_a_ghost_is_found_through_the_converter_s_own_noise(data):
    real_volts = np.loadtxt(data / "ginseng/trace_volts.csv", delimiter=",", skiprows=1)
    noise = np.random.default_rng(0).normal(0, 0.0002, len(real_volts))
    for channel in range(1, 16):
        volts = real_volts.copy()
        volts[:, channel] = 0.9 * volts[:, channel - 1] + noise
        assert ghosts(volts) == [channel]
