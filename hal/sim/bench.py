"""A whole simulated rig, as the vendor libraries see it: pins, I2C buses and a DAQ."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from gpiozero.pins.mock import MockFactory

from hal import MEASURING, Air, Clock, Press, Signal
from hal.gpio import HOLD_S
from hal.replay import Playback
from hal.sim.accessories import EmulatedSht4x, EmulatedSsd1306
from hal.sim.ads1115 import Chip, EmulatedAds1115, EmulatedBus
from hal.sim.chamber import Chamber
from hal.sim.odours import GINSENGS

if TYPE_CHECKING:
    from hal.sim.daqmx import EmulatedDaq


_USUALLY_LATE_S, _PUSH_S = 2.0, (0.7, 1.5)


class Bench:
    """The rig and its operator, who injects `odour` (or any ginseng) and makes `presses`.

    The operator is as late and as uneven as a person, unless `late_s` says how late.
    To break a sensor, put a function from true to faulty volts in `broken`, or `unplug` it.
    """

    def __init__(
        self,
        sensors: int,
        clock: Clock,
        wiring: Mapping[str, int],
        *,
        circuit_v: float = 5.0,
        by_syringe: bool = True,
        playback: Playback | None = None,
        seed: int | None = None,
    ) -> None:
        self.clock, self.pins = clock, MockFactory()
        self.odour: str | None = None
        self.drum: str | None = None
        self.late_s: float | None = None
        self.presses = 0
        self.broken: dict[int, Callable[[float], float]] = {}
        self.buses: list[EmulatedBus] = []
        self._converters: list[EmulatedAds1115] = []
        self.daq: EmulatedDaq | None = None
        self._rng = np.random.default_rng(seed)
        self.by_syringe, self._playback = by_syringe, playback
        self._button = self.pins.pin(wiring["button"])
        self._loads = [self.pins.pin(wiring[n]) for n in ("inlet_pump", "outlet_pump", "valve")]
        # Its noise is drawn apart, so that a seed gives the same samples however often it is read.
        self.chamber = Chamber(sensors, self.air, circuit_v, self._rng.spawn(1)[0])

    def add_bus(self, addresses: Sequence[int], supply_v: float, divider: float) -> EmulatedBus:
        """Wire the next sensors to a new bus, four to a chip."""

        def chip(first: int) -> EmulatedAds1115:
            return EmulatedAds1115(lambda pin, t: self.volts(t)[first + pin] * divider, supply_v)

        chips: dict[int, Chip] = {}
        for address in addresses:
            self._converters.append(chip(first=4 * len(self._converters)))
            chips[address] = self._converters[-1]
        chips |= {0x44: EmulatedSht4x(), 0x3C: EmulatedSsd1306()}
        self.buses.append(EmulatedBus(chips, self.clock))
        return self.buses[-1]

    def add_daq(self, name: str) -> "EmulatedDaq":
        from hal.sim.daqmx import EmulatedDaq  # nidaqmx is an extra

        self.daq = EmulatedDaq(self.volts, self.clock, name)
        return self.daq

    def unplug(self, channel: int) -> None:
        """Cut the wire to that input, from 0. It then floats, or ghosts the one read before it."""
        if self.daq:
            self.daq.open.add(channel)
        else:
            self._converters[channel // 4].source_ohm[channel % 4] = math.inf

    def air(self) -> Air:
        inlet, outlet, valve = self.daq.lines[:3] if self.daq else [p.state for p in self._loads]
        if not (inlet or outlet):
            return Air.STILL
        return Air.SAMPLE if valve else Air.CLEAN

    def volts(self, time_s: float) -> Sequence[float]:
        volts = (self._playback or self.chamber).volts(time_s)
        if self.broken:
            return [self.broken.get(n, float)(value) for n, value in enumerate(volts)]
        return volts

    def press(self, press: Press = Press.SHORT) -> None:
        self._button.drive_low()
        if press is Press.LONG:
            time.sleep(HOLD_S + 0.2)  # gpiozero times a hold on the real clock
        self._button.drive_high()

    def watch(self, signal: Signal) -> None:
        for pin in self.pins.pins.values():
            pin.clear_states()  # a mock pin would remember every change for ever
        if self._playback:
            self._playback.watch(signal)
        elif signal is (Signal.INJECT if self.by_syringe else Signal.PREPARE):
            self._offer()
        if self.presses and signal not in (*MEASURING, Signal.WARMING, Signal.FAULT):
            self.presses -= 1
            self.press()

    def _offer(self) -> None:
        sample = self.chamber.sample(
            self.odour or str(self._rng.choice(GINSENGS)), self.drum, self._rng
        )
        if not self.by_syringe:
            self.chamber.connect(sample)
            return
        late_s = _USUALLY_LATE_S * self._rng.lognormal(0, 0.5)
        at_s = self.clock.now() + (late_s if self.late_s is None else self.late_s)
        self.chamber.inject(sample, at_s, self._rng.uniform(*_PUSH_S))
