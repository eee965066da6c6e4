"""Commands for central storage."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from edge.cli.options import FILE, NEW_FILE, broker_option, port_option, with_home
from edge.cli.output import tell
from edge.cli.serving import on_termination, open_page
from edge.lab.home import Home

if TYPE_CHECKING:
    from edge.hub.collector import Collector
    from edge.lab.lab import Lab


@contextmanager
def hub_of(home: Home) -> Iterator[tuple["Lab", "Collector"]]:
    """A collector that is ready to run, with its page and, if need be, its broker."""
    from edge.hub.collector import Collector
    from edge.lab.lab import Lab
    from edge.link.session import Broker

    with ExitStack() as stack:
        if not home.config.mqtt.broker:
            from edge.hub.embedded import embedded_broker

            url = stack.enter_context(embedded_broker(home.config.hub.mqtt_port))
            home.override("mqtt", broker=url)
            tell(f"The broker is at {url}")
        lab = Lab(home, hub=True)
        yield lab, Collector(Broker(home.mqtt), lab.store, open_page(lab))


@contextmanager
def running_hub(home: Home) -> Iterator["Lab"]:
    with hub_of(home) as (lab, collector):
        thread = threading.Thread(target=collector.run, name="collector")
        thread.start()
        try:
            collector.listening.wait(10)
            yield lab
        finally:
            collector.stopping.set()
            thread.join()


@click.command()
@with_home
@broker_option
@port_option
def hub(home: Home, broker: str | None, port: int | None) -> None:
    """Collect results from units and serve the page, until signalled."""
    home.override("mqtt", broker=broker)
    home.override("page", port=port)
    with hub_of(home) as (_, collector):
        on_termination(collector.stopping.set)
        collector.run()


@click.command()
@click.argument("file", type=NEW_FILE)
@with_home
@click.option("--hub", is_flag=True, help="The hub's, where a unit shares its folder.")
def backup(home: Home, file: Path, hub: bool) -> None:
    """Copy everything that is stored into one new file."""
    from edge.store.backup import back_up, back_up_damaged
    from edge.store.wreck import examine

    has_unit = (own := home.path / "enose.db").exists()
    damaged = own if has_unit and not hub and examine(own) else None
    hub = hub or (not damaged and home.is_hub)
    if hub and (central := home.path / "hub.db").exists() and not home.config.hub.database:
        damaged = central if examine(central) else None
    if damaged:
        tell(back_up_damaged(damaged, file))
    else:
        back_up(home.hub_store if hub else home.store, file)
    tell(f"wrote {file}")


@click.command()
@click.argument("file", type=FILE)
@with_home
def restore(home: Home, file: Path) -> None:
    """Add a backup to this hub. Units then send again whatever they still hold."""
    from edge.store.backup import restore

    restore(home.hub_store, file)
    tell(f"restored {file} into {home.hub_store.db.name}")


COMMANDS = (hub, backup, restore)
