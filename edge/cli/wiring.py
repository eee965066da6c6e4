"""Commands that go straight to the rig, with no service."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import TYPE_CHECKING

import click

from edge.cli.output import tell
from edge.errors import EnoseError
from edge.hosting import Hardware
from edge.lab.home import Home, claim_hardware, home_path
from hal import HardwareError

if TYPE_CHECKING:
    from edge.unit.diagnosis import Check


def wiring_checks(
    home: Home, hardware: Hardware, without: tuple[int, ...], guided: bool = False
) -> Iterator["Check"]:
    """The caller holds the hardware lock. A guided test goes on to ask for a whiff of alcohol."""
    from edge.lab.rig import open_rig
    from edge.unit.diagnosis import Check, examine
    from edge.unit.whiff import WhiffTest

    config, setup = home.config, home.config.setup()
    try:
        with open_rig(config, sim=hardware.sim, seed=hardware.seed) as wired:
            checks = list(examine(wired.rig, setup, without))
            yield from checks
            if guided and all(found.ok for found in checks if found.check == "converters"):
                if wired.bench:
                    wired.bench.odour = hardware.odour or "alcohol"
                yield from WhiffTest(wired.rig, setup, config.protocol, tell).run(without)
    except HardwareError as error:
        yield Check("hardware", False, str(error))


@click.command("pumps-off")
def pumps_off() -> None:
    """Switch the pumps and the valve off, as after a crash."""
    from edge.lab.outputs import real_outputs
    from hal.guard import FREES_THE_RIG_S

    # No Home is opened: whatever is wrong with the folder must not keep the pumps on.
    folder = home_path()
    try:
        lock = claim_hardware(folder, wait_s=FREES_THE_RIG_S)
    except OSError:
        lock = nullcontext()
    if not lock:
        raise EnoseError("the service is running: use `enose abort`")
    with lock:
        if outputs := real_outputs(folder / "enose.toml"):
            outputs.switch_off()


COMMANDS = (pumps_off,)
