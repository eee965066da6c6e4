"""The one place that chooses between real and simulated hardware."""

import logging
import math
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge.config import Config
from edge.errors import EnoseError
from edge.lab.outputs import outputs_of
from hal import Air, Clock, Flow, HardwareError, Panel, Rig, Sampler
from hal.clock import SystemClock
from hal.gpio import GpioFlow, GpioPanel, header_pins
from hal.guard import guarded, never_suspended
from hal.keyboard import KeyboardPanel
from hal.replay import NoFlow, Playback, ReplaySampler
from hal.sim.bench import Bench
from hal.sim.clock import VirtualClock
from hal.sim.operator import WatchedPanel

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Wired:
    rig: Rig
    bench: Bench | None


@contextmanager
def open_rig(
    config: Config,
    *,
    sim: bool = False,
    speed: float = math.inf,
    seed: int | None = None,
    clock: Clock | None = None,
) -> Iterator[Wired]:
    """The pumps are switched off before anything else, and again on any way out."""
    backend, gpio = config.rig.backend, config.gpio
    clock = clock or (VirtualClock(speed) if sim or backend == "replay" else SystemClock())
    playback = _playback(config, clock) if config.replay.files else None
    if playback and not sim and backend != "replay":
        raise EnoseError('replay.files needs rig.backend = "replay", or --sim')
    bench = None
    if sim:
        bench = Bench(
            len(config.rig.sensors),
            clock,
            gpio.wiring,
            circuit_v=config.rig.circuit_v,
            by_syringe=config.protocol.injection == "syringe",
            playback=playback,
            seed=seed,
        )
    with ExitStack() as stack:
        stack.enter_context(never_suspended())
        if not sim and backend != "replay":
            stack.enter_context(guarded(outputs_of(config)))
        pins = bench.pins if bench else header_pins(gpio.chip) if backend == "ads1115" else None
        if pins:
            stack.callback(pins.close)
        accessories: dict[str, Any] = {}
        flow: Flow
        sampler: Sampler
        if backend == "ads1115":
            loads = gpio.inlet_pump, gpio.outlet_pump, gpio.valve
            flow = stack.enter_context(closing(GpioFlow(pins, *loads)))
            sampler, accessories = _on_i2c(config, bench, clock)
        elif playback and backend == "replay":
            flow, sampler = NoFlow(), ReplaySampler(playback, config.protocol.rate_hz, clock)
        else:
            flow, sampler = _nidaq(config, bench, clock, stack)
        panel: Panel = KeyboardPanel()
        if pins:
            indicators = gpio.button, gpio.led, gpio.buzzer
            panel = stack.enter_context(closing(GpioPanel(pins, *indicators, clock)))
        if watcher := bench or playback:
            panel = WatchedPanel(panel, watcher.watch)
        yield Wired(Rig(sampler, flow, panel, clock, **accessories), bench)


def _on_i2c(config: Config, bench: Bench | None, clock: Clock) -> tuple[Sampler, dict[str, Any]]:
    from hal.ads1115 import Ads1115Sampler, Converter
    from hal.sht4x import Sht4x

    adc, wanted = config.ads1115, config.accessories
    buses = [
        bench.add_bus(adc.addresses, adc.supply_v, adc.divider) if bench else _linux_bus(n)
        for n in adc.buses
    ]
    chips = [Converter(bus, at, adc.samples_per_s, clock) for bus in buses for at in adc.addresses]
    accessories: dict[str, Any] = {"climate": Sht4x(buses[0], clock)} if wanted.sht4x else {}
    if wanted.ssd1306:
        try:
            from hal.ssd1306 import Ssd1306

            accessories["display"] = Ssd1306(buses[0], clock, wanted.font)
        except (ImportError, OSError) as error:
            log.error("no display: it needs Pillow, and a font that exists (%s)", error)
    sensors, rate_hz = len(config.rig.sensors), config.protocol.rate_hz
    return Ads1115Sampler(chips, sensors, rate_hz, clock, adc.divider), accessories


def _linux_bus(number: int) -> Any:
    from hal.i2c import LinuxBus  # it needs fcntl, and the simulator also runs on Windows

    return LinuxBus(number)


def _nidaq(
    config: Config, bench: Bench | None, clock: Clock, stack: ExitStack
) -> tuple[Flow, Sampler]:
    try:
        from hal.nidaq import DaqFlow, DaqSampler
    except ImportError as error:
        raise EnoseError('the NI backend needs an extra: pip install ".[ni]"') from error

    device, sensors = config.nidaq.device, len(config.rig.sensors)
    if bench:
        stack.enter_context(bench.add_daq(device).installed())
    flow = DaqFlow(device)

    def all_off() -> None:
        with suppress(HardwareError):  # an absent device is reported by whatever uses it next
            flow.set(Air.STILL)

    all_off()
    stack.callback(all_off)
    range_v = 5.0 if config.rig.circuit_v <= 5 else 10.0
    return flow, DaqSampler(device, sensors, config.protocol.rate_hz, range_v, clock)


def _playback(config: Config, clock: Clock) -> Playback:
    from edge.files.recordings import ImportOptions, read_recording

    recordings = []
    for file in config.replay.files:
        trace = read_recording(Path(file), ImportOptions(config.setup())).trace
        if (found := trace.values.shape[1]) != len(config.rig.sensors):
            raise EnoseError(
                f"{file} has {found} sensors, but rig.sensors has {len(config.rig.sensors)}"
            )
        if trace.time_s[-1] < config.protocol.duration_s - 2:
            raise EnoseError(
                f"{file} lasts {trace.time_s[-1]:.0f} s, but the protocol records for "
                f"{config.protocol.duration_s:g} s: shorten protocol.reaction_s or purge_s"
            )
        recordings.append((trace.time_s.tolist(), trace.values.tolist()))
    return Playback(recordings, clock)
