"""`enose export`: files for other people and programs."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from edge.lab.lab import Lab

from edge.cli.options import (
    NEW_FILE,
    filter_options,
    library_option,
    method_options,
    unit_option,
    with_lab,
)
from edge.cli.output import progress, tell
from edge.errors import EnoseError

_file = click.argument("file", type=NEW_FILE, required=False)


@click.group()
def export() -> None:
    """Write results, lots, features, traces or a library to files."""


@export.command()
@_file
@with_lab
@filter_options
def results(lab: "Lab", file: Path | None, filters: dict[str, Any]) -> None:
    """The results as CSV, each with its lot's decision."""
    _write(file, lab.results_csv(lab.results(**filters)))


@export.command()
@_file
@with_lab
@filter_options
def lots(lab: "Lab", file: Path | None, filters: dict[str, Any]) -> None:
    """Each lot's decision as CSV."""
    from edge.files.export import lots_csv

    _write(file, lots_csv(lab.lots(**filters)))


@export.command()
@_file
@with_lab
@library_option
@unit_option
@method_options
@click.option("--all", "everything", is_flag=True, help="Also the samples outside the library.")
def features(
    lab: "Lab",
    file: Path | None,
    library: str | None,
    unit: str | None,
    method: dict[str, Any],
    everything: bool,
) -> None:
    """A library's features, as a table that `evaluate` and `classify` read."""
    from edge.files.export import as_csv
    from edge.library.tabulating import feature_table

    assessor = lab.assessor(lab.library(library, unit).using(**method))
    if not (
        table := as_csv(
            feature_table(assessor, lab.whose(unit) or lab.home.unit, everything=everything)
        )
    ):
        raise EnoseError("the library is empty: teach or import samples, or add --all")
    _write(file, table)


@export.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("ids", nargs=-1)
@with_lab
@click.option("--format", "suffix", type=click.Choice(["csv", "osmell"]), default="csv")
@filter_options
def traces(lab: "Lab", folder: Path, ids: list[str], suffix: str, filters: dict[str, Any]) -> None:
    """Raw traces, a file each, with a manifest that `import` reads."""
    from edge.files.folder import write_traces

    chosen = [lab.result(id, filters["unit"]) for id in ids] or lab.results(**filters)
    count = write_traces(
        folder, progress(chosen, len(chosen), "writing"), lab.store.records, suffix
    )
    tell(f"wrote the traces of {count} of {len(chosen)} results to {folder}")


@export.command()
@click.argument("file", metavar="FILE.zip", type=NEW_FILE)
@with_lab
@library_option
@unit_option
def library(lab: "Lab", file: Path, library: str | None, unit: str | None) -> None:
    """A library and its traces, as one file that another unit can import."""
    from edge.library.sharing import export_library

    if file.suffix.lower() != ".zip":
        raise click.UsageError("the file's name must end in .zip")
    tell(f"wrote {export_library(lab.library(library, unit), file)} samples to {file}")


def _write(file: Path | None, text: str) -> None:
    from edge.files.export import save

    if file:
        save(file, text)
    else:
        click.echo(text, nl=False)


COMMANDS = (export,)
