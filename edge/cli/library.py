"""Commands that show and change the library."""

from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict, astuple

from edge.cli.options import curator_options, text, with_home
from edge.cli.output import emit, json_option, show, table, tell
from edge.lab.home import Home
from edge.records import sensor_numbers

if TYPE_CHECKING:
    from edge.library.corrections import Curator


@click.command()
@with_home
@click.option("--rearm", is_flag=True, help="Clear the drift alarm, once the library is renewed.")
@json_option
def library(home: Home, rearm: bool, as_json: bool) -> None:
    """Show what the library holds, and what it needs."""
    from edge.conformal.advice import advise
    from edge.conformal.learned import LearnedModel
    from edge.conformal.verdicts import samples_needed
    from edge.library import Analyst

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
@click.argument("label", type=text)
@with_home
@click.option("--specimen", type=text, help="The bottle or lot that the sample came from.")
@curator_options
@json_option
def label(
    home: Home, curator: "Curator", id: str, label: str, specimen: str | None, as_json: bool
) -> None:
    """Say what a stored measurement really was, so that the library learns it."""
    show(curator.label(home.store.records.find(id), label, specimen), as_json)


@click.command()
@click.argument("ids", nargs=-1)
@with_home
@click.option("--all", "everything", is_flag=True, help="Empty the library.")
@curator_options
def forget(home: Home, curator: "Curator", ids: list[str], everything: bool) -> None:
    """Take samples out of the library. Their results and traces are kept."""
    if bool(ids) == everything:
        raise click.UsageError("give some ids, or --all")
    records = home.store.records
    count = curator.forget(list(records if everything else map(records.find, ids)))
    if everything:
        _rearm(home)
    tell(f"forgot {count} samples")


@click.command()
@with_home
@click.option("--without", metavar="3,7", help="Go on without these sensors.")
@click.option("--all", "everything", is_flag=True, help="Use every sensor again.")
@curator_options
@json_option
def sensors(
    home: Home, curator: "Curator", without: str | None, everything: bool, as_json: bool
) -> None:
    """Show or change which sensors are used. The library is recomputed from its traces."""
    if without and everything:
        raise click.UsageError("give --without or --all, not both")
    if without or everything:
        curator.go_without(sensor_numbers(without or ""))
    changes = [change for _, change in home.store.library.sensor_changes()]
    if as_json:
        emit({"without": home.store.library.without(), "history": changes})
    elif changes:
        table(["time", "who", "what", "why"], [astuple(change) for change in changes])
    else:
        click.echo("all sensors are used")


def _rearm(home: Home) -> None:
    from edge.library.guarantee import Guarantee

    Guarantee(home.store, home.config.method).reset()


COMMANDS = (library, label, forget, sensors)
