"""Reach a service that runs in this process."""

import queue
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from edge.errors import EnoseError
from edge.lab.mailbox import OnPhase
from edge.records import Command, News, Reply, Result, Status
from edge.store import Store
from edge.unit.service import Service

_LOOK_S = 0.2  # for a service that has stopped; on Windows, also for Ctrl-C


class Direct:
    def __init__(self, service: Service, store: Store) -> None:
        self._service, self._store = service, store

    def send(self, order: Command) -> Reply:
        with self._listening() as news:
            self._service.submit(order)
            return next(item for item in news if isinstance(item, Reply) and item.id == order.id)

    def follow(self, id: str, on_phase: OnPhase) -> Result:
        with self._listening() as news:
            if stored := self._store.records.get(id):
                return stored
            on_phase(shown := self._service.phase)
            while not (isinstance(item := next(news), Result) and item.id == id):
                if isinstance(item, Status) and item.state != shown:
                    on_phase(shown := item.state)
            return item

    @contextmanager
    def _listening(self) -> Iterator[Iterator[News]]:
        inbox: queue.SimpleQueue[News] = queue.SimpleQueue()

        def news() -> Iterator[News]:
            while not (self._service.stopped.is_set() and inbox.empty()):
                with suppress(queue.Empty):
                    yield inbox.get(timeout=_LOOK_S)
            raise EnoseError("the service stopped")

        self._service.listeners.append(listener := inbox.put)
        try:
            yield news()
        finally:
            self._service.listeners.remove(listener)
