"""`enose results`."""

from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from edge.lab.lab import Lab

from edge.cli.options import filter_options, with_lab
from edge.cli.output import emit, json_option, result_line


@click.command()
@with_lab
@click.option("--last", type=click.IntRange(1, 10**9), metavar="N", help="Only the newest N.")
@filter_options
@json_option
def results(lab: "Lab", last: int | None, filters: dict[str, Any], as_json: bool) -> None:
    """List the stored results, the oldest first."""
    for result in lab.results(last=last, **filters):
        if as_json:
            emit(result)
        else:
            name = f"{result.id[:8]}  " if result.source else ""
            click.echo(f"{result.time[:16]}  {result.unit}  {name}{result_line(result)}")


COMMANDS = (results,)
