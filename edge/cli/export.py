"""`enose export`: files for other people and programs."""

from pathlib import Path

import click

from edge.cli.options import NEW_FILE, hub_option, method_options, with_home
from edge.cli.output import progress, tell
from edge.errors import EnoseError
from edge.lab.home import Home
from edge.records import RunDetails

_search_option = click.option("--search", default="", help="Only those that hold these words.")


@click.group()
def export() -> None:
    """Write results, features, traces or the library to files."""


@export.command()
@click.argument("file", type=NEW_FILE, required=False)
@with_home
@_search_option
@hub_option
def results(home: Home, file: Path | None, search: str, hub: bool) -> None:
    """The results as CSV."""
    from edge.files.export import results_csv

    _write(file, results_csv(list(home.chosen_store(hub).records.matching(search))))


@export.command()
@click.argument("file", type=NEW_FILE, required=False)
@with_home
@method_options
@click.option("--all", "everything", is_flag=True, help="Also the samples outside the library.")
def features(home: Home, file: Path | None, everything: bool) -> None:
    """The library's features, as a table that `evaluate` and `classify` read."""
    from edge.files.export import as_csv
    from edge.library.tabulating import feature_table

    if not (table := as_csv(feature_table(home.store, home.config, everything=everything))):
        raise EnoseError("the library is empty: teach or import samples, or add --all")
    _write(file, table)


@export.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("ids", nargs=-1)
@with_home
@click.option("--format", "suffix", type=click.Choice(["csv", "osmell"]), default="csv")
@_search_option
@hub_option
def traces(home: Home, folder: Path, ids: list[str], suffix: str, search: str, hub: bool) -> None:
    """Raw traces, a file each, with a manifest that `import` reads."""
    from edge.files.export import as_csv, save, trace_csv
    from edge.files.osmell import write_osmell
    from edge.traces import Trace

    records, manifest = home.chosen_store(hub).records, list[list[str | None]]()
    chosen = [*map(records.find, ids)] or [*records.matching(search)]
    folder.mkdir(parents=True, exist_ok=True)
    for result in progress(chosen, len(chosen), "writing"):
        if result.setup and (packed := records.trace(result.id, result.unit)):
            path, trace = folder / f"{result.unit}-{result.id}.{suffix}", Trace.unpack(packed)
            if suffix == "csv":
                save(path, trace_csv(trace, result.setup))
            else:
                write_osmell(path, result, result.setup, trace)
            ticket = RunDetails() if result.taught else result.ticket
            claim = [ticket.lot, ticket.expected, ticket.sample]
            manifest.append([path.name, result.taught, result.specimen, *claim])
    save(
        folder / "manifest.csv",
        as_csv([["file", "label", "specimen", "lot", "expected", "sample"], *manifest]),
    )
    tell(f"wrote the traces of {len(manifest)} of {len(chosen)} results to {folder}")


@export.command()
@click.argument("file", metavar="FILE.zip", type=NEW_FILE)
@with_home
def library(home: Home, file: Path) -> None:
    """The library and its traces, as one file that another unit can import."""
    from edge.files.archive import write_library

    if file.suffix.lower() != ".zip":
        raise click.UsageError("the file's name must end in .zip")
    records = home.store.records
    if not (members := [result for result in records if result.taught]):
        raise EnoseError("the library is empty")
    write_library(file, ((result, records.trace_of(result)) for result in members))
    tell(f"wrote {len(members)} samples to {file}")


def _write(file: Path | None, text: str) -> None:
    from edge.files.export import save

    save(file, text) if file else click.echo(text, nl=False)


COMMANDS = (export,)
