"""`enose queue`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from edge.lab.lab import Lab
from msgspec.structs import replace

from edge.cli.corrections import detail_options, given
from edge.cli.options import FILE, asking, change_options, kind_option, library_option, with_lab
from edge.cli.output import emit, json_option, report, table
from edge.records import RunDetails

_position = click.IntRange(1, 10**6)


@click.command()
@click.argument("worklist", type=FILE, required=False)
@with_lab
@kind_option
@detail_options
@click.option("--amount", metavar="X", help='How much, in a training run, or "" for none.')
@library_option
@click.option("--repeats", type=click.IntRange(1, 99), default=1, help="Queue the run this often.")
@click.option("--edit", type=_position, metavar="N", help="Change run N, in place of adding one.")
@click.option("--move", type=(_position, _position), metavar="N TO", help="Move run N.")
@click.option("--remove", type=_position, metavar="N", help="Drop run N.")
@click.option("--skip", is_flag=True, help="Drop the next run.")
@click.option("--clear", is_flag=True, help="Drop every run that was waiting.")
@change_options
@json_option
def queue(
    lab: "Lab",
    worklist: Path | None,
    repeats: int,
    edit: int | None,
    move: tuple[int, int] | None,
    remove: int | None,
    skip: bool,
    clear: bool,
    said: dict[str, Any],
    as_json: bool,
    **typed: str | None,
) -> None:
    """Queue runs, so that the operator only presses the button. Shows what is waiting."""
    if sum(map(bool, (edit, move, remove, skip, clear))) > 1:
        raise click.UsageError("give only one of --edit, --move, --remove, --skip and --clear")
    details, waiting = given(typed), lab.worklist(said["unit"])
    if edit:
        report(lab, asking(lab.edit, edit, details, **said))
    elif runs := _new_runs(worklist, details, repeats):
        report(lab, asking(lab.queue, runs, replacing=clear, **said))
        clear = False
    if move:
        report(lab, lab.move(*move, **said))
    if remove or (skip and waiting):
        report(lab, lab.remove(remove or 1, **said))
    if clear and waiting:
        report(lab, lab.remove(all=True, **said))
    _show(lab.worklist(said["unit"]), as_json)


def _new_runs(worklist: Path | None, details: dict[str, Any], repeats: int) -> list[RunDetails]:
    if not worklist:
        from edge.lab.planning import fields_of

        return [RunDetails(**fields_of(details))] * repeats if details or repeats > 1 else []
    if repeats > 1 or set(details) - {"library"}:
        raise click.UsageError("give a worklist, or describe one run, not both")
    from edge.files.lists import read_worklist

    return [
        replace(r, library=r.library or details.get("library")) for r in read_worklist(worklist)
    ]


def _show(entries: list[RunDetails], as_json: bool) -> None:
    if as_json:
        for entry in entries:
            emit({name: getattr(entry, name) for name in RunDetails.__struct_fields__})
        return
    columns = {name: name for name in ("kind", "sample", "lot", "expected", "operator")}
    columns["library"] = "library_of"
    if any(entry.amount is not None for entry in entries):
        columns["amount"] = "amount_text"
    rows = [
        [n, *(getattr(entry, name) or "" for name in columns.values())]
        for n, entry in enumerate(entries, 1)
    ]
    table(["", *columns], rows)


COMMANDS = (queue,)
