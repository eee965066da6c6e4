"""Commands that show and set up libraries."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from edge.lab.lab import Lab

from edge.cli.options import (
    NEW_FILE,
    Between,
    asking,
    change_options,
    library_option,
    method_options,
    text,
    with_lab,
)
from edge.cli.output import emit, json_option, report, show_transfer, table
from edge.records import sensor_numbers, with_unit


@click.command()
@with_lab
@click.option("--use", type=text, metavar="NAME", help="Make it the one that the button uses.")
@click.option("--delete", type=text, metavar="NAME", help="Delete an empty one.")
@change_options
@json_option
def libraries(
    lab: "Lab", use: str | None, delete: str | None, said: dict[str, Any], as_json: bool
) -> None:
    """List the libraries, or choose the current one."""
    if use:
        report(lab, lab.use(use, **said))
    if delete:
        report(lab, lab.delete(delete, **said))
    infos = lab.libraries(said["unit"])
    if as_json:
        for info in infos:
            emit(info)
        return
    rows = [
        (
            f"{info.name} (current)" if info.current else info.name,
            info.size,
            f"{info.method}, significance {info.method.significance:g}",
            info.timing or "",
            ", ".join(map(str, info.without)),
            "drifted" if info.drift else "needs recalibrating" if info.unfit else "",
        )
        for info in infos
    ]
    table(["library", "samples", "method", "protocol", "without", ""], rows)


@click.command()
@with_lab
@library_option
@click.option("--rearm", is_flag=True, help="Clear the drift alarm, once the library is renewed.")
@change_options
@json_option
def library(
    lab: "Lab", library: str | None, rearm: bool, said: dict[str, Any], as_json: bool
) -> None:
    """Show what a library holds, and what it needs."""
    if rearm:
        report(lab, lab.rearm(library=library, **said))
    chosen = lab.library(library, said["unit"])
    found, amounts = lab.contents(chosen), chosen.members.amounts()
    if as_json:
        emit(found | {"amounts": amounts, "amount_unit": chosen.settings.amount_unit})
        return
    rows = [(label, n["samples"], n["specimens"]) for label, n in found["classes"].items()]
    table(["label", "samples", "specimens"], rows)
    click.echo(f"library {chosen.name} has {found['size']} samples")
    for label, taught in amounts.items():
        span = with_unit(f"{taught[0]:g} to {taught[-1]:g}", chosen.settings.amount_unit)
        click.echo(f"{label} is taught at {len(taught)} different amounts, from {span}")
    if found["samples_needed"]:
        click.echo(f"teach {found['samples_needed']} more for every verdict")
    if over := [id[:8] for id in found["passed_over"]]:
        click.echo(
            f"too short, damaged or lacking a sensor, and so passed over: {', '.join(over[:10])}"
        )
    if found["drift"]:
        click.echo("the sensors have drifted: run `enose recalibrate`")
    if found["unfit"]:
        click.echo(f"it is not fit for this unit's sensors, as {found['unfit']}")
    if found["significance"] != chosen.method.significance:
        click.echo(f"recent errors have tightened the significance to {found['significance']:.3g}")
    for odd in found.get("suspects", ()):
        click.echo(f"check {odd.id[:8]}: taught as {odd.label}, but like {odd.resembles}")
    for pair in found.get("confusable", ()):
        click.echo(f"{' and '.join(pair.labels)} are confused in {pair.rate:.0%} of their samples")
    if "teach_next" in found:
        click.echo(f"teach next: another specimen of {found['teach_next']}")


@click.command()
@with_lab
@library_option
@method_options
@click.option("--novelty", type=Between(0, 1), help="How often a genuine sample may be unknown.")
@click.option("--baseline", "baseline_s", type=float, metavar="SECONDS")
@click.option("--reaction", "reaction_s", type=float, metavar="SECONDS")
@click.option("--purge", "purge_s", type=float, metavar="SECONDS")
@click.option("--injection", type=click.Choice(["syringe", "pump"]))
@click.option("--pump", "pump_s", type=float, metavar="SECONDS")
@click.option("--amount-unit", metavar="TEXT", help="What its amounts are in, such as ppm or %.")
@change_options
def configure(
    lab: "Lab", library: str | None, method: dict[str, Any], said: dict[str, Any], **more: Any
) -> None:
    """Give a library its own method or protocol, or name the unit of its amounts."""
    settings = method | {key: value for key, value in more.items() if value is not None}
    if not settings:
        raise click.UsageError("give a setting to change; `enose libraries` shows them")
    report(lab, asking(lab.configure, settings, library=library, **said))


@click.command()
@click.argument("old", type=text)
@click.argument("new", type=text)
@with_lab
@library_option
@change_options
def rename(lab: "Lab", old: str, new: str, library: str | None, said: dict[str, Any]) -> None:
    """Rename a class or, to an existing name, merge the two."""
    report(lab, asking(lab.rename, old, new, library=library, **said))


@click.command()
@with_lab
@library_option
@click.option("--without", metavar="3,7", help="Go on without these sensors.")
@click.option("--all", "everything", is_flag=True, help="Use every sensor again.")
@change_options
@json_option
def sensors(
    lab: "Lab",
    library: str | None,
    said: dict[str, Any],
    without: str | None,
    everything: bool,
    as_json: bool,
) -> None:
    """Show or change which sensors a library uses. It is recomputed from its traces."""
    if without and everything:
        raise click.UsageError("give --without or --all, not both")
    if without or everything:
        report(lab, lab.go_without(sensor_numbers(without or ""), library=library, **said))
    settings = lab.library(library, said["unit"]).settings
    if as_json:
        emit({"without": settings.without, "history": settings.sensor_changes})
    elif settings.sensor_changes:
        rows = [(c.time, c.who, c.what, c.why) for c in settings.sensor_changes]
        table(["time", "who", "what", "why"], rows)
    elif settings.without:
        click.echo(f"without sensor {', '.join(map(str, settings.without))}")
    else:
        click.echo("all sensors are used")


@click.command()
@with_lab
@library_option
@click.option("--new-period", is_flag=True, help="Start again, as the sensors have changed again.")
@change_options
def recalibrate(lab: "Lab", said: dict[str, Any], **more: Any) -> None:
    """Make a library fit again after drift, a new sensor, or a move from another unit."""
    report(lab, lab.recalibrate(**more, **said))


@click.command()
@click.argument("file", type=NEW_FILE)
@click.argument("units", nargs=-1, required=True, type=text)
@with_lab
@library_option
@json_option
def pool(lab: "Lab", file: Path, units: list[str], library: str | None, as_json: bool) -> None:
    """On a hub: write several units' samples to FILE, as one library for the fleet."""
    found = lab.pool(units, file, library)
    emit(found) if as_json else show_transfer(found)


COMMANDS = (libraries, library, configure, rename, sensors, recalibrate, pool)
