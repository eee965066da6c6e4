"""Commands for a lab's day: the worklist, lots and standards."""

from pathlib import Path

import click
from msgspec.structs import asdict

from edge.cli.options import FILE, hub_option, ticket_options, with_home
from edge.cli.output import emit, json_option, result_line, table
from edge.lab.home import Home
from edge.qc import controls, lots
from edge.records import RunDetails

_ALL = 10**9


@click.command()
@click.argument("worklist", type=FILE, required=False)
@with_home
@ticket_options
@click.option("--repeats", type=click.IntRange(1, 99), default=1, help="Queue the run this often.")
@click.option("--skip", is_flag=True, help="Drop the next run.")
@click.option("--clear", is_flag=True, help="Drop every run that was waiting.")
@json_option
def queue(
    home: Home,
    worklist: Path | None,
    ticket: RunDetails | None,
    repeats: int,
    skip: bool,
    clear: bool,
    as_json: bool,
) -> None:
    """Queue runs, so that the operator only presses the button. Shows what is waiting."""
    ticket = ticket or (RunDetails() if repeats > 1 else None)
    if worklist and ticket:
        raise click.UsageError("give a worklist, or describe one run, not both")
    new, waiting = [ticket] * repeats if ticket else [], home.store.worklist
    if worklist:
        from edge.files.lists import read_worklist

        new = read_worklist(worklist)
    dropped = len(waiting) if clear else min(skip, len(waiting))
    waiting.extend(new)
    waiting.drop(dropped)
    if as_json:
        for run in waiting.first(_ALL):
            emit({name: getattr(run, name) for name in RunDetails.__struct_fields__[1:]})
    else:
        rows = [
            [t.kind, t.sample or "", t.lot or "", t.expected or "", t.operator or ""]
            for t in waiting.first(_ALL)
        ]
        table(["kind", "sample", "lot", "expected", "operator"], rows)


@click.command()
@click.argument("name")
@with_home
@hub_option
@json_option
def lot(home: Home, name: str, hub: bool, as_json: bool) -> None:
    """Is this lot what its label claims? Pass, fail or inconclusive, from all its runs."""
    results = home.chosen_store(hub).records.lot(name)
    found = lots.decide(results, home.config.method)
    if as_json:
        emit({"lot": results[0].ticket.lot, **asdict(found), "results": [r.id for r in results]})
        return
    for result in results:
        click.echo(result_line(result))
    click.echo()
    if len(found.samples) > 1:
        rows = [(s.sample, len(s.results), s.outcome, s.reason) for s in found.samples]
        table(["sample", "runs", "outcome", "reason"], rows)
    click.echo(f"{found.outcome.upper()}: {found}")


@click.command()
@with_home
@json_option
def standards(home: Home, as_json: bool) -> None:
    """Each sensor's response to each standard, against its control limits."""
    charts = controls.by_standard(home.store.records.select(kind="standard"))
    if not (charts or as_json):
        click.echo("no standard has been run: `enose measure --kind standard --sample NAME`")
    for name, runs in charts.items():
        limits, latest = controls.control_limits(runs), controls.by_sensor(runs[-1])
        rows = [
            {
                "sensor": n + 1,
                "centre": centre,
                "low": centre - width,
                "high": centre + width,
                "latest": latest[n],
            }
            for n, (centre, width) in limits.items()
            if n in latest
        ]
        if as_json:
            emit(
                {"standard": name, "runs": len(runs), "outcome": runs[-1].outcome, "sensors": rows}
            )
            continue
        click.echo(f"{len(runs)} runs, the latest {result_line(runs[-1])}")
        if rows:
            table(list(rows[0]), [[f"{value:.3g}" for value in row.values()] for row in rows])


COMMANDS = (queue, lot, standards)
