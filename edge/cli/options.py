"""Options that several commands share."""

import functools
import getpass
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from edge.errors import EnoseError
from edge.lab.home import Home
from edge.records import Kind, RunDetails, clean_label, new_id

if TYPE_CHECKING:
    from edge.files.recordings import ImportOptions

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, path_type=Path)
hub_option = click.option("--hub", is_flag=True, help="The hub's, where a unit shares its folder.")
broker_option = click.option(
    "--broker", metavar="URL", help="mqtt://HOST:PORT, or mqtts:// for TLS."
)
port_option = click.option("--port", type=click.IntRange(0, 65535), help="Serve the page here.")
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


def with_home(function: Callback) -> Callback:
    @functools.wraps(function)
    def wrapper(**options: Any) -> None:
        with Home() as home:
            function(home=home, **options)

    return wrapper


def method_options(function: Callback) -> Callback:
    """Goes beneath `with_home`, and overrides the configured method."""

    @click.option("--method", type=click.Choice(["learned", "paper"]), help="paper: as published.")
    @click.option(
        "--per-class", is_flag=True, default=None, help="Hold the error rate in each class."
    )
    @click.option("--k", type=click.IntRange(1, 100), help="Neighbours in the nonconformity score.")
    @click.option("--significance", type=Between(0, 1), metavar="E", help="Error rate to allow.")
    @functools.wraps(function)
    def wrapper(home: Home, method: str, k: int, significance: float, **rest: Any) -> None:
        home.override(
            "method", name=method, k=k, significance=significance, per_class=rest.pop("per_class")
        )
        function(home=home, **rest)

    return wrapper


def trace_options(function: Callback) -> Callback:
    """Goes beneath `with_home`, and passes `reading`."""

    @click.option("--rate", type=Between(0, 1e5), metavar="HZ", help="Rows a second.")
    @click.option("--baseline", type=Between(0.05, 86_400), metavar="SECONDS",
                  help="Clean air before the injection.")  # fmt: skip
    @click.option("--channels", metavar="3-8", help="The sensors' columns, from 1.")
    @click.option("--signal", type=click.Choice(["volts", "ohms", "raw"], case_sensitive=False))
    @click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark.")
    @click.option("--transpose", is_flag=True, help="Each row is a sensor.")
    @click.option("--unchecked", is_flag=True, help="Skip the checks on baseline and injection.")
    @functools.wraps(function)
    def wrapper(home: Home, rate: float | None, baseline: float | None, **rest: Any) -> None:
        given = {
            key: rest.pop(key)
            for key in ("channels", "signal", "decimal", "transpose", "unchecked")
        }
        function(
            home=home, reading=_reading(home, rate_hz=rate, baseline_s=baseline, **given), **rest
        )

    return wrapper


def _reading(home: Home, **given: Any) -> "ImportOptions":
    """What is not given is taken to be as in the library's files, or else as on the rig."""
    from edge.files.recordings import ImportOptions

    setups = home.store.library.setups() if (home.path / "enose.db").exists() else []
    usual = next((setup for setup in setups if setup.origin == "file"), home.config.setup())
    return ImportOptions(usual, **given)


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
    return f"batch-{new_id()[:8]}" if count > 1 and not separate else None


def ticket_options(function: Callback) -> Callback:
    """Passes `ticket`, which is None if nothing was said about the run."""

    @click.option("--kind", type=click.Choice(get_args(Kind), case_sensitive=False))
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


def curator_options(function: Callback) -> Callback:
    """Goes beneath `with_home`, and passes `curator`."""

    @click.option("--by", type=text, envvar="SUDO_USER", metavar="NAME", help="Who changes it.")
    @click.option("--why", type=text, help="The reason, for the record.")
    @functools.wraps(function)
    def wrapper(home: Home, by: str | None, why: str | None, **rest: Any) -> None:
        from edge.library import Analyst
        from edge.library.corrections import Curator

        analyst = Analyst(home.store, home.config)
        curator = Curator(home.store, home.config, analyst, by or getpass.getuser(), why or "")
        function(home=home, curator=curator, **rest)

    return wrapper
