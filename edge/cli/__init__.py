"""The `enose` command. Subcommands import what they need when run, so that help is instant."""

import atexit
import gc
import io
import logging
import os
import sys
from typing import Any

import click
from msgspec import DecodeError

from edge import __version__
from edge.cli import (
    accounts,
    analyse,
    corrections,
    demo,
    doctor,
    evaluate,
    export,
    hub,
    importing,
    library,
    lots,
    managed,
    operate,
    report,
    results,
    wiring,
    worklist,
)
from edge.cli.jobs import ByJob
from edge.errors import EnoseError
from hal import HardwareError


class _Commands(ByJob):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except (EnoseError, HardwareError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except DecodeError as error:
            damaged = f"a stored record cannot be read ({error}): run `enose doctor --repair`"
            raise click.ClickException(damaged) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """An electronic nose that says what a sample is, and how far to trust that.

    Configuration and data are in the folder that ENOSE_HOME names, or ~/.enose.
    """
    os.environ.setdefault(
        "OPENBLAS_NUM_THREADS", "1"
    )  # on matrices this small, its threads only spin
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("edge").setLevel(logging.INFO)


for _module in (
    accounts,
    analyse,
    demo,
    doctor,
    evaluate,
    export,
    hub,
    importing,
    library,
    managed,
    operate,
    report,
    results,
    lots,
    corrections,
    worklist,
    wiring,
):
    for _command in _module.COMMANDS:
        main.add_command(_command)
atexit.register(gc.freeze)  # or Python walks every object on its way out, to no purpose
