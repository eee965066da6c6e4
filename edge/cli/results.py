"""Commands on stored results."""

from typing import TYPE_CHECKING

import click

from edge.cli.options import curator_options, hub_option, with_home
from edge.cli.output import emit, json_option, progress, result_line, show, tell
from edge.errors import EnoseError
from edge.lab.home import Home

if TYPE_CHECKING:
    from edge.library.corrections import Curator


@click.command()
@with_home
@click.option("--last", type=click.IntRange(1, 10**9), metavar="N", help="Only the newest N.")
@click.option("--search", default="", help="Only those that hold these words.")
@hub_option
@json_option
def results(home: Home, last: int | None, search: str, hub: bool, as_json: bool) -> None:
    """List the stored results, the oldest first."""
    records = home.chosen_store(hub).records
    newest = [result for _, result in records.page(last, search=search)] if last else None
    for result in records.matching(search) if newest is None else reversed(newest):
        if as_json:
            emit(result)
        else:
            name = f"{result.id[:8]}  " if result.source else ""
            click.echo(f"{result.time[:16]}  {result.unit}  {name}{result_line(result)}")


@click.command()
@click.argument("ids", nargs=-1)
@with_home
@click.option("--search", help="Every sample that holds these words.")
@click.option("--all", "everything", is_flag=True, help="Every sample.")
@curator_options
@json_option
def reclassify(
    home: Home,
    curator: "Curator",
    ids: list[str],
    search: str | None,
    everything: bool,
    as_json: bool,
) -> None:
    """Classify stored traces again with today's library. The earlier answers are kept."""
    if bool(ids) + bool(search) + everything != 1:
        raise click.UsageError("give some ids, or --search, or --all")
    records = home.store.records
    chosen = [*map(records.find, ids)] or [
        result
        for result in records.matching(search or "")
        if result.ticket.kind == "sample" and not result.taught
    ]
    for result in progress(chosen, len(chosen), "classifying"):
        try:
            show(curator.reclassify(result), as_json)
        except EnoseError as reason:
            if ids:
                raise
            tell(f"skipped: {reason}")


COMMANDS = (results, reclassify)
