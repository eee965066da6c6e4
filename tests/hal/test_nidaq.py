from unittest.mock import patch

import nidaqmx
import pytest

from hal import Air, HardwareError
from hal.nidaq import DaqFlow, DaqSampler
from hal.sim.clock import VirtualClock
from hal.sim.daqmx import EmulatedDaq

LEVELS = [0.2 * (n + 1) for n in range(16)]


@pytest.fixture
def parts():
    clock = VirtualClock()
    daq, sampler = (
        EmulatedDaq(lambda t: LEVELS, clock, "Dev1"),
        DaqSampler("Dev1", 16, 10, 5, clock),
    )
    with daq.installed():
        yield daq, sampler, clock
        sampler.stop()
    assert not daq.tasks


def test_the_emulator_defaults_to_differential_like_the_device(parts):
    with nidaqmx.Task() as task:
        task.ai_channels.add_ai_voltage_chan("Dev1/ai0")
        reader = nidaqmx.stream_readers.AnalogMultiChannelReader(task.in_stream)
        reader.verify_array_shape = False
        reader.read_many_sample(out := parts[1]._buffer[:1], 1)
    assert out[0, 0] == pytest.approx(LEVELS[0] - LEVELS[8], abs=1e-3)


def test_a_stalled_host_loses_nothing_until_the_buffer_overflows(parts):
    _, sampler, clock = parts
    sampler.start()
    clock.sleep(30)
    assert [sampler.read().time_s for _ in range(3)] == [0, 0.1, 0.2]
    clock.sleep(60)
    with pytest.raises(HardwareError, match="overflowed"):
        sampler.read()


@pytest.mark.parametrize("code", [-200361, -200284, -50405])
def test_a_failed_task_is_rebuilt(parts, code):
    daq, sampler, _ = parts
    sampler.start()
    daq.error_code = code
    with pytest.raises(HardwareError, match=str(code)):
        sampler.read()
    sampler.start()
    assert sampler.read().volts == pytest.approx(LEVELS, abs=1e-4)


def test_no_driver_no_device_and_wrong_name_are_told_apart(parts):
    daq, sampler, _ = parts
    for daq.devices, message in [([], "sees no device"), (["Dev2"], "one of Dev2")]:
        with pytest.raises(HardwareError, match=message):
            sampler.start()
    absent = patch(
        "nidaqmx.utils._select_interpreter", side_effect=nidaqmx.errors.DaqNotFoundError()
    )
    with absent, pytest.raises(HardwareError, match="driver is not installed"):
        DaqFlow("Dev1").set(Air.STILL)
