"""`enose demo`: the whole job on the simulator, in a scratch folder."""

import logging
import math
import sys
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge import config
from edge.cli.hub import running_hub
from edge.cli.options import port_option
from edge.cli.output import emit, json_option, progress, result_line, tell
from edge.cli.serving import on_termination
from edge.errors import EnoseError
from edge.hosting import Hardware, working_lab
from edge.lab.home import Home
from edge.records import Result

if TYPE_CHECKING:
    from edge.lab.lab import Lab

# A short protocol at a low rate, so that a day's work at the bench takes seconds.
_SETTINGS = {
    "unit": "demo",
    "protocol": {"rate_hz": 2, "reaction_s": 60, "purge_s": 30},
    "hub": {"mqtt_port": 0},
}
_EACH = 6
_TRIED = (
    "korean-red-jian",
    "chinese-white-fusong",
    "american-usa",
    "american-canada",
    "coffee",
    "air",
)
_GENUINE, _CHEAPER = "american-usa", "liquorice"
_PERCENTS, _EACH_PERCENT, _TRIED_PERCENT = (0, 10, 20, 30, 40), 4, 15


@click.command()
@click.option("--serve", is_flag=True, help="Stay up afterwards, to show the page.")
@port_option
@json_option
def demo(serve: bool, port: int | None, as_json: bool) -> None:
    """Teach a simulated unit nine ginsengs and a blend, try it, and read the results from a hub."""
    logging.getLogger("edge").setLevel(logging.WARNING)
    tell("Everything here is simulated, beneath the real ADS1115 and GPIO drivers.")
    on_termination(sys.exit)
    with tempfile.TemporaryDirectory(prefix="enose-demo-") as scratch, Home(Path(scratch)) as home:
        home.config = config.parse(_SETTINGS)
        home.override("page", enabled=serve, port=port)
        hardware = Hardware(sim=True, speed=math.inf, seed=3)
        with running_hub(home) as hub, working_lab(home, hardware) as lab:
            _teach(lab)
            for name in _TRIED:
                _try(lab, hub, name, as_json)
            _teach_blends(lab)
            _try(lab, hub, f"{_GENUINE} + {_TRIED_PERCENT}% {_CHEAPER}", as_json, "blends")
            tell("\nEach result went over MQTT, and was read back from the hub.")
            if serve:
                tell("The page is still up. Ctrl-C ends the demo.")
            while serve:
                time.sleep(1)


def _teach(lab: "Lab") -> None:
    from hal.sim.odours import GINSENGS

    tell(f"Teaching {len(GINSENGS)} ginsengs, {_EACH} samples each")
    for name in progress(GINSENGS * _EACH, len(GINSENGS) * _EACH, "teaching"):
        lab.teach(name)


def _teach_blends(lab: "Lab") -> None:
    percents = _PERCENTS * _EACH_PERCENT
    tell(f"\nTeaching {_GENUINE}, cut with {', '.join(map(str, _PERCENTS))} % of {_CHEAPER}")
    for percent in progress(percents, len(percents), "teaching"):
        lab.teach(f"{_GENUINE} + {_CHEAPER}", amount=percent, amount_unit="%", library="blends")


def _try(lab: "Lab", hub: "Lab", odour: str, as_json: bool, library: str | None = None) -> None:
    # On the simulator, a command's label tells the operator what to inject.
    result = _at_hub(hub, lab.measure(label=odour, library=library).id)
    if as_json:
        emit(result)
    else:
        click.echo(f"\nInjecting {odour}\n  {result_line(result)}")


def _at_hub(hub: "Lab", id: str) -> Result:
    deadline = time.monotonic() + 60
    while not (result := hub.store.records.get(id)):
        if time.monotonic() > deadline:
            raise EnoseError("the result did not reach the hub")
        time.sleep(0.02)
    return result


COMMANDS = (demo,)
