"""`enose import`: recordings from other loggers, and libraries from other units."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edge.cli import summary
from edge.cli.options import (
    FILE,
    NEW_FILE,
    amount_option,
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

if TYPE_CHECKING:
    from edge.files.lists import Listed
    from edge.lab.lab import Lab
    from edge.library.collection import Collection

_IN_FULL = 5  # files; of more, a preview gives a summary


@click.command("import")
@click.argument("files", nargs=-1, type=click.Path(exists=True, path_type=Path))
@with_unit_lab
@library_option
@yes_option
@trace_options
@click.option("--label", type=text, help="Add the files to the library under this label.")
@amount_option
@specimen_options
@click.option("--sample", type=text, help="The drum or bag, if the lot has several.")
@click.option("--lot", type=text, help="The lot that the samples come from.")
@click.option("--expected", type=text, metavar="LABEL", help="What they are claimed to be.")
@click.option("--manifest", type=FILE, help="A table of file, label and optionally specimen.")
@click.option("--preview", is_flag=True, help="Show what is understood, and store nothing.")
@click.option("--plot", type=NEW_FILE, metavar="PNG", help="Preview, and draw the files.")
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
    **said: Any,
) -> None:
    """Store recordings, a folder with a subfolder for each label, or an exported library."""
    if said["amount"] is not None and not said["label"]:
        raise click.UsageError("--amount goes with --label; in a manifest, it is a column")
    if bool(files) == bool(manifest) or (manifest and any(said.values())):
        raise click.UsageError("give either files, or --manifest alone")
    if any(file.suffix.lower() == ".zip" for file in files):
        if files[1:] or preview or plot or any(said.values()):
            raise click.UsageError("import a library file alone")
        tell(f"learned {asking(lab.import_library, files[0], library, confirm=confirm)} samples")
        return

    listed = _listed(files, manifest, separate, said)
    chosen = lab.catalogue().find(library)
    options = lab.import_options(chosen, **reading)

    def entries() -> Iterable["Listed"]:
        return progress(listed, len(listed), "reading")

    if preview or plot:
        _preview(lab.read(entries(), options, chosen or lab.library()), plot, as_json)
        return
    done = asking(
        lambda confirm: lab.import_recordings(entries(), options, library, confirm=confirm),
        confirm=confirm,
    )
    for result in done.results:
        if as_json or result.ticket.kind != "training":
            show(result, as_json)
    for line in summary.of_import(done, lab.library(library)):
        tell(line)


def _listed(
    files: list[Path], manifest: Path | None, separate: bool, said: dict[str, Any]
) -> list["Listed"]:
    from edge.files.folder import read_folder
    from edge.files.lists import Listed, read_manifest

    if manifest:
        return read_manifest(manifest)
    listed = [
        entry
        for path in files
        for entry in (read_folder(path) if path.is_dir() else [Listed(path, None, None)])
    ]
    if any(entry.label for entry in listed):
        if any(said.values()):
            raise click.UsageError(
                "the subfolders or the manifest give the labels: give the folder alone"
            )
        return listed
    count = len(listed) if said["label"] else 1
    said["specimen"] = one_specimen(said["specimen"] or said["lot"], separate, count)
    given = {key: value for key, value in said.items() if value is not None}
    return [entry._replace(**given) for entry in listed]


def _preview(collection: "Collection", plot: Path | None, as_json: bool) -> None:
    collection.go_without(collection.dead_sensors() or collection.items[0].setup.without)
    collection.set_aside_short_ones([])
    for item in collection.items if as_json or len(collection.items) <= _IN_FULL else ():
        values, setup = item.trace.values, item.setup
        first, last = values[[0, -1]].tolist()
        if as_json:
            said = {
                "file": str(item.entry.path),
                "understood": item.understood,
                "problem": item.problem,
            }
            emit(said | {"setup": setup, "rows": len(values), "first": first, "last": last})
            continue
        click.echo(f"{item.entry.path}: {item.understood}")
        click.echo(
            f"it would be invalid: {item.problem}" if item.problem else "it passes the checks"
        )
        table(["sensor", "first", "last"], zip(setup.sensors, first, last, strict=True))
    if len(collection.items) > _IN_FULL:
        for line in summary.of_collection(collection):
            tell(line)
    if plot:
        from edge.reports import plots

        if len(collection.items) == 1:
            plots.response(plot, collection.items[0].trace, collection.items[0].setup)
        else:
            plots.collection(plot, ((i.entry.label, i.trace, i.setup) for i in collection.items))


COMMANDS = (import_,)
