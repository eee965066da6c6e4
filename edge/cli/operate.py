"""Commands that run the instrument."""

import functools
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from edge.cli.options import (
    Between,
    amount_option,
    asking,
    broker_option,
    library_option,
    one_specimen,
    port_option,
    specimen_options,
    text,
    ticket_options,
    unit_option,
    with_lab,
    yes_option,
)
from edge.cli.output import json_option, show, tell
from edge.cli.serving import on_termination, open_page
from edge.errors import EnoseError
from edge.hosting import Hardware, hosted, working_lab
from edge.lab.home import Home, check_name
from edge.memory import return_freed_memory
from edge.records import Phase, Provisional, Result, RunDetails, Status, Verdict

if TYPE_CHECKING:
    from edge.lab.lab import Lab

_PROMPTS = {
    Phase.WARMING: "Warming up",
    Phase.WASH: "Washing the chamber",
    Phase.BASELINE: "Recording the baseline: have the sample ready",
    Phase.INJECT: "Inject now",
    Phase.REACTION: "Recording the reaction",
    Phase.PURGE: "Purging",
}


def hardware_options(function: Callable[..., None]) -> Callable[..., None]:
    """Passes `home` and `hardware` in place of the options that choose the hardware."""

    @click.option("--sim", is_flag=True, help="Use the simulator beneath the real drivers.")
    @click.option("--speed", type=Between(0, 1e12), metavar="X",
                  help="Run a simulation or replay X times as fast.")  # fmt: skip
    @click.option("--seed", type=click.IntRange(0), help="Seed the simulator.")
    @click.option("--odour", metavar="NAME",
                  help='What is injected in a simulation, such as "tea + 5% hay".')  # fmt: skip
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
            function(home=home, hardware=Hardware(sim, speed, seed, odour, bool(replay)), **rest)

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
    return_freed_memory()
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

    with lock, hosted(home, hardware) as (lab, service, bench):
        live_runs = open_page(lab)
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
@library_option
@yes_option
@click.option("--specimen", type=text, help="The bottle that it comes from, if not its lot.")
@json_option
def measure(home: Home, hardware: Hardware, as_json: bool, **details: Any) -> None:
    """Measure one sample, or the next on the worklist, and say what it is."""
    with _working(home, hardware) as lab:
        _show(asking(lab.measure, on_phase=_prompt, simulated=hardware.sim, **details), as_json)


@click.command()
@click.argument("label", type=text)
@hardware_options
@click.option("--repeats", type=click.IntRange(1), default=1, help="Measure this many times.")
@amount_option
@specimen_options
@library_option
@yes_option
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
    **said: Any,
) -> None:
    """Measure a known sample and add it to the library."""
    said |= {"specimen": one_specimen(specimen, separate, repeats), "simulated": hardware.sim}
    with _working(home, hardware) as lab:
        for _ in range(repeats):
            _show(
                asking(lab.teach, label, _prompt, ticket=RunDetails(operator=operator), **said),
                as_json,
            )


@click.command()
@with_lab
@unit_option
def abort(lab: "Lab", unit: str | None) -> None:
    """Stop the measurement that is running."""
    tell(lab.abort(unit=unit).message)


@contextmanager
def _working(home: Home, hardware: Hardware) -> Iterator["Lab"]:
    if hardware.replay and home.service_is_running():
        raise EnoseError(
            "a service is running here, and would measure in place of the replay: stop it"
        )
    on_termination(lambda: sys.exit(130))
    with working_lab(home, hardware) as lab:
        unfit = {info.name for info in lab.libraries() if info.unfit}
        yield lab
        for info in lab.libraries():
            if info.name in unfit and not (info.unfit and lab.worklist()):
                tell(
                    f"library {info.name} "
                    + (f"is not fit, as {info.unfit}" if info.unfit else "is fit again")
                )


def _prompt(phase: Phase) -> None:
    if phase in _PROMPTS:
        tell(_PROMPTS[phase])


def _show(result: Result, as_json: bool) -> None:
    show(result, as_json)
    if result.verdict is Verdict.INVALID:
        sys.exit(1)


COMMANDS = (run, measure, teach, abort)
