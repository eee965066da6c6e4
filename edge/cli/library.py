"""Commands on what is stored: results and the library."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict, replace

from edge.cli.home import Home
from edge.cli.options import (
    FILE,
    hub_option,
    one_specimen,
    specimen_options,
    trace_options,
    with_home,
)
from edge.cli.output import emit, json_option, progress, result_line, show, table, tell
from edge.errors import EnoseError
from edge.records import Verdict, clean_label

if TYPE_CHECKING:
    from edge.files.recordings import Reading


@click.command()
@with_home
@click.option("--last", type=click.IntRange(1, 10**9), metavar="N", help="Only the newest N.")
@click.option("--search", default="", help="Only those that hold these words.")
@hub_option
@json_option
def results(home: Home, last: int | None, search: str, hub: bool, as_json: bool) -> None:
    """List the stored results, the oldest first."""
    records = home.chosen_store(hub).records
    page = records.page(last or 10**9, search=search) if last or search else None
    for result in records if page is None else [result for _, result in reversed(page)]:
        if as_json:
            emit(result)
        else:
            name = f"{result.id[:8]}  " if result.source else ""
            click.echo(f"{result.time[:16]}  {result.unit}  {name}{result_line(result)}")


@click.command()
@with_home
@click.option("--rearm", is_flag=True, help="Clear the drift alarm, once the library is renewed.")
@json_option
def library(home: Home, rearm: bool, as_json: bool) -> None:
    """Show what the library holds, and what it needs."""
    from edge.analyst import Analyst
    from edge.conformal.care import advise
    from edge.conformal.learned import LearnedModel
    from edge.conformal.library import samples_needed

    if rearm:
        _rearm(home)
    analyst, method, counts = (
        Analyst(home.store, home.config),
        home.config.method,
        home.store.library.counts(),
    )
    samples, doubt, level = (
        analyst.library().samples,
        analyst.guarantee.in_doubt,
        analyst.guarantee.level,
    )
    missing = max(0, samples_needed(min(method.significance, method.novelty)) - len(samples))
    advice = advise(samples, LearnedModel(samples, 2)) if len(samples) > 1 else None
    if as_json:
        classes = {label: {"samples": n, "specimens": m} for label, (n, m) in counts.items()}
        state = {"samples_needed": missing, "drift": doubt, "significance": level}
        emit(
            {
                "size": len(samples),
                "classes": classes,
                **state,
                **(asdict(advice) if advice else {}),
            }
        )
        return
    table(["label", "samples", "specimens"], [(label, *count) for label, count in counts.items()])
    click.echo(
        f"{len(samples)} samples" + f"; teach {missing} more for every verdict" * bool(missing)
    )
    if doubt:
        click.echo("the sensors have drifted: teach fresh samples, then `enose library --rearm`")
    if level != method.significance:
        click.echo(f"recent errors have tightened the significance to {level:.3g}")
    if advice:
        for suspect in advice.suspects:
            click.echo(
                f"check {suspect.id[:8]}: taught as {suspect.label}, but like {suspect.resembles}"
            )
        for pair in advice.confusable:
            click.echo(
                f"{' and '.join(pair.labels)} are confused in {pair.rate:.0%} of their samples"
            )
        click.echo(f"teach next: another specimen of {advice.teach_next}")


@click.command()
@click.argument("id")
@click.argument("label")
@with_home
@click.option("--specimen", help="The bottle or lot that the sample came from.")
@json_option
def label(home: Home, id: str, label: str, specimen: str | None, as_json: bool) -> None:
    """Say what a stored measurement really was, so that the library learns it."""
    result = home.store.records.find(id)

    from edge.analyst import Analyst

    show(Analyst(home.store, home.config).label(result, label, specimen), as_json)


@click.command()
@click.argument("ids", nargs=-1)
@with_home
@click.option("--all", "everything", is_flag=True, help="Empty the library.")
def forget(home: Home, ids: list[str], everything: bool) -> None:
    """Take samples out of the library. Their results and traces are kept."""
    if bool(ids) == everything:
        raise click.UsageError("give some ids, or --all")
    records = home.store.records
    chosen = [
        result for result in (records if everything else map(records.find, ids)) if result.taught
    ]
    records.revise([result.id for result in chosen], lambda result: replace(result, taught=None))
    if everything:
        _rearm(home)
    tell(f"forgot {len(chosen)} samples")


def _rearm(home: Home) -> None:
    from edge.analyst.guarantee import Guarantee

    Guarantee(home.store, home.config.method).reset()


@click.command("import")
@click.argument("files", nargs=-1, type=FILE)
@with_home
@trace_options
@click.option("--label", help="Add the files to the library under this label.")
@specimen_options
@click.option("--manifest", type=FILE, help="A table of file, label and optionally specimen.")
@json_option
def import_(
    home: Home,
    reading: "Reading",
    files: list[Path],
    label: str | None,
    specimen: str | None,
    separate: bool,
    manifest: Path | None,
    as_json: bool,
) -> None:
    """Store recordings: all of them or, if one cannot be read, none."""
    if bool(files) == bool(manifest) or (manifest and (label or specimen)):
        raise click.UsageError("give either files, or --manifest alone")

    from edge.analyst.importing import Importer
    from edge.files.tables import Listed, read_manifest

    label = None if label is None else clean_label(label)
    specimen = one_specimen(specimen, separate, len(files) if label else 1)
    listed = read_manifest(manifest) if manifest else [Listed(f, label, specimen) for f in files]
    importer = Importer(home.store, home.config, home.unit, reading)
    for entry in progress(listed, len(listed), "reading"):
        importer.read(entry)
    stored = importer.commit()

    for understood, count in importer.understood.items():
        tell(f"{count} × {understood}")
    invalid = [result for result in stored if result.verdict is Verdict.INVALID]
    for result in stored:
        if as_json or not result.taught:
            show(result, as_json)
    learned = sum(result.taught is not None for result in stored)
    tell(f"stored {len(stored)}, learned {learned}, already stored {len(listed) - len(stored)}")
    if invalid and len(invalid) == len(listed):
        raise EnoseError(f"nothing passed the checks: {invalid[0].reason}")


COMMANDS = (results, library, label, forget, import_)
