"""Commands that run the instrument."""

import functools
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from edge.cli import remote
from edge.cli.hosting import Hardware, hosted, on_termination, open_page
from edge.cli.options import (
    Between,
    broker_option,
    one_specimen,
    port_option,
    specimen_options,
    text,
    ticket_options,
)
from edge.cli.output import json_option, show, tell
from edge.errors import EnoseError
from edge.lab.home import Home, check_name
from edge.records import Action, Provisional, Result, RunDetails, Status, Verdict, command


def hardware_options(function: Callable[..., None]) -> Callable[..., None]:
    """Passes `home` and `hardware` in place of the options that choose the hardware."""

    @click.option("--sim", is_flag=True, help="Use the simulator beneath the real drivers.")
    @click.option("--speed", type=Between(0, 1e12), metavar="X",
                  help="Run a simulation or replay X times as fast.")  # fmt: skip
    @click.option("--seed", type=click.IntRange(0), help="Seed the simulator.")
    @click.option("--odour", metavar="NAME", help="What the simulated operator injects.")
    @click.option("--replay", multiple=True, type=click.Path(exists=True, path_type=Path),
                  help="Play a recording; with --sim, through the emulated chips.")  # fmt: skip
    @functools.wraps(function)
    def wrapper(
        sim: bool,
        speed: float,
        seed: int | None,
        odour: str | None,
        replay: list[Path],
        **rest: Any,
    ) -> None:
        with Home() as home:
            sim, speed = sim or home.config.sim.enabled, speed or home.config.sim.speed
            files = [*replay] or [home.path / file for file in home.config.replay.files]
            home.override("replay", files=tuple(str(file.resolve()) for file in files))
            if replay and not sim:
                home.override("rig", backend="replay")
            function(home=home, hardware=Hardware(sim, speed, seed, odour), **rest)

    return wrapper


@click.command()
@hardware_options
@click.option("--presses", type=click.IntRange(0), default=0, help="Press the simulated button.")
@click.option("--unit", metavar="ID", help="This unit's name in results and topics.")
@broker_option
@port_option
@json_option
def run(
    home: Home,
    hardware: Hardware,
    presses: int,
    unit: str | None,
    broker: str | None,
    port: int | None,
    as_json: bool,
) -> None:
    """Run the service, and its page, until signalled."""
    home.override("mqtt", broker=broker)
    home.override("page", port=port)
    if presses and not hardware.sim:
        raise EnoseError("--presses needs --sim")
    if unit is not None:
        home.config = replace(home.config, unit=check_name(unit))
    if not (lock := home.claim_hardware(wait_s=1)):
        raise EnoseError(f"a service is already running in {home.path}")
    on_termination(sys.exit)
    states = [""]

    def report(news: object) -> None:
        with suppress(OSError):  # a closed terminal must not stop the unit
            if isinstance(news, Result):
                show(news, as_json)
            elif isinstance(news, Provisional):
                tell(f"provisional, after {news.after_s:g} s: {news.reason or news.label}")
            elif isinstance(news, Status) and states[0] != (state := f"{news.state} {news.detail}"):
                states[0] = state
                tell(state.strip())

    with lock, hosted(home, hardware) as (service, bench):
        live_runs = open_page(home, home.store, home.unit)
        service.listeners += [report, functools.partial(live_runs.post, home.unit)]
        on_termination(service.stop)
        if sys.platform != "win32":
            signal.signal(signal.SIGUSR1, lambda *_: service.stop_when_idle())
        if bench:
            bench.presses = presses
            if sys.stdin and sys.stdin.isatty():
                from hal.keyboard import KeyboardPanel

                tell("Enter presses the button; a, then Enter, holds it")
                KeyboardPanel().listen(bench.press)
        service.run()


@click.command()
@hardware_options
@ticket_options
@click.option("--specimen", type=text, help="The bottle that it comes from, if not its lot.")
@json_option
def measure(home: Home, hardware: Hardware, as_json: bool, **details: Any) -> None:
    """Measure one sample, or the next on the worklist, and say what it is."""
    _measure(home, hardware, "measure", 1, as_json, **details)


@click.command()
@click.argument("label", type=text)
@hardware_options
@click.option("--repeats", type=click.IntRange(1), default=1, help="Measure this many times.")
@specimen_options
@click.option("--operator", type=text, help="Who runs it.")
@json_option
def teach(
    home: Home,
    hardware: Hardware,
    label: str,
    repeats: int,
    specimen: str | None,
    separate: bool,
    operator: str | None,
    as_json: bool,
) -> None:
    """Measure a known sample and add it to the library."""
    specimen = one_specimen(specimen, separate, repeats)
    details = {"label": label, "specimen": specimen, "ticket": RunDetails(operator=operator)}
    _measure(home, hardware, "teach", repeats, as_json, **details)


@click.command()
def abort() -> None:
    """Stop the measurement that is running."""
    with Home() as home:
        if not home.service_is_running():
            raise EnoseError("the service is not running")
        tell(f"aborted {remote.send(home, command('abort'))[:8]}")


def _measure(
    home: Home, hardware: Hardware, action: Action, repeats: int, as_json: bool, **details: Any
) -> None:
    on_termination(lambda: sys.exit(130))
    with remote.service_of(home, hardware):
        for _ in range(repeats):
            id = remote.send(home, command(action, **details))
            try:
                result = remote.follow(home, id)
            except SystemExit:
                with suppress(EnoseError):
                    remote.send(home, command("abort"))
                raise
            show(result, as_json)
            if result.verdict is Verdict.INVALID:
                sys.exit(1)


COMMANDS = (run, measure, teach, abort)
