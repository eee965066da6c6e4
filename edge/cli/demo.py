"""`enose demo`: the whole job on the simulator, in a scratch folder."""

import logging
import math
import tempfile
from pathlib import Path

import click

from edge.cli import remote
from edge.cli.home import Home
from edge.cli.hosting import Hardware
from edge.cli.output import emit, json_option, progress, result_line, tell
from edge.records import command

# A short protocol at a low rate, so that a day's work at the bench takes seconds.
_CONFIG = """\
unit = "demo"
[protocol]
rate_hz = 2
reaction_s = 60
purge_s = 30
"""
_EACH = 6
_TRIED = (
    "korean-red-jian",
    "chinese-white-fusong",
    "american-usa",
    "american-canada",
    "coffee",
    "air",
)


@click.command()
@json_option
def demo(as_json: bool) -> None:
    """Teach a simulated unit nine ginsengs, then try it on those and on strangers."""
    from hal.sim.odours import GINSENGS

    logging.getLogger("edge").setLevel(logging.WARNING)
    tell("Everything here is simulated, beneath the real ADS1115 and GPIO drivers.")
    with tempfile.TemporaryDirectory(prefix="enose-demo-") as scratch:
        Path(scratch, "enose.toml").write_text(_CONFIG)
        hardware = Hardware(sim=True, speed=math.inf, seed=1)
        with Home(Path(scratch)) as home, remote.service_of(home, hardware):
            tell(f"Teaching {len(GINSENGS)} ginsengs, {_EACH} samples each")
            for name in progress(GINSENGS * _EACH, len(GINSENGS) * _EACH, "teaching"):
                remote.follow(home, remote.send(home, command("teach", label=name)), prompt=False)
            for name in _TRIED:
                # On the simulator, a command's label tells the operator what to inject.
                id = remote.send(home, command("measure", label=name))
                result = remote.follow(home, id, prompt=False)
                emit(result) if as_json else click.echo(
                    f"\nInjecting {name}\n  {result_line(result)}"
                )


COMMANDS = (demo,)
