"""Commands that go straight to the rig, with no service."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import TYPE_CHECKING

import click

from edge.hosting import Hardware
from edge.errors import EnoseError
from edge.lab.home import Home, claim_hardware, home_path
from hal import HardwareError

if TYPE_CHECKING:
    from edge.unit.diagnosis import Check


def wiring_checks(home: Home, hardware: Hardware, without: tuple[int, ...]) -> Iterator["Check"]:
    """The caller holds the hardware lock."""
    from edge.lab.rig import open_rig
    from edge.unit.diagnosis import Check, examine

    try:
        with open_rig(home.config, sim=hardware.sim) as wired:
            yield from examine(wired.rig, home.config.setup(), without)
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
