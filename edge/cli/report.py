"""`enose report`: printable pages that stand alone."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from edge.lab.lab import Lab
from edge.atomic import replacing
from edge.cli.options import NEW_FILE, library_option, method_options, unit_option, with_lab
from edge.cli.output import tell

_file = click.argument("file", metavar="FILE.html", type=NEW_FILE)


@click.group()
def report() -> None:
    """Write a printable HTML report."""


@report.command()
@click.argument("id")
@_file
@with_lab
@unit_option
def result(lab: "Lab", id: str, file: Path, unit: str | None) -> None:
    """One result, with its trace and its controls."""
    _save(file, lab.result_report(lab.result(id, unit)))


@report.command()
@click.argument("name")
@_file
@with_lab
def lot(lab: "Lab", name: str, file: Path) -> None:
    """Whether a lot is what it claims. For a released lot, this is its certificate."""
    _save(file, lab.lot_report(name))


@report.command()
@click.argument("number")
@_file
@with_lab
def certificate(lab: "Lab", number: str, file: Path) -> None:
    """A certificate again, exactly as it was issued."""
    _save(file, lab.certificate(number))


@report.command()
@_file
@with_lab
@library_option
@unit_option
@method_options
def library(
    lab: "Lab", file: Path, library: str | None, unit: str | None, method: dict[str, Any]
) -> None:
    """A library's validation."""
    chosen = lab.library(library, unit).using(**method)
    tell("leaving out each specimen in turn")
    _save(file, lab.library_report(chosen))


def _save(file: Path, html: str) -> None:
    with replacing(file) as partial:
        partial.write_text(html, encoding="utf-8")
    tell(f"wrote {file}")


COMMANDS = (report,)
