"""ADS1115 registers and an I2C bus, with their timing, written from the datasheet."""

import errno
from collections.abc import Callable
from typing import Protocol

from hal import Clock

_RESET = (0x0000, 0x0583, 0x8000, 0x7FFF)  # the OS bit is computed on reading
_RANGES_V = (6.144, 4.096, 2.048, 1.024, 0.512, 0.256, 0.256, 0.256)
_RATES = (8, 16, 32, 64, 128, 250, 475, 860)
# By PGA code: from a pin to the chip's own bias, and from it to the other pin.
_COMMON_OHM = (10e6, 6e6, 6e6, 3e6, 100e6, 100e6, 100e6, 100e6)
_BETWEEN_OHM = (22e6, 15e6, 4.9e6, 2.4e6, 0.71e6, 0.71e6, 0.71e6, 0.71e6)
_BIAS_V = 0.8  # "about 0.7 V" in the datasheet; this gives the 0.55 V that open inputs read
_DIFFERENTIAL = ((0, 1), (0, 3), (1, 3), (2, 3))
_WAKE_UP_S = 25e-6
_SHORTEST_SLEEP_S = 0.001
_IDLE_CORE = 0.4  # a Pi 4's I2C clock is divided from its core's: 200 MHz idle, 500 MHz busy


class Chip(Protocol):
    def write(self, data: bytes, now: float) -> None: ...

    def read(self, now: float) -> bytes: ...


class EmulatedAds1115:
    """To inject faults: set `hung`, change `slowness` or `source_ohm`, or call `reset`."""

    def __init__(self, volts: Callable[[int, float], float], supply_v: float = 5.0) -> None:
        self._volts, self._supply_v = volts, supply_v
        self.hung = False
        self.slowness = 1.0  # the oscillator's tolerance is 0.9 to 1.1
        self.source_ohm = [0.0] * 4  # of what drives each input; infinite if it is open
        self.reset()

    def reset(self) -> None:
        self._registers = list(_RESET)
        self._pointer = 0
        self._running: tuple[int, float] | None = None  # its configuration, and when it ends

    def write(self, data: bytes, now: float) -> None:
        self._catch_up(now)
        if data:
            self._pointer = data[0] & 3
        if len(data) == 3 and self._pointer != 0:
            word = data[1] << 8 | data[2]
            self._registers[self._pointer] = word & 0x7FFF if self._pointer == 1 else word
            if self._pointer == 1 and not self._running and (word & 0x8000 or not word & 0x0100):
                self._begin(now + _WAKE_UP_S)

    def read(self, now: float) -> bytes:
        self._catch_up(now)
        idle = 0x8000 if self._pointer == 1 and not self._running else 0
        return (self._registers[self._pointer] | idle).to_bytes(2)

    def _begin(self, now: float) -> None:
        config = self._registers[1]
        self._running = config, now + self.slowness / _RATES[config >> 5 & 7]

    def _catch_up(self, now: float) -> None:
        while self._running and self._running[1] <= now and not self.hung:
            config, end = self._running  # a conversion ends on the input that it began with
            mux, pga = config >> 12, config >> 9 & 7
            if mux >= 4:
                volts = self._pin(mux - 4, pga, end)
            else:
                plus, minus = _DIFFERENTIAL[mux]
                volts = self._pin(plus, pga, end) - self._pin(minus, pga, end)
            code = round(volts / _RANGES_V[pga] * 0x8000)
            self._registers[0] = max(-0x8000, min(0x7FFF, code)) & 0xFFFF
            self._running = None
            if not self._registers[1] & 0x0100:
                self._begin(end)

    def _pin(self, pin: int, pga: int, time_s: float) -> float:
        volts = min(self._volts(pin, time_s), self._supply_v + 0.3)  # its protection diode
        if not (source_ohm := self.source_ohm[pin]):
            return volts
        current = volts / source_ohm + _BIAS_V / _COMMON_OHM[pga]
        return current / (1 / source_ohm + 1 / _COMMON_OHM[pga] + 1 / _BETWEEN_OHM[pga])


class EmulatedBus:
    """To inject faults: set `failures`, `sda_low` or `core_idle`, or remove one of `chips`."""

    def __init__(self, chips: dict[int, Chip], clock: Clock, hz: float = 100e3) -> None:
        self.chips, self._clock, self._bit_s = chips, clock, 1 / hz
        self.failures = 0  # how many of the next transfers fail
        self.sda_low = self.core_idle = False
        self._free_at = 0.0

    def try_lock(self) -> bool:
        return True

    def unlock(self) -> None:
        pass

    def writeto(self, address: int, data: bytes, *, start: int = 0, end: int | None = None) -> None:
        data = data[start:end]
        now = self._transfer(address, 9 * len(data) + 11)
        if not self.sda_low:
            self.chips[address].write(data, now)

    def readfrom_into(
        self, address: int, buffer: bytearray, *, start: int = 0, end: int | None = None
    ) -> None:
        self.writeto_then_readfrom(address, b"", buffer, in_start=start, in_end=end)

    def writeto_then_readfrom(
        self,
        address: int,
        out: bytes,
        into: bytearray,
        *,
        out_start: int = 0,
        out_end: int | None = None,
        in_start: int = 0,
        in_end: int | None = None,
    ) -> None:
        out, size = out[out_start:out_end], len(into[in_start:in_end])
        now = self._transfer(address, 9 * size + 11 + (9 * len(out) + 10 if out else 0))
        if self.sda_low:
            into[in_start:in_end] = bytes(size)
        else:
            self.chips[address].write(out, now)
            into[in_start:in_end] = self.chips[address].read(now)[:size]

    def _transfer(self, address: int, bits: int) -> float:
        """Occupy the wire, and return the time at which the transfer ends."""
        now = self._clock.now()
        bit_s = self._bit_s / _IDLE_CORE if self.core_idle else self._bit_s
        self._free_at = max(now, self._free_at) + bits * bit_s
        # A host cannot sleep for a few bits, so wire time is owed until it is worth a sleep.
        if self._free_at - now >= _SHORTEST_SLEEP_S:
            self._clock.sleep(self._free_at - now)
        if self.failures or not (self.sda_low or address in self.chips):
            self.failures = max(0, self.failures - 1)
            raise OSError(errno.EIO, "Input/output error")
        return self._free_at
