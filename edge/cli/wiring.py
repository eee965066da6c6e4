"""Commands that go straight to the rig, with no service."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from edge.cli.options import with_home
from edge.errors import EnoseError
from edge.hosting import Hardware
from edge.lab.home import Home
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
@with_home
def pumps_off(home: Home) -> None:
    """Switch the pumps and the valve off, as after a crash."""
    from edge.lab.rig import switch_off

    if not (lock := home.claim_hardware(wait_s=3)):
        raise EnoseError("the service is running: use `enose abort`")
    with lock:
        switch_off(home.config)


COMMANDS = (pumps_off,)
