"""NI USB-6211: hardware-timed inputs, with the pumps and the valve on port 1."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import nidaqmx
import numpy as np
from nidaqmx.constants import AcquisitionType, LineGrouping, TerminalConfiguration
from nidaqmx.errors import DaqError, DaqNotFoundError, DaqNotSupportedError, Error
from nidaqmx.stream_readers import AnalogMultiChannelReader
from nidaqmx.system import System

from hal import Air, Clock, Frame, HardwareError

_BUFFER_S = 60
_TIMEOUT_S = 2.0
_OVERFLOW = "the buffer overflowed, so samples were lost; use another USB port, without a hub"
_REMEDIES = {
    -200279: _OVERFLOW,
    -200361: _OVERFLOW,
    -200284: "no samples arrived in time; check the USB cable",
    -50103: "another program is using it; close that program",
}


@contextmanager
def _explained(device: str) -> Iterator[None]:
    try:
        yield
    except (DaqNotFoundError, DaqNotSupportedError) as error:
        raise HardwareError(
            "the NI-DAQmx driver is not installed: get it from ni.com (Windows is supported)"
        ) from error
    except DaqError as error:
        remedy = _REMEDIES.get(error.error_code) or _whereabouts(device, error)
        raise HardwareError(f"NI {device} (error {error.error_code}): {remedy}") from error


def _whereabouts(device: str, error: Exception) -> str:
    with suppress(Error):
        names = System.local().devices.device_names
        if not names:
            return "the driver sees no device; plug it in (on Linux, NI may not support the model)"
        if device.lower() not in map(str.lower, names):
            return f"there is no such device; set nidaq.device to one of {', '.join(names)}"
    return f"{str(error).splitlines()[0]}; unplug it and plug it in again"


def _discard(task: Any) -> None:
    if task is not None:
        with suppress(Error):  # the device may be gone already
            task.close()


class DaqSampler:
    def __init__(
        self, device: str, channels: int, rate_hz: float, range_v: float, clock: Clock
    ) -> None:
        self._device, self._rate_hz, self._range_v, self._clock = device, rate_hz, range_v, clock
        self._buffer = np.empty((channels, 1))
        self._task: Any = None

    def start(self) -> None:
        self._start(range(len(self._buffer)))

    def cross_check(self) -> list[Sequence[float]]:
        """In other orders. An open input ghosts the one before it, which is then another."""
        inputs = [*range(len(self._buffer))]
        return [self._scan_once(order) for order in (inputs[::-1], inputs[::2] + inputs[1::2])]

    def read(self) -> Frame:
        with _explained(self._device):
            self._reader.read_many_sample(self._buffer, 1, timeout=_TIMEOUT_S + 1 / self._rate_hz)
        time_s = self._started_at + self._frames / self._rate_hz
        self._frames += 1
        return Frame(time_s, self._buffer[:, 0].tolist())

    def stop(self) -> None:
        task, self._task = self._task, None
        _discard(task)

    def _scan_once(self, order: Sequence[int]) -> Sequence[float]:
        try:
            self._start(order)
            self.read()  # so that the first input also has one before it
            return [volts for _, volts in sorted(zip(order, self.read().volts, strict=True))]
        finally:
            self.stop()

    def _start(self, order: Sequence[int]) -> None:
        self.stop()  # a new task each time also recovers from an overflow or a replug
        channels = len(self._buffer)
        with _explained(self._device):
            self._task = task = nidaqmx.Task()
            task.ai_channels.add_ai_voltage_chan(
                ", ".join(f"{self._device}/ai{n}" for n in order),
                # The default is differential on ai0 to ai7: one sensor minus another.
                terminal_config=TerminalConfiguration.RSE,
                min_val=-self._range_v,
                max_val=self._range_v,
            )
            task.timing.cfg_samp_clk_timing(
                self._rate_hz,
                sample_mode=AcquisitionType.CONTINUOUS,
                samps_per_chan=int(_BUFFER_S * self._rate_hz),
            )
            # Sensors are kilo-ohm sources. A slow multiplexer lets each settle before it is read.
            task.timing.ai_conv_rate = max(1000.0, 2 * channels * self._rate_hz)
            self._reader = AnalogMultiChannelReader(task.in_stream)
            self._reader.verify_array_shape = False  # saves a driver call on each frame
            task.start()
        self._started_at, self._frames = self._clock.now(), 0


class DaqFlow:
    """Inlet pump, outlet pump and valve on port1/line0 to line2. Lines keep their level."""

    def __init__(self, device: str) -> None:
        self._device = device

    def set(self, air: Air) -> None:
        with _explained(self._device):
            task = nidaqmx.Task()  # a task kept open would not survive a replug
            try:
                task.do_channels.add_do_chan(
                    f"{self._device}/port1/line0:2", line_grouping=LineGrouping.CHAN_PER_LINE
                )
                task.write(list(air.value), timeout=_TIMEOUT_S)
            finally:
                _discard(task)
