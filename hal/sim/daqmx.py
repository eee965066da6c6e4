"""A USB-6211 beneath the real nidaqmx package, standing in for NI's driver."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import patch

from nidaqmx.errors import DaqError, DaqReadError
from nidaqmx.utils import unflatten_channel_string

from hal import Clock

_DEFAULT, _DIFFERENTIAL, _CONTINUOUS = -1, 10106, 10123
_ANALOG_IN, _DIGITAL_OUT = 10100, 10153
_TASK_NAME = 0x1276
_OVER_RANGE = 1.05
_GHOST = 0.9  # how much of the last input's charge an open one keeps; NI gives no figure


@dataclass
class _Task:
    channels: list[str] = field(default_factory=list)
    kind: int = _ANALOG_IN
    terminal: int = _DEFAULT
    range_v: float = 10.0
    rate_hz: float = 1000.0
    buffer: int = 1000
    continuous: bool = False
    started_at: float = 0.0
    taken: int = 0


class EmulatedDaq:
    """To inject faults: set `error_code` for the next read, or change `devices` or `open`."""

    def __init__(self, volts: Callable[[float], Sequence[float]], clock: Clock, name: str) -> None:
        self._volts, self._clock = volts, clock
        self.devices = [name]
        self.lines = [False] * 4
        self.error_code = 0
        self.open: set[int] = set()  # inputs that nothing drives
        self._held_v = 0.0
        self.tasks: dict[int, _Task] = {}
        self._handles = itertools.count(1)
        self._last_created = ""

    def installed(self) -> AbstractContextManager[Any]:
        return patch("nidaqmx.utils._select_interpreter", lambda *_, **__: self)

    def get_system_info_attribute_string(self, attribute: int) -> str:
        return ", ".join(self.devices)

    def create_task(self, name: str) -> tuple[int, bool]:
        handle = next(self._handles)
        self.tasks[handle] = _Task()
        return handle, True

    def clear_task(self, handle: int) -> None:
        del self.tasks[handle]

    def get_task_attribute_string(self, handle: int, attribute: int) -> str:
        return (
            f"task{handle}" if attribute == _TASK_NAME else ", ".join(self.tasks[handle].channels)
        )

    def internal_get_last_created_chan(self) -> str:
        return self._last_created

    def create_ai_voltage_chan(
        self, handle: int, names: str, _name: str, terminal: int, low: float, high: float, *_: Any
    ) -> None:
        task = self._add(handle, names, [f"ai{n}" for n in range(16)], refusal=-200170)
        task.terminal = terminal
        task.range_v = min(span for span in (0.2, 1.0, 5.0, 10.0) if span >= max(high, -low))

    def create_do_chan(self, handle: int, names: str, *_: Any) -> None:
        lines = [f"port1/line{n}" for n in range(4)]
        self._add(handle, names, lines, refusal=-200012).kind = _DIGITAL_OUT

    def cfg_samp_clk_timing(
        self, handle: int, rate_hz: float, _source: str, _edge: int, mode: int, buffer: int
    ) -> None:
        task = self.tasks[handle]
        task.rate_hz, task.continuous, task.buffer = rate_hz, mode == _CONTINUOUS, buffer

    def set_timing_attribute_double(self, handle: int, attribute: int, convert_hz: float) -> None:
        if convert_hz < self.tasks[handle].rate_hz * len(self.tasks[handle].channels):
            raise DaqError("The convert rate is too low for the sample rate.", -200081)

    def start_task(self, handle: int) -> None:
        self.tasks[handle].started_at = self._clock.now()

    def get_chan_attribute_int32(self, handle: int, channels: str, attribute: int) -> int:
        return self.tasks[handle].kind

    def get_write_attribute_uint32(self, handle: int, attribute: int) -> int:
        return 1  # lines a channel

    def write_digital_lines(
        self, handle: int, count: int, _start: bool, _timeout: float, _layout: int, levels: Any
    ) -> int:
        for name, level in zip(self.tasks[handle].channels, levels, strict=True):
            self.lines[int(name[-1])] = bool(level)
        return count

    def read_analog_f64(
        self, handle: int, count: int, timeout_s: float, _fill: int, out: Any
    ) -> tuple[Any, int]:
        task = self.tasks[handle]
        code, self.error_code = self.error_code, 0
        if code or not self.devices:
            raise DaqReadError("The device stopped.", code or -88709, 0)
        acquired = (self._clock.now() - task.started_at) * task.rate_hz
        if task.continuous and acquired - task.taken > task.buffer:
            raise DaqReadError("Samples were overwritten before they were read.", -200279, 0)
        wait_s = (task.taken + count - 1 - acquired) / task.rate_hz
        if wait_s > timeout_s or (not task.continuous and task.taken + count > task.buffer):
            self._clock.sleep(timeout_s)
            raise DaqReadError("The samples have not been acquired.", -200284, 0)
        self._clock.sleep(wait_s)
        for column in range(count):
            out[:, column] = self._scan(task, task.started_at + task.taken / task.rate_hz)
            task.taken += 1
        return out, count

    def _scan(self, task: _Task, time_s: float) -> list[float]:
        pins = [*self._volts(time_s), *[0.0] * 16]
        step = _OVER_RANGE * task.range_v / 0x8000
        readings = []
        for name in task.channels:
            n = int(name.rpartition("ai")[2])
            paired = task.terminal in (_DEFAULT, _DIFFERENTIAL) and n < 8
            driven_v = pins[n] - pins[n + 8] if paired else pins[n]
            self._held_v = _GHOST * self._held_v if n in self.open else driven_v
            code = round(self._held_v / step)
            readings.append(max(-0x8000, min(0x7FFF, code)) * step)
        return readings

    def _add(self, handle: int, names: str, allowed: list[str], refusal: int) -> _Task:
        for name in unflatten_channel_string(names):
            device, _, channel = name.partition("/")
            if device not in self.devices:
                raise DaqError("Device identifier is invalid.", -200220)
            if channel not in allowed:
                raise DaqError(f"{name} does not exist or cannot do that.", refusal)
            self.tasks[handle].channels.append(name)
        self._last_created = names
        return self.tasks[handle]
