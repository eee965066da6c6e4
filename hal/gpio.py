"""Pumps, valve, button, LED and buzzer on a Raspberry Pi header, through gpiozero."""

import itertools
import math
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gpiozero import LED, Button, Buzzer, DigitalOutputDevice

from hal import Air, Clock, HardwareError, Press, Signal

# One character is 0.1 s. The LED's pattern repeats; the buzzer's plays once.
PATTERNS = {
    Signal.WARMING: ("#...................", ""),
    Signal.READY: ("#", "#"),
    Signal.BUSY: ("##########..........", ""),
    Signal.PREPARE: ("###...", "#........#"),
    Signal.INJECT: ("#.", "###############"),
    Signal.LIKELY: ("##################..", ""),
    Signal.UNSURE: ("##############..##..", ""),
    Signal.SOON: ("########..", ""),
    Signal.IDENTIFIED: ("####................", "####"),
    Signal.AMBIGUOUS: ("##..##..............", "##..##"),
    Signal.UNKNOWN: ("##..##..##...............", "##..##..##"),
    Signal.UNCLASSIFIED: ("##..##..##..##................", "##..##..##..##"),
    Signal.INVALID: ("##########..#..#..............", "##########..#..#"),
    Signal.REJECTED: ("##########..##########..........", "##########..##########"),
    Signal.FAULT: ("#.#.#.#.#...........", "#.#.#.#.#"),
}
HOLD_S = 2.0
_BOUNCE_S = 0.03
_REBOUND_S = 0.25  # a press this soon after a release is the contact, not a finger
_HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")


def header_pins(chip: int | None = None) -> Any:
    """The lgpio pin factory. Left alone, gpiozero would fall back to others with a warning."""
    try:
        with _in_a_scratch_folder():
            from gpiozero.pins.lgpio import LGPIOFactory
    except (ImportError, AttributeError) as error:  # lgpio 0.0.0.2 is an empty module
        raise HardwareError(
            'lgpio is missing: on a Pi, install with `pip install ".[pi]"`; '
            'on a PC, set rig.backend = "nidaq"; with no hardware, add --sim'
        ) from error
    except OSError as error:
        raise HardwareError(
            f"lgpio cannot create its pipe ({error}): unset LG_WD, or set it to a writable folder"
        ) from error
    try:
        return LGPIOFactory(chip=header_chip() if chip is None else chip)
    except Exception as error:  # lgpio.error has no useful base class
        raise HardwareError(
            f"cannot open the GPIO header ({error}): add this user to the gpio group, "
            "or set gpio.chip to the number that `gpiodetect` shows"
        ) from error


@contextmanager
def _in_a_scratch_folder() -> Iterator[None]:
    """As it loads, lgpio makes and opens a pipe in the working directory, which may be anyone's."""
    before = "/"
    with suppress(OSError):  # it has been deleted
        before = str(Path.cwd())
    in_memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None  # the card may be read-only
    with tempfile.TemporaryDirectory(dir=in_memory) as scratch:
        os.chdir(scratch)
        try:
            yield
        finally:
            # `sudo enose` can start in a folder that the unit's user may not enter.
            os.chdir(before if os.access(before, os.X_OK) else "/")


def header_chip(devices: Path = Path("/dev")) -> int:
    """Find the header by its label, since kernels renumber it."""
    import gpiod

    for path in sorted(devices.glob("gpiochip*")):
        with gpiod.Chip(str(path)) as chip:
            if chip.get_info().label in _HEADER_LABELS:
                return int(path.name.removeprefix("gpiochip"))
    raise HardwareError("no GPIO chip belongs to a Raspberry Pi header")


def _claim(device: Any, pin: int, pins: Any, **options: float) -> Any:
    try:
        return device(pin, pin_factory=pins, **options)
    except Exception as error:
        raise HardwareError(f"cannot claim GPIO {pin} ({error}): is it in use?") from error


def drive_low(pins: Any, numbers: Iterable[int]) -> None:
    failures = []
    for number in numbers:
        try:
            _claim(DigitalOutputDevice, number, pins).close()  # it is claimed low
        except HardwareError as error:  # the other pumps must still stop
            failures.append(str(error))
    if failures:
        raise HardwareError("; ".join(failures))


class GpioFlow:
    """Active-high only: lgpio claims an output low, which would pulse an active-low relay."""

    def __init__(self, pins: Any, inlet_pump: int, outlet_pump: int, valve: int) -> None:
        self._outputs = [
            _claim(DigitalOutputDevice, pin, pins) for pin in (inlet_pump, outlet_pump, valve)
        ]

    def set(self, air: Air) -> None:
        failures = []
        for output, on in zip(self._outputs, air.value, strict=True):
            try:
                output.value = on
            except Exception as error:  # noqa: BLE001 - the other pumps must still stop
                failures.append(f"cannot switch {output.pin} ({error})")
        if failures:
            raise HardwareError("; ".join(failures))

    def close(self) -> None:
        self.set(Air.STILL)  # gpiozero releases a pin without driving it off
        for output in self._outputs:
            output.close()


class GpioPanel:
    def __init__(self, pins: Any, button: int, led: int, buzzer: int, clock: Clock) -> None:
        self._button = _claim(Button, button, pins, bounce_time=_BOUNCE_S, hold_time=HOLD_S)
        self._led, self._buzzer = _claim(LED, led, pins), _claim(Buzzer, buzzer, pins)
        self._led.source_delay = self._buzzer.source_delay = 0.1
        self._clock = clock
        self._released_at = -math.inf
        self._counts = False

    def show(self, signal: Signal) -> None:
        light, sound = PATTERNS[signal]
        self._led.source = itertools.cycle([step == "#" for step in light])
        self._buzzer.source = [step == "#" for step in sound + "."]

    def listen(self, on_press: Callable[[Press], None]) -> None:
        def pressed() -> None:
            self._counts = self._clock.now() - self._released_at > _REBOUND_S

        def held() -> None:
            self._counts = False
            on_press(Press.LONG)

        def released() -> None:
            self._released_at = self._clock.now()
            if self._counts:
                self._counts = False
                on_press(Press.SHORT)

        self._button.when_pressed = pressed
        self._button.when_held = held
        self._button.when_released = released

    def close(self) -> None:
        for output in (self._led, self._buzzer):
            output.source = None
            output.off()
            output.close()
        self._button.close()
