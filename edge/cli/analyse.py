"""Commands that compute from files, and store nothing."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.options import FILE, method_options, trace_options, with_home
from edge.cli.output import emit, json_option, progress, show, tell
from edge.errors import EnoseError
from edge.lab.home import Home
from edge.records import Verdict, new_id

if TYPE_CHECKING:
    from edge.files.recordings import ImportOptions


@click.command()
@click.argument("files", nargs=-1, required=True, type=FILE)
@with_home
@method_options
@trace_options
@json_option
def features(home: Home, reading: "ImportOptions", files: list[Path], as_json: bool) -> None:
    """Print recordings' features, as a CSV table or JSON."""
    from edge.features import extract, feature_names
    from edge.files.export import as_csv
    from edge.files.recordings import read_recording
    from edge.traces.checks import problem, unusable
    from edge.traces.compatibility import window_s

    method, told, header, window = home.config.method, set(), None, 0.0
    for path in progress(files, len(files), "reading"):
        trace, setup, understood = read_recording(path, reading)
        if understood not in told:
            told.add(understood)
            tell(understood)
        if reason := unusable(trace, setup):
            raise EnoseError(f"{path}: {reason}")
        if doubt := problem(trace, setup, home.config.protocol.min_response):
            tell(f"{path} would be invalid: {doubt}")
        window = window or window_s([setup])  # the first file's, so that the columns agree
        names = feature_names(setup, method, window)
        values = extract(trace, setup, method, window).tolist()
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
@with_home
@method_options
@trace_options
@click.option(
    "--library", "table", type=FILE, help="A table to use in place of the stored library."
)
@json_option
def classify(
    home: Home, reading: "ImportOptions", files: list[Path], table: Path | None, as_json: bool
) -> None:
    """Say what recordings are, or a table's rows."""
    from edge.conformal.classifier import Classifier
    from edge.features import extract, feature_names, time_of
    from edge.files.recordings import read_recording
    from edge.files.tables import read_rows, read_table
    from edge.library import Analyst
    from edge.provenance import stamp

    analyst, method, unit = Analyst(home.store, home.config), home.config.method, home.unit
    library = Classifier(read_table(table), method) if table else analyst.library()
    names = list(library.samples.names)
    window = max((time_of(name) or 0.0 for name in names), default=0.0)
    for path in progress(files, len(files), "classifying"):
        if rows := read_rows(path, names):
            for id, x in progress(zip(*rows, strict=True), len(rows[0]), path.name):
                show(
                    stamp(
                        library.answer(x, None if table else analyst.guarantee.level),
                        id,
                        unit,
                        None,
                        source=f"{path.name}:{id}",
                    ),
                    as_json,
                )
            continue
        trace, setup, _ = read_recording(path, reading)
        if not table:
            assessment = analyst.assess(trace, setup := analyst.current(setup))
        elif problem := analyst.problem(trace, setup):
            assessment = library.declined(Verdict.INVALID, problem)
        elif (own := feature_names(setup, method, window)) != names:
            raise EnoseError(
                f"{path} gives {len(own)} features like {own[0]}, but {table} has {len(names)} "
                f"like {names[0]}: make it with `enose features` and the same --method"
            )
        else:
            assessment = library.answer(extract(trace, setup, method, window))
        show(stamp(assessment, new_id(), unit, setup, source=path.name), as_json)


COMMANDS = (features, classify)
