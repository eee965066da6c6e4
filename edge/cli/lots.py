"""Commands on lots and standards."""

from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from edge.lab.lab import Lab

from edge.cli.options import (
    change_options,
    filter_options,
    text,
    typed_amount,
    unit_option,
    with_lab,
)
from edge.cli.output import emit, json_option, report, result_line, table
from edge.qc import controls
from edge.records import Limits, Lot, same_unit

_Typed = tuple[float, str | None] | None  # an amount and its unit


@click.command()
@click.argument("name", type=text)
@with_lab
@click.option("--samples", "size", type=click.IntRange(0, 10**6), metavar="N",
              help="Say how many samples it has. It cannot pass with fewer.")  # fmt: skip
@click.option("--least", type=typed_amount, metavar="X", help="The least amount that it may have.")
@click.option("--most", type=typed_amount, metavar="X", help="The most that it may have.")
@click.option("--no-limits", is_flag=True, help="Remove both limits.")
@change_options
@json_option
def lot(
    lab: "Lab",
    name: str,
    size: int | None,
    least: _Typed,
    most: _Typed,
    no_limits: bool,
    said: dict[str, Any],
    as_json: bool,
) -> None:
    """Is this lot what its label claims? Pass, fail or inconclusive, from all its runs."""
    if size is not None:
        report(lab, lab.set_size(name, size, **said))
    if no_limits and (least or most):
        raise click.UsageError("give limits or --no-limits, not both")
    if no_limits:
        report(lab, lab.set_limits(name, **said))
    if least or most:
        report(lab, lab.set_limits(name, **_limits(lab, name, least, most), **said))
    found = lab.lot(name)
    if as_json:
        emit(found)
        return
    for result in lab.register.runs(found):
        if result.id in found.results:
            click.echo(result_line(result))
    for gone in found.excluded:
        for change in gone.changes:
            click.echo(f"{gone.id[:8]} does not count: {change.what} ({change.who}: {change.why})")
    click.echo()
    if len(found.samples) > 1:
        rows = [(s.sample, len(s.results), s.outcome, s.reason) for s in found.samples]
        table(["sample", "runs", "outcome", "reason"], rows)
    if found.amount_text:
        click.echo(f"amount: {found.amount_text}")
    if found.limits:
        click.echo(f"limits: {found.limits}")
    click.echo(f"{found.outcome.upper()}: {found}")
    if found.releases:
        click.echo(_standing(found))


def _limits(lab: "Lab", name: str, least: _Typed, most: _Typed) -> dict[str, Any]:
    """The one that is not given stays as it is."""
    old = lab.store.lots.limits(name) or Limits()
    (low, low_unit), (high, high_unit) = (
        typed or (kept, None if kept is None else old.unit)
        for typed, kept in ((least, old.least), (most, old.most))
    )
    if not same_unit(low_unit, high_unit):
        raise click.UsageError(f"one limit is in {low_unit}, and the other in {high_unit}")
    return {"least": low, "most": high, "amount_unit": low_unit or high_unit}


@click.command()
@with_lab
@click.option("--last", type=click.IntRange(1, 10**9), metavar="N", help="Only the newest N.")
@filter_options
@json_option
def lots(lab: "Lab", last: int | None, filters: dict[str, Any], as_json: bool) -> None:
    """List the lots with their decisions, the oldest first."""
    found = lab.lots(last=last, **filters)
    if as_json:
        for each in found:
            emit(each)
    else:
        rows = [(f.lot, f.expected or "", len(f.results), f.outcome, _standing(f)) for f in found]
        table(["lot", "claim", "runs", "outcome", ""], rows)


@click.command()
@click.argument("name", metavar="LOT", type=text)
@with_lab
@click.option("--customer", type=text, help="For the certificate.")
@click.option("--supplier", type=text, help="For the certificate.")
@change_options
@json_option
def release(lab: "Lab", name: str, said: dict[str, Any], as_json: bool, **parties: Any) -> None:
    """Release a lot that has passed, in your name."""
    report(lab, lab.release(name, **parties, **said))
    if as_json:
        emit(lab.lot(name))


def _standing(lot: Lot) -> str:
    if not lot.releases:
        return ""
    number = lot.releases[-1].number
    return f"released as {number}" if lot.released else f"certificate {number} is SUPERSEDED"


@click.command()
@with_lab
@unit_option
@json_option
def standards(lab: "Lab", unit: str | None, as_json: bool) -> None:
    """Each sensor's response to each standard, against its control limits."""
    charts = lab.standards(unit)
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


COMMANDS = (lot, lots, release, standards)
