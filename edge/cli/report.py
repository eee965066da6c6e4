"""`enose report`: printable pages that stand alone."""

from pathlib import Path

import click

from edge.cli.options import NEW_FILE, hub_option, method_options, with_home
from edge.cli.output import tell
from edge.lab.home import Home

_file = click.argument("file", metavar="FILE.html", type=NEW_FILE)


@click.group()
def report() -> None:
    """Write a printable HTML report."""


@report.command()
@click.argument("id")
@_file
@with_home
@hub_option
def result(home: Home, id: str, file: Path, hub: bool) -> None:
    """One result, with its trace and its controls."""
    from edge import reports

    store = home.chosen_store(hub)
    _save(file, reports.of_result(store, store.records.find(id)))


@report.command()
@click.argument("name")
@_file
@with_home
@hub_option
def lot(home: Home, name: str, file: Path, hub: bool) -> None:
    """Whether a lot is what it claims, with every run of it."""
    from edge import reports

    _save(file, reports.of_lot(home.chosen_store(hub), name, home.config.method))


@report.command()
@_file
@with_home
@method_options
def library(home: Home, file: Path) -> None:
    """The library's validation."""
    from edge import reports
    from edge.library.survey import survey

    tell("leaving out each specimen in turn")
    _save(file, reports.of_library(home.unit, survey(home.store, home.config.method)))


def _save(file: Path, html: str) -> None:
    file.write_text(html, encoding="utf-8")
    tell(f"wrote {file}")


COMMANDS = (report,)
