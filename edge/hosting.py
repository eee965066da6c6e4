"""Wire a lab to a service, and that to its hardware and its broker."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from edge.errors import EnoseError
from edge.records import Command, Reply

if TYPE_CHECKING:
    from edge.lab.home import Home
    from edge.lab.lab import Lab
    from edge.unit.service import Service
    from hal.sim.bench import Bench


# Each bus transfer gives up the interpreter lock, and by default waits 5 ms to get it back.
SWITCH_INTERVAL_S = 0.0002
_CHECKED_BYTES = 50_000_000


@dataclass(frozen=True)
class Hardware:
    """The options that choose it."""

    sim: bool = False
    speed: float = 1.0
    seed: int | None = None
    odour: str | None = None
    replay: bool = False


@contextmanager
def hosted(home: "Home", hardware: Hardware) -> Iterator[tuple["Lab", "Service", "Bench | None"]]:
    """A service that is ready to run. The caller holds the hardware lock."""
    from edge.lab.rig import open_rig

    config, sim = home.config, hardware.sim
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    with (
        open_rig(config, sim=sim, speed=hardware.speed, seed=hardware.seed) as wired,
        ExitStack() as stack,
    ):
        # These are slow to import, so they wait until the pumps are off.
        from edge.unit.direct import Direct
        from edge.unit.service import Service

        lab = _open_lab(home, wired.bench, hardware.seed)
        service = Service(lab, wired.rig, simulated=sim)
        lab.service = Direct(service, lab.store)
        if bench := wired.bench:
            service.listeners.append(lambda news: _hand_over(news, service, bench, hardware.odour))
        if config.mqtt.broker:
            from edge.link.uplink import Uplink

            uplink = Uplink(home.unit, home.mqtt, home.store, service.submit)
            service.parts["broker"] = uplink.is_connected
            service.listeners.append(stack.enter_context(uplink).announce)
        yield lab, service, bench


@contextmanager
def working_lab(home: "Home", hardware: Hardware) -> Iterator["Lab"]:
    """With the running service or, if there is none, with one for as long as the block lasts."""
    from edge.lab.lab import Lab

    if (lock := home.claim_hardware()) is None:
        yield Lab(home, hub=False)
        return
    with lock, hosted(home, hardware) as (lab, service, _):
        thread = threading.Thread(target=service.run, name="service")
        thread.start()
        try:
            # Preparing a large library can take longer than a command stays valid.
            while not service.started.wait(0.02):
                if service.stopped.is_set():
                    raise EnoseError("the service could not start: see `enose doctor`")
            yield lab
            if not service.job:  # a run that ended early must still be purged
                service.stop_when_idle()
                while thread.is_alive():
                    thread.join(0.2)  # so that Ctrl-C is heard on Windows
        finally:
            service.stop()
            thread.join()


def _open_lab(home: "Home", bench: "Bench | None", seed: int | None) -> "Lab":
    """A headless unit must start even if its card has damaged the store.

    A large one would take minutes to check, so it is mended when the damage is met.
    """
    from edge.lab.lab import Lab
    from edge.store.database import DAMAGE

    def start() -> Lab:
        for unit, order in home.store.commands.waiting():
            stale = Reply(id=order.id, ok=False, message="the service was not running")
            home.store.commands.answer(unit, order, stale)
        home.take_configured_name()
        home.store.running.left_over()
        if bench:
            _fit_sensors(bench, home, seed)
        return Lab(home, hub=False)

    file = home.path / "enose.db"
    if file.exists() and file.stat().st_size < _CHECKED_BYTES:
        home.mend()
    try:
        return start()
    except DAMAGE:
        home.mend()
        return start()


def _fit_sensors(bench: "Bench", home: "Home", seed: int | None) -> None:
    """Each simulated unit has its own, for good. One from release 0.1.0 keeps the design's."""
    db = home.store.db
    if (serial := db.get("simulated sensors")) is None:
        is_old = any(not result.unit_id for _, result in home.store.records.page(1))
        serial = "" if is_old else home.config.unit or str(db.identity if seed is None else seed)
        db.put("simulated sensors", serial)
    if serial:
        bench.chamber.fit_sensors(serial)


def _hand_over(news: object, service: "Service", bench: "Bench", odour: str | None) -> None:
    """The simulated operator injects what the run says that it is, unless told otherwise."""
    if isinstance(news, Command) and (job := service.job):
        details = job.details
        usual = {"blank": "air", "standard": "standard"}.get(details.kind)
        bench.odour = odour or details.expected or news.label or usual
        if bench.odour and details.amount is not None:
            from hal.sim.odours import at_amount

            bench.odour = at_amount(bench.odour, details.amount)
        is_drum = details.kind == "sample" and details.sample
        bench.drum = f"{details.lot} {details.sample}" if is_drum else None
        bench.by_syringe = job.setup.injection == "syringe"
