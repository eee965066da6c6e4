"""`enose import`: recordings from other loggers, and libraries from other units."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge.cli.options import (
    FILE,
    NEW_FILE,
    asking,
    library_option,
    one_specimen,
    specimen_options,
    text,
    trace_options,
    with_unit_lab,
    yes_option,
)
from edge.cli.output import emit, json_option, progress, show, table, tell
from edge.records import Verdict

if TYPE_CHECKING:
    from edge.files.recordings import ImportOptions
    from edge.lab.lab import Lab


@click.command("import")
@click.argument("files", nargs=-1, type=FILE)
@with_unit_lab
@library_option
@yes_option
@trace_options
@click.option("--label", type=text, help="Add the files to the library under this label.")
@specimen_options
@click.option("--sample", type=text, help="The drum or bag, if the lot has several.")
@click.option("--lot", type=text, help="The lot that the samples come from.")
@click.option("--expected", type=text, metavar="LABEL", help="What they are claimed to be.")
@click.option("--manifest", type=FILE, help="A table of file, label and optionally specimen.")
@click.option("--preview", is_flag=True, help="Show what is understood, and store nothing.")
@click.option("--plot", type=NEW_FILE, metavar="PNG", help="Preview, and draw the first file.")
@json_option
def import_(
    lab: "Lab",
    library: str | None,
    confirm: bool,
    reading: dict[str, Any],
    files: list[Path],
    separate: bool,
    manifest: Path | None,
    preview: bool,
    plot: Path | None,
    as_json: bool,
    **said: str | None,
) -> None:
    """Store recordings, or an exported library: all of it or, if a file cannot be read, none."""
    if bool(files) == bool(manifest) or (manifest and any(said.values())):
        raise click.UsageError("give either files, or --manifest alone")
    if any(file.suffix.lower() == ".zip" for file in files):
        if files[1:] or preview or plot or any(said.values()):
            raise click.UsageError("import a library file alone")
        tell(f"learned {asking(lab.import_library, files[0], library, confirm=confirm)} samples")
        return

    from edge.files.lists import Listed, read_manifest

    count = len(files) if said["label"] else 1
    said["specimen"] = one_specimen(said["specimen"] or said["lot"], separate, count)
    listed = read_manifest(manifest) if manifest else [Listed(file, **said) for file in files]
    options = lab.import_options(lab.catalogue().find(library), **reading)
    if preview or plot:
        for n, entry in enumerate(listed):
            _preview(lab, entry.path, options, None if n else plot, as_json)
        return

    def store(confirm: bool) -> Any:
        entries = progress(listed, len(listed), "reading")
        return lab.import_recordings(entries, options, library, confirm=confirm)

    stored, understandings, _ = asking(store, confirm=confirm)
    for understood, count in understandings.items():
        tell(f"{count} × {understood}")
    for result in stored:
        if as_json or not result.taught:
            show(result, as_json)
    learned = sum(result.taught is not None for result in stored)
    tell(f"stored {len(stored)}, learned {learned}, already stored {len(listed) - len(stored)}")
    if invalid := sum(result.verdict is Verdict.INVALID for result in stored):
        tell(f"{invalid} failed the checks: set --baseline or --signal, or add --unchecked")


def _preview(
    lab: "Lab", path: Path, reading: "ImportOptions", plot: Path | None, as_json: bool
) -> None:
    from edge.files.recordings import read_recording
    from edge.traces.checks import problem

    trace, setup, understood = read_recording(path, reading)
    doubt = problem(trace, setup, lab.home.config.protocol.min_response)
    first, last = trace.values[[0, -1]].tolist()
    if as_json:
        said = {"file": str(path), "understood": understood, "problem": doubt, "setup": setup}
        emit(said | {"rows": len(trace.values), "first": first, "last": last})
    else:
        click.echo(f"{path}: {understood}")
        click.echo(f"it would be invalid: {doubt}" if doubt else "it passes the checks")
        table(["sensor", "first", "last"], zip(setup.sensors, first, last, strict=True))
    if plot:
        from edge.reports import plots

        plots.response(plot, trace, setup)


COMMANDS = (import_,)
