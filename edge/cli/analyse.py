"""Commands that compute from files, and store nothing."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge.cli.options import FILE, library_option, method_options, trace_options, with_unit_lab
from edge.cli.output import emit, json_option, progress, show, tell
from edge.errors import EnoseError

if TYPE_CHECKING:
    from edge.lab.lab import Lab


@click.command()
@click.argument("files", nargs=-1, required=True, type=FILE)
@with_unit_lab
@library_option
@method_options
@trace_options
@json_option
def features(
    lab: "Lab",
    library: str | None,
    method: dict[str, Any],
    reading: dict[str, Any],
    files: list[Path],
    as_json: bool,
) -> None:
    """Print recordings' features, as a CSV table or JSON."""
    from edge.features import extract, feature_names
    from edge.files.export import as_csv
    from edge.files.recordings import read_recording
    from edge.records import covers, window_s
    from edge.traces.checks import problem, unusable

    chosen = lab.library(library).using(**method)
    options, told, header = lab.import_options(chosen, **reading), set(), None
    recordings = [read_recording(path, options) for path in progress(files, len(files), "reading")]
    window = window_s([recording.setup for recording in recordings])  # so that the columns agree
    for path, (trace, setup, understood) in zip(files, recordings, strict=True):
        if understood not in told:
            told.add(understood)
            tell(understood)
        if reason := unusable(trace, setup):
            raise EnoseError(f"{path}: {reason}")
        if chosen.method.traits.timed and not covers(setup.span_s, window):
            tell(f"{path} is left out, as it is far shorter than the others")
            continue
        if doubt := problem(trace, setup, chosen.config.protocol.min_response):
            tell(f"{path} would be invalid: {doubt}")
        names = feature_names(setup, chosen.method, window)
        values = extract(trace, setup, chosen.method, window).tolist()
        if as_json:
            emit(
                {
                    "file": str(path),
                    "features": dict(zip(names, values, strict=True)),
                    "problem": doubt,
                }
            )
            continue
        if header is None:
            click.echo(as_csv([["id", *(header := names)]]), nl=False)
        elif names != header:
            raise EnoseError(f"{path} does not have the same features as {files[0]}")
        click.echo(as_csv([[path.name, *values]]), nl=False)


@click.command()
@click.argument("files", nargs=-1, required=True, type=FILE)
@with_unit_lab
@method_options
@trace_options
@click.option("--library", metavar="NAME|TABLE", help="A library, or a table to use in its place.")
@json_option
def classify(
    lab: "Lab",
    method: dict[str, Any],
    reading: dict[str, Any],
    files: list[Path],
    library: str | None,
    as_json: bool,
) -> None:
    """Say what recordings are, or a table's rows."""
    table = Path(library) if library and Path(library).is_file() else None
    if library and not table and Path(library).suffix.lower() in (".csv", ".xlsx", ".txt", ".tsv"):
        raise EnoseError(f"there is no file {library}")
    chosen = lab.library(None if table else library).using(**method)
    options = lab.import_options(chosen, **reading)
    for result in lab.classify(progress(files, len(files), "classifying"), options, chosen, table):
        show(result, as_json)


COMMANDS = (features, classify)
