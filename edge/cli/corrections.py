"""Commands that correct stored runs."""

import sys
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from edge.lab.lab import Lab

from edge.cli.options import (
    amount_option,
    asking,
    change_options,
    library_option,
    text,
    unit_option,
    with_lab,
)
from edge.cli.output import emit, json_option, progress, report, show, table, tell
from edge.errors import EnoseError


def _text_or_nothing(typed: str) -> str:
    return text(typed) if typed.strip() else ""


def detail_options(function: Any) -> Any:
    for name, meaning in (
        ("operator", "Who ran it"),
        ("expected", "Its claim"),
        ("lot", "Its lot"),
        ("sample", "Its name"),
    ):
        function = click.option(
            f"--{name}", type=_text_or_nothing, metavar="TEXT", help=f'{meaning}, or "" for none.'
        )(function)
    return function


def given(details: dict[str, str | None]) -> dict[str, Any]:
    return {key: value or None for key, value in details.items() if value is not None}


@click.command()
@click.argument("id")
@click.argument("label", type=text)
@with_lab
@library_option
@click.option("--specimen", type=text, help="The bottle or lot that the sample came from.")
@amount_option
@click.option("--no-amount", is_flag=True, help="Take back the amount that it was given.")
@change_options
@json_option
def label(
    lab: "Lab",
    id: str,
    label: str,
    no_amount: bool,
    said: dict[str, Any],
    as_json: bool,
    **more: Any,
) -> None:
    """Say what a stored measurement really was, so that the library learns it."""
    if no_amount:
        more["details"] = {"amount": None}
    report(lab, asking(lab.label, id, label, **more, **said), as_json)


@click.command()
@click.argument("id")
@with_lab
@detail_options
@change_options
@json_option
def amend(lab: "Lab", id: str, said: dict[str, Any], as_json: bool, **details: str | None) -> None:
    """Correct a run's lot, sample, claim or operator. It needs --why."""
    _require_why(said)
    report(lab, lab.amend(id, **given(details), **said), as_json)


@click.command()
@click.argument("id")
@with_lab
@click.option("--undo", is_flag=True, help="Let it count again.")
@change_options
@json_option
def void(lab: "Lab", id: str, undo: bool, said: dict[str, Any], as_json: bool) -> None:
    """Strike a run out. It stays on record, and counts for nothing. It needs --why."""
    _require_why(said)
    report(lab, lab.unvoid(id, **said) if undo else lab.void(id, **said), as_json)


@click.command()
@click.argument("ids", nargs=-1)
@with_lab
@library_option
@click.option("--all", "everything", is_flag=True, help="Empty the library.")
@click.option("--undo", is_flag=True, help="Take these back, or all that the last forget dropped.")
@change_options
def forget(
    lab: "Lab",
    ids: list[str],
    library: str | None,
    everything: bool,
    undo: bool,
    said: dict[str, Any],
) -> None:
    """Take samples out of a library. Their results and traces are kept."""
    if undo:
        report(lab, lab.unforget(*ids, library=library, **said))
        return
    if bool(ids) == everything:
        raise click.UsageError("give some ids, or --all")
    chosen = lab.library(library, said["unit"]) if everything else None
    if chosen and (counts := chosen.members.counts()):
        classes = ", ".join(f"{samples} {label}" for label, (samples, _) in counts.items())
        tell(f"this drops all {len(chosen.members)} samples of library {chosen.name}: {classes}")
        if sys.stdin and sys.stdin.isatty() and not said["confirm"]:
            click.confirm("Go ahead?", abort=True, err=True)
    report(lab, lab.forget(*ids, library=library, all=everything, **said))
    tell("`enose forget --undo` takes them back")


@click.command()
@click.argument("ids", nargs=-1)
@with_lab
@library_option
@click.option("--search", help="Every sample that holds these words.")
@click.option("--all", "everything", is_flag=True, help="Every sample.")
@change_options
@json_option
def reclassify(
    lab: "Lab",
    ids: list[str],
    library: str | None,
    search: str | None,
    everything: bool,
    said: dict[str, Any],
    as_json: bool,
) -> None:
    """Classify stored traces again with today's library. The earlier answers are kept."""
    if bool(ids) + bool(search) + everything != 1:
        raise click.UsageError("give some ids, or --search, or --all")
    if library:
        lab.library(library, said["unit"])  # a mistyped name is an error, and not an empty list
    matching = (
        [] if ids else lab.results(search=search, kind="sample", library=library, unit=said["unit"])
    )
    chosen = [*ids] or [result.id for result in matching if not (result.taught or result.voided)]
    for id in progress(chosen, len(chosen), "classifying"):
        try:
            receipt = lab.reclassify(id, library=library, **said)
        except EnoseError as reason:
            if ids:
                raise
            tell(f"skipped: {reason}")
            continue
        for result in receipt.results:
            show(result, as_json)
        if not receipt.results:
            tell(receipt.message)


@click.command()
@with_lab
@unit_option
@json_option
def changes(lab: "Lab", unit: str | None, as_json: bool) -> None:
    """List the changes to worklists and to libraries' settings."""
    entries = lab.changes(unit)
    if as_json:
        for name, entry in entries:
            emit(
                {
                    "unit": name,
                    "time": entry.time,
                    "who": entry.who,
                    "what": entry.what,
                    "why": entry.why,
                }
            )
    else:
        rows = [
            (entry.time[:16], name, entry.who, entry.what, entry.why) for name, entry in entries
        ]
        table(["time", "unit", "who", "what", "why"], rows)


def _require_why(said: dict[str, Any]) -> None:
    if not said["why"]:
        raise click.UsageError("say why, for the record: add --why TEXT")


COMMANDS = (label, amend, void, forget, reclassify, changes)
