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
# By PGA code. Narrower ranges have another input impedance, which would show as a step.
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

    def begin(self, pin: int) -> None:
        """Start converting input `pin` against ground."""
        self._input = pin
        self._config = (4 + pin) << 12 | self._ranges[pin] << 9 | self._mode
        try:
            with self._device as device:
                device.write(_CONFIG + (_START | self._config).to_bytes(2))
        finally:
            self._due = self._clock.now() + self._conversion_s

    def finish(self) -> float:
        """Wait for the conversion and return volts. Raises OSError if it cannot be trusted."""
        self.wait()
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
            return self.finish()
        volts = code * _RANGES_V[used] / 0x8000
        self._ranges[self._input] = (volts < 0.9 * _RANGES_V[1]) + (volts < 0.9 * _RANGES_V[2])
        return volts

    def wait(self) -> None:
        """Let a running conversion end. Until then the chip ignores a new start."""
        self._clock.sleep(self._due - self._clock.now())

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

    def scan(self, time_s: float) -> Frame:
        volts = [math.nan] * self._channels
        faults: dict[int, str] = {}
        for pin in range(4):
            channels = [c for c in range(pin, self._channels, 4) if c // 4 not in faults]
            again = self._convert(channels, volts)
            for channel, error in self._convert(list(again), volts).items():
                faults[channel // 4] = f"{self._chips[channel // 4].name}: {error}"
        return Frame(time_s, volts, "; ".join(faults.values()))

    def _convert(self, channels: list[int], volts: list[float]) -> dict[int, OSError]:
        """Read one input of each chip into `volts`, and return the failures by channel."""
        errors = {}
        for channel in channels:
            try:
                self._chips[channel // 4].begin(channel % 4)
            except OSError as error:
                errors[channel] = error
        for channel in channels:
            try:
                if channel in errors:
                    self._chips[channel // 4].wait()
                else:
                    volts[channel] = self._chips[channel // 4].finish() / self._divider
            except OSError as error:
                errors[channel] = error
        return errors
