"""The commands that the launcher and updater call. Every release must keep them."""

import math
import os
import tempfile
from importlib import import_module
from pathlib import Path

import click

from edge import config
from edge.atomic import replacing
from edge.cli.options import FILE, with_home
from edge.errors import EnoseError
from edge.hosting import Hardware, working_lab
from edge.lab.home import METHOD_FILE, Home
from edge.records import Verdict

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
    from edge.conformal.paper import load_kernels
    from edge.store.database import Database

    load_kernels()
    for module in ("edge.web", "edge.link.uplink", "edge.store.migrations", "hal.i2c"):
        import_module(module)
    if (home.path / "enose.db").exists():
        # The running release still has it, and this one may never be chosen.
        Database(home.path / "enose.db", as_found=True).engine.dispose()
    os.environ.pop("ENOSE_UPDATE_STATE", None)
    with tempfile.TemporaryDirectory() as scratch, Home(Path(scratch)) as trial:
        trial.config = config.parse(_BRIEF | {"storage": {"min_free_mb": 1}})
        with working_lab(trial, Hardware(sim=True, speed=math.inf, seed=0)) as lab:
            for odour in "abab":
                lab.teach(odour)
            result = lab.measure(label="b")
    if result.verdict is Verdict.INVALID or result.label != "b":
        raise EnoseError(f"a known odour came out as {result.label}: {result.reason}")


@click.command(hidden=True)
@with_home
@click.option("--library", type=FILE)
@click.option("--method", type=FILE)
def adopt(home: Home, library: Path | None, method: Path | None) -> None:
    """Take a fleet's library or method, whose signature the updater has checked."""
    from edge.lab.lab import Lab

    if method:
        home.config = config.with_method(home.config, method)
        with replacing(home.path / METHOD_FILE) as partial:  # even if the library is refused
            partial.write_bytes(method.read_bytes())
    if library:
        Lab(home, hub=False).import_library(library, fleet=True)


@click.command("check-data", hidden=True)
@click.option("--library", type=FILE)
@click.option("--method", type=FILE)
def check_data(library: Path | None, method: Path | None) -> None:
    """Refuse a library or a method that is not fit to be signed."""
    from edge.library.sharing import check_library

    if method:
        if "[method]" not in method.read_text(encoding="utf-8-sig", errors="replace").lower():
            raise EnoseError(f"{method} has no [method] section")
        config.load(method)
    if library:
        click.echo(f"{library} holds {len(check_library(library, min_response=0))} samples")


COMMANDS = (check, selftest, adopt, check_data)
