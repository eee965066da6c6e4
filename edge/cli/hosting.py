"""Wire a service to its hardware, store and listeners."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from edge.cli.output import tell
from edge.lab.home import Home
from edge.records import Command, Reply, RunDetails

if TYPE_CHECKING:
    from edge.link.live import LiveRuns
    from edge.store import Store
    from edge.unit.service import Service
    from hal.sim.bench import Bench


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
    from edge.lab.rig import open_rig

    config, sim = home.config, hardware.sim
    # Each bus transfer gives up the interpreter lock, and by default waits 5 ms to get it back.
    sys.setswitchinterval(0.0002)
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
                    ticket = news.ticket or RunDetails()
                    usual = {"blank": "air", "standard": "standard"}.get(ticket.kind)
                    bench.odour = hardware.odour or news.label or ticket.expected or usual
                    named = ticket.kind == "sample" and ticket.sample
                    bench.drum = f"{ticket.lot} {ticket.sample}" if named else None

            service.listeners.append(hand_over)
        with ExitStack() as stack:
            if config.mqtt.broker:
                from edge.link.uplink import Uplink

                uplink = Uplink(home.unit, home.mqtt, home.store, service.submit)
                service.parts["broker"] = uplink.is_connected
                service.listeners.append(stack.enter_context(uplink).announce)
            yield service, bench


def on_termination(stop: Callable[[], None]) -> None:
    """By default these signals would end the process with its pumps running."""
    names = ("SIGINT", "SIGTERM") + (
        ("SIGBREAK",) if sys.platform == "win32" else ("SIGHUP", "SIGQUIT")
    )
    for name in names:
        signal.signal(getattr(signal, name), lambda *_: stop())


def open_page(home: Home, store: "Store", own_unit: str | None = None) -> "LiveRuns":
    """The page is a convenience, so a taken port stops neither a unit nor a hub."""
    from edge.link.live import LiveRuns

    live_runs = LiveRuns()
    if home.config.page.enabled:
        from edge.web import serve

        try:
            tell(f"The page is at {serve(store, home.config, live_runs, own_unit)}")
        except OSError as error:
            tell(f"There is no page: {error.strerror}; set --port")
    return live_runs
