"""ADS1115 converters scanned side by side. Datasheet: https://www.ti.com/lit/gpn/ads1115

The Adafruit driver finds and sets up each chip. Its own read waits for one chip at a time and
has no deadline, so conversions go through its public `i2c_device` instead.
"""

import math
from collections.abc import Sequence
from typing import Any

from adafruit_ads1x15 import ADS1115

from hal import Clock, Frame, HardwareError
from hal.clock import Schedule

_CONVERSION, _CONFIG = b"\x00", b"\x01"
_START = _IDLE = 0x8000  # the OS bit, as written and as read
_SINGLE_SHOT, _COMPARATOR_OFF = 0x0100, 0x0003
_FULL_SCALE = 0x7FFF
# By PGA code. The input's impedance is 6.9, 4.3 and 2.7 MΩ on these, and falls further below them.
_RANGES_V = (6.144, 4.096, 2.048)
_WIDEST = 0
_FAILED_FRAMES_LIMIT = 5
_ADDR_PIN = {0x48: "GND", 0x49: "VDD", 0x4A: "SDA", 0x4B: "SCL"}


class Converter:
    """One chip. Each input takes the narrowest range that held its last reading."""

    def __init__(self, bus: Any, address: int, samples_per_s: int, clock: Clock) -> None:
        self.name = f"ADS1115 at 0x{address:02X}"
        self._bus, self._address, self._clock = bus, address, clock
        self._samples_per_s = samples_per_s
        self._conversion_s = 1.12 / samples_per_s + 50e-6  # its oscillator may be 10 % slow
        self._ranges = [_WIDEST] * 4
        self._input, self._config, self._due = 0, 0, 0.0
        self._not_begun: OSError | None = None
        self._word = bytearray(2)

    def open(self) -> None:
        try:
            driver = ADS1115(self._bus, address=self._address, data_rate=self._samples_per_s)
        except (ValueError, OSError) as error:
            raise HardwareError(
                f"{self.name} does not answer: check its power, SDA and SCL, "
                f"and that its ADDR pin goes to {_ADDR_PIN[self._address]}"
            ) from error
        self._device = driver.i2c_device
        self._mode = _SINGLE_SHOT | driver.rate_config[self._samples_per_s] | _COMPARATOR_OFF

    def widen(self) -> None:
        self._ranges = [_WIDEST] * 4

    def begin(self, pin: int) -> None:
        """Start converting input `pin` against ground. A failure waits for `finish`."""
        self._input, self._not_begun = pin, None
        self._config = (4 + pin) << 12 | self._ranges[pin] << 9 | self._mode
        try:
            with self._device as device:
                device.write(_CONFIG + (_START | self._config).to_bytes(2))
        except OSError as error:
            self._not_begun = error
        self._due = self._clock.now() + self._conversion_s

    def finish(self) -> float:
        """Wait for the conversion and return volts. Raises OSError if it fails twice."""
        try:
            return self._result()
        except OSError:
            self.begin(self._input)
            return self._result()

    def _result(self) -> float:
        # Even after a failure: until a conversion has ended, the chip ignores a new start.
        self._clock.sleep(self._due - self._clock.now())
        if self._not_begun:
            raise self._not_begun
        while not self._is_idle():
            if self._clock.now() > self._due + self._conversion_s:
                raise OSError("a conversion never finished")
            self._clock.sleep(0.0005)
        code = self._register(_CONVERSION, signed=True)
        if code == 0:
            self._is_idle()  # a reset just after the poll also reads as zero
        used = self._ranges[self._input]
        if code == _FULL_SCALE and used != _WIDEST:
            self._ranges[self._input] = _WIDEST
            self.begin(self._input)
            return self._result()
        volts = code * _RANGES_V[used] / 0x8000
        self._ranges[self._input] = (volts < 0.9 * _RANGES_V[1]) + (volts < 0.9 * _RANGES_V[2])
        return volts

    def _is_idle(self) -> bool:
        config = self._register(_CONFIG)
        if config & ~_IDLE != self._config:
            cause = "SDA is held low" if config == 0 else "it was reset or the bus is noisy"
            raise OSError(f"configuration read back as 0x{config:04X}, so {cause}")
        return bool(config & _IDLE)

    def _register(self, pointer: bytes, *, signed: bool = False) -> int:
        with self._device as device:
            device.write_then_readinto(pointer, self._word)
        return int.from_bytes(self._word, signed=signed)


class Ads1115Sampler:
    """Sensor n is on input n % 4 of chip n // 4. All chips convert at the same time."""

    def __init__(
        self,
        chips: Sequence[Converter],
        channels: int,
        rate_hz: float,
        clock: Clock,
        divider: float = 1.0,
    ) -> None:
        self._chips = chips[: math.ceil(channels / 4)]
        self._channels, self._rate_hz, self._clock = channels, rate_hz, clock
        self._divider = divider
        self._opened = False
        self._failed_frames = 0

    def start(self) -> None:
        if not self._opened:
            for chip in self._chips:
                chip.open()
            self._opened, self._failed_frames = True, 0
        self._schedule = Schedule(self._clock, self._rate_hz)

    def read(self) -> Frame:
        frame = self.scan(self._schedule.wait())
        self._failed_frames = self._failed_frames + 1 if frame.fault else 0
        if self._failed_frames >= _FAILED_FRAMES_LIMIT:
            self._opened = False
            raise HardwareError(f"{frame.fault}; check its power and the I2C wiring")
        return frame

    def stop(self) -> None:
        """Nothing to do: in single-shot mode the chips power down by themselves."""

    def cross_check(self) -> list[Sequence[float]]:
        """On the widest range. An open input floats at a level that depends on the range."""
        for chip in self._chips:
            chip.widen()
        return [self.scan(self._clock.now()).volts]

    def scan(self, time_s: float) -> Frame:
        """Each chip converts its next input while the others are read: the bus may be slow."""
        volts = [math.nan] * self._channels
        faults: dict[Converter, str] = {}
        for chip in self._chips:
            chip.begin(0)
        for pin in range(4):
            for channel in range(pin, self._channels, 4):
                if (chip := self._chips[channel // 4]) in faults:
                    continue
                try:
                    volts[channel] = chip.finish() / self._divider
                except OSError as error:
                    faults[chip] = f"{chip.name}: {error}"
                    continue
                if pin < 3 and channel + 1 < self._channels:
                    chip.begin(pin + 1)
        return Frame(time_s, volts, "; ".join(faults.values()))
