"""Reach a service that runs in another process, through the store."""

import time
from collections.abc import Callable
from typing import Protocol

from edge.errors import EnoseError
from edge.lab.home import Home
from edge.records import Command, Phase, Reply, Result

_POLL_S, _PATIENCE_S = 0.02, 35.0
OnPhase = Callable[[Phase], None]


class ServiceLink(Protocol):
    def send(self, order: Command) -> Reply: ...

    def follow(self, id: str, on_phase: OnPhase) -> Result:
        """Wait for the measurement with this id."""


class Mailbox:
    def __init__(self, home: Home) -> None:
        self._home = home

    def send(self, order: Command) -> Reply:
        if not self._home.service_is_running():
            raise EnoseError("the service is not running")
        commands, deadline = self._home.store.commands, time.monotonic() + _PATIENCE_S
        commands.issue(self._home.unit, order)
        while (reply := commands.reply(order.id)) is None:
            if time.monotonic() > deadline:
                raise EnoseError("the service did not answer: see `enose doctor`")
            time.sleep(_POLL_S)
        return reply

    def follow(self, id: str, on_phase: OnPhase) -> Result:
        store, unit, shown = self._home.store, self._home.unit, None
        while (result := store.records.get(id)) is None:
            if not self._home.service_is_running() and not store.records.get(id):
                raise EnoseError("the service stopped; its next start records this run")
            status = store.fleet.statuses(unit).get(unit)
            if status and status.state != shown:
                on_phase(shown := status.state)
            time.sleep(_POLL_S * 2)
        return result
