"""Options that several commands share."""

import functools
import gc
import math
import sys
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import click

from edge.errors import EnoseError, Question
from edge.lab.home import Home
from edge.records import (
    Kind,
    Outcome,
    RunDetails,
    Verdict,
    clean_label,
    new_batch,
    parse_amount,
)

if TYPE_CHECKING:
    from edge.lab.lab import Lab

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
broker_option = click.option(
    "--broker", metavar="URL", help="mqtt://HOST:PORT, or mqtts:// for TLS."
)
port_option = click.option("--port", type=click.IntRange(0, 65535), help="Serve the page here.")
T = TypeVar("T")
Callback = Callable[..., None]


class Between(click.FloatRange):
    """An open interval. Click's own range lets NaN through."""

    def __init__(self, low: float, high: float) -> None:
        super().__init__(low, high, min_open=True, max_open=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return self.fail("it is not a number", param, ctx) if math.isnan(number) else number


def text(typed: str) -> str:
    try:
        return clean_label(typed, "name")
    except EnoseError as error:
        raise click.BadParameter(str(error)) from error


def typed_amount(typed: str) -> tuple[float, str | None]:
    try:
        return parse_amount(typed)
    except EnoseError as error:
        raise click.BadParameter(str(error)) from error


def amount_option(function: Callback) -> Callback:
    """Passes `amount` and `amount_unit`."""

    @click.option("--amount", type=typed_amount, metavar="X", help="How much: 20, 20ppm or 2.5%.")
    @functools.wraps(function)
    def wrapper(amount: tuple[float, str | None] | None, **rest: Any) -> None:
        number, unit = amount or (None, None)
        function(amount=number, amount_unit=unit, **rest)

    return wrapper


def with_home(function: Callback) -> Callback:
    @functools.wraps(function)
    def wrapper(**options: Any) -> None:
        with Home() as home:
            function(home=home, **options)

    return wrapper


library_option = click.option(
    "--library", type=text, metavar="NAME", help="If not the current one."
)


unit_option = click.option("--unit", type=text, metavar="NAME", help="On a hub: which unit.")
kind_option = click.option("--kind", type=click.Choice(get_args(Kind), case_sensitive=False))
yes_option = click.option("--yes", "-y", "confirm", is_flag=True, help="Go ahead without asking.")


@functools.cache
def _lab_class() -> type["Lab"]:
    """What loads here lives to the end, so the collector need never walk it."""
    gc.disable()
    try:
        from edge.lab.lab import Lab
    finally:
        gc.freeze()
        gc.enable()
    return Lab


def with_unit_lab(function: Callback) -> Callback:
    """Passes `lab`, which is this folder's unit."""

    @functools.wraps(function)
    def wrapper(**options: Any) -> None:
        with _lab_class()(hub=False) as lab:
            function(lab=lab, **options)

    return wrapper


def with_lab(function: Callback) -> Callback:
    """Passes `lab`, which is this folder's unit or hub."""

    @click.option("--hub", is_flag=True, help="The hub's, where a unit shares its folder.")
    @functools.wraps(function)
    def wrapper(hub: bool, **options: Any) -> None:
        with _lab_class()(hub=hub or None) as lab:
            function(lab=lab, **options)

    return wrapper


def method_options(function: Callback) -> Callback:
    """Passes `method`, a dictionary of the settings that were given."""

    @click.option("--method", type=click.Choice(["learned", "paper"]), help="paper: as published.")
    @click.option(
        "--per-class/--no-per-class", default=None, help="Hold the error rate in each class."
    )
    @click.option("--k", type=click.IntRange(1, 100), help="Neighbours in the nonconformity score.")
    @click.option("--significance", type=Between(0, 1), metavar="E", help="Error rate to allow.")
    @functools.wraps(function)
    def wrapper(method: str | None, **rest: Any) -> None:
        given = {"name": method} | {
            key: rest.pop(key) for key in ("k", "significance", "per_class")
        }
        function(method={key: value for key, value in given.items() if value is not None}, **rest)

    return wrapper


def trace_options(function: Callback) -> Callback:
    """Passes `reading`, a dictionary for `Lab.import_options`."""

    @click.option("--rate", "rate_hz", type=Between(0, 1e5), metavar="HZ", help="Rows a second.")
    @click.option("--baseline", "baseline_s", type=Between(0.05, 86_400), metavar="SECONDS",
                  help="Clean air before the injection.")  # fmt: skip
    @click.option("--channels", metavar="3-8", help="The sensors' columns, from 1.")
    @click.option("--signal", type=click.Choice(["volts", "ohms", "raw"], case_sensitive=False))
    @click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
    @click.option("--transpose", is_flag=True, help="Each row is a sensor.")
    @click.option("--unchecked", is_flag=True, help="Skip the checks on baseline and injection.")
    @functools.wraps(function)
    def wrapper(**rest: Any) -> None:
        keys = "rate_hz", "baseline_s", "channels", "signal", "decimal", "transpose", "unchecked"
        reading = {key: rest.pop(key) for key in keys}
        function(reading=reading, **rest)

    return wrapper


def filter_options(function: Callback) -> Callback:
    """Passes `filters`, a dictionary for `Lab.results` and `Lab.lots`."""
    day, outcomes = click.DateTime(["%Y-%m-%d"]), [*get_args(Outcome), *map(str, Verdict), "void"]

    @click.option("--search", help="Only those that hold these words.")
    @click.option("--lot", type=text, help="Only this very lot.")
    @click.option("--since", type=day, metavar="YYYY-MM-DD", help="From this day, in UTC.")
    @click.option("--until", type=day, metavar="YYYY-MM-DD", help="Up to and with this day.")
    @click.option("--outcome", type=click.Choice(outcomes, case_sensitive=False))
    @click.option("--unit", type=text, metavar="NAME", help="Only this unit's.")
    @click.option("--library", type=text, metavar="NAME", help="Only this library's.")
    @click.option("--doubt", is_flag=True, help="Only those that are in doubt.")
    @functools.wraps(function)
    def wrapper(since: datetime | None, until: datetime | None, **rest: Any) -> None:
        filters = {
            key: rest.pop(key) for key in ("search", "lot", "outcome", "unit", "library", "doubt")
        }
        function(
            filters=filters | {"since": since and since.date(), "until": until and until.date()},
            **rest,
        )

    return wrapper


def specimen_options(function: Callback) -> Callback:
    named = click.option(
        "--specimen", type=text, help="The bottle or lot that the samples come from."
    )
    apart = click.option("--separate", is_flag=True, help="Each is from another bottle or lot.")
    return named(apart(function))


def one_specimen(name: str | None, separate: bool, count: int) -> str | None:
    """What is taught in one go is one specimen, unless the user says otherwise."""
    if name is not None and separate:
        raise click.UsageError("give --specimen or --separate, not both")
    if name is not None:
        return name
    return new_batch() if count > 1 and not separate else None


def ticket_options(function: Callback) -> Callback:
    """Passes `ticket`, which is None if nothing was said about the run."""

    @kind_option
    @click.option("--sample", type=text, help="The sample's name, or the standard's.")
    @click.option("--lot", type=text, help="The lot that it comes from.")
    @click.option("--expected", type=text, metavar="LABEL", help="What it is claimed to be.")
    @click.option("--operator", type=text, help="Who runs it.")
    @functools.wraps(function)
    def wrapper(**rest: Any) -> None:
        said = {key: rest.pop(key) for key in ("kind", "sample", "lot", "expected", "operator")}
        said = {key: value for key, value in said.items() if value}
        function(ticket=RunDetails(**said) if said else None, **rest)

    return wrapper


def change_options(function: Callback) -> Callback:
    """Passes `said`, a dictionary for any of the lab's actions."""

    @click.option(
        "--by", "who", type=text, envvar="SUDO_USER", metavar="NAME", help="Who changes it."
    )
    @click.option("--why", type=text, help="The reason, for the record.")
    @unit_option
    @yes_option
    @functools.wraps(function)
    def wrapper(**rest: Any) -> None:
        said = {key: rest.pop(key) for key in ("who", "why", "unit", "confirm")}
        function(said=said, **rest)

    return wrapper


def asking(action: Callable[..., T], *arguments: Any, **said: Any) -> T:
    """Put the lab's question to the person, if there is one at a terminal."""
    try:
        return action(*arguments, **said)
    except Question as question:
        if not (sys.stdin and sys.stdin.isatty()):
            raise EnoseError(f"{question}: if that is meant, add --yes") from None
        click.confirm(f"{question}. Go ahead?", abort=True, err=True)
        return action(*arguments, **said | {"confirm": True})
