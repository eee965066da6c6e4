"""Give the service a command through the store, and follow it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from edge.cli.hosting import Hardware, hosted
from edge.cli.output import tell
from edge.errors import EnoseError
from edge.lab.home import Home
from edge.records import Command, Phase, Result

_POLL_S = 0.02
_PROMPTS = {
    Phase.WARMING: "Warming up",
    Phase.WASH: "Washing the chamber",
    Phase.BASELINE: "Recording the baseline: have the sample ready",
    Phase.INJECT: "Inject now",
    Phase.REACTION: "Recording the reaction",
    Phase.PURGE: "Purging",
}


@contextmanager
def service_of(home: Home, hardware: Hardware) -> Iterator[None]:
    """Use the running service or, if there is none, run one for as long as the block lasts."""
    lock = home.claim_hardware()
    if lock is None:
        yield
        return
    with hosted(home, hardware) as (service, _):

        def serve() -> None:
            with lock:
                service.run()

        thread, listening = threading.Thread(target=serve, name="service"), threading.Event()
        service.listeners.append(lambda _news: listening.set())
        thread.start()
        try:
            # Preparing a large library can take longer than a command stays valid.
            while thread.is_alive() and not listening.wait(_POLL_S):
                pass
            yield
        finally:
            service.stop()
            thread.join()


def send(home: Home, order: Command) -> str:
    """Returns the id of the result concerned."""
    unit, deadline = home.unit, time.monotonic() + 35
    home.store.commands.issue(unit, order)
    while (reply := home.store.commands.reply(unit, order.id)) is None:
        if time.monotonic() > deadline:
            raise EnoseError("the service did not answer: see `enose doctor`")
        time.sleep(_POLL_S)
    if not reply.ok:
        raise EnoseError(reply.message)
    return str(reply.result)


def follow(home: Home, id: str, *, prompt: bool = True) -> Result:
    unit, shown = home.unit, None
    while (result := home.store.records.get(id)) is None:
        if not home.service_is_running() and not home.store.records.get(id):
            raise EnoseError("the service stopped; its next start records this run as interrupted")
        status = home.store.fleet.statuses(unit).get(unit)
        if prompt and status and status.state != shown and status.state in _PROMPTS:
            tell(_PROMPTS[shown := status.state])
        time.sleep(_POLL_S * 2)
    return result
