"""Wire a service to its hardware, store and listeners."""

import logging
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from edge.cli.home import Home
from edge.records import Command, Reply

if TYPE_CHECKING:
    from edge.unit.service import Service
    from hal.sim.bench import Bench

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hardware:
    """The options that choose it."""

    sim: bool = False
    speed: float = 1.0
    seed: int | None = None
    odour: str | None = None


@contextmanager
def hosted(home: Home, hardware: Hardware) -> Iterator[tuple["Service", "Bench | None"]]:
    """A service that is ready to run. The caller holds the hardware lock."""
    from edge.cli.rig import open_rig

    config, sim = home.config, hardware.sim
    with open_rig(config, sim=sim, speed=hardware.speed, seed=hardware.seed) as wired:
        home.open_or_set_aside()
        for unit, order in home.store.commands.waiting():
            stale = Reply(id=order.id, ok=False, message="the service was not running")
            home.store.commands.answer(unit, order, stale)
        home.store.db.put("unit", home.configured_unit)

        from edge.unit.service import Service  # compiles the kernels, so only once pumps are off

        service = Service(home.unit, config, config.setup(simulated=sim), wired.rig, home.store)
        if bench := wired.bench:

            def hand_over(news: object) -> None:
                if isinstance(news, Command):
                    bench.odour = hardware.odour or news.label

            service.listeners.append(hand_over)
        yield service, bench


def on_termination(stop: Callable[[], None]) -> None:
    """By default these signals would end the process with its pumps running."""
    names = ("SIGINT", "SIGTERM") + (
        ("SIGBREAK",) if sys.platform == "win32" else ("SIGHUP", "SIGQUIT")
    )
    for name in names:
        signal.signal(getattr(signal, name), lambda *_: stop())
