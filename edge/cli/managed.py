"""The commands that the launcher and updater call. Every release must keep them."""

import math
import os
import tempfile
from importlib import import_module
from pathlib import Path

import click

from edge import config
from edge.cli import remote
from edge.cli.hosting import Hardware
from edge.cli.options import FILE, with_home
from edge.errors import EnoseError
from edge.lab.home import METHOD_FILE, Home
from edge.records import Verdict, command

_BRIEF = {"protocol": {"rate_hz": 2, "reaction_s": 30, "purge_s": 0}}


@click.command(hidden=True)
@click.argument("file", type=click.Path(path_type=Path))
def check(file: Path) -> None:
    """Validate a configuration, and print its output pins."""
    wiring = config.load(file).gpio.wiring
    click.echo(" ".join(str(pin) for name, pin in wiring.items() if name != "button"))


@click.command(hidden=True)
@with_home
def selftest(home: Home) -> None:
    """Compile the kernels, read this unit's settings and store, and measure on the simulator."""
    for module in ("edge.web", "edge.link.uplink", "hal.i2c"):
        import_module(module)
    if (home.path / "enose.db").exists():
        home.store.records.page(1)
    os.environ.pop("ENOSE_UPDATE_STATE", None)
    with tempfile.TemporaryDirectory() as scratch, Home(Path(scratch)) as trial:
        trial.config = config.parse(_BRIEF | {"storage": {"min_free_mb": 1}})
        with remote.service_of(trial, Hardware(sim=True, speed=math.inf, seed=0)):
            for n, odour in enumerate("ababb"):
                order = command("teach" if n < 4 else "measure", label=odour)
                result = remote.follow(trial, remote.send(trial, order), prompt=False)
    if result.verdict is Verdict.INVALID or result.label != "b":
        raise EnoseError(f"a known odour came out as {result.label}: {result.reason}")


@click.command(hidden=True)
@with_home
@click.option("--library", type=FILE)
@click.option("--method", type=FILE)
def adopt(home: Home, library: Path | None, method: Path | None) -> None:
    """Take a fleet's library or method, whose signature the updater has checked."""
    from edge.library.sharing import load_library

    if method:
        home.config = config.with_method(home.config, method)
    if library:
        load_library(home.store, home.config, home.unit, library, fleet=True)
    if method:
        with (partial := home.path / f"{METHOD_FILE}.new").open("wb") as file:
            file.write(method.read_bytes())
            file.flush()
            os.fsync(file.fileno())
        partial.replace(home.path / METHOD_FILE)


COMMANDS = (check, selftest, adopt)
