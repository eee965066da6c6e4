"""A broker inside the hub, on loopback only, for one machine with nothing set up."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from amqtt.adapters import StreamReaderAdapter, StreamWriterAdapter
from amqtt.broker import Broker
from amqtt.contexts import Action
from amqtt.plugins.base import BaseTopicPlugin
from amqtt.session import Session

from edge.errors import EnoseError

_MOST_UNREAD_BYTES = 4_000_000  # for each client; about a hundred records
_FORGET_S = 600
_VERSION_3_1_1, _WRONG_VERSION = 4, bytes([0x20, 2, 0, 1])  # a protocol level, and a CONNACK


class _Writer(StreamWriterAdapter):  # type: ignore[misc]
    """amqtt would keep every message for a client that has stopped reading. This drops the client.

    No record is lost by that: its unit keeps it until the hub has acknowledged it.
    """

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        super().__init__(writer)
        self._transport = writer.transport

    async def drain(self) -> None:
        if self._transport.get_write_buffer_size() > _MOST_UNREAD_BYTES:
            self._transport.abort()

    async def close(self) -> None:
        if self._transport.get_write_buffer_size():
            self._transport.abort()  # or closing would wait for the client to read it
        await super().close()


class _Reader(StreamReaderAdapter):  # type: ignore[misc]
    """Gives back what was read ahead."""

    def __init__(self, reader: asyncio.StreamReader, ahead: bytes) -> None:
        super().__init__(reader)
        self._ahead = ahead

    async def read(self, n: int) -> bytes:
        data, self._ahead = self._ahead[:n], self._ahead[n:]
        return data + bytes(await super().read(n - len(data)))


class _Broker(Broker):  # type: ignore[misc]
    async def stream_connected(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, listener_name: str
    ) -> None:
        """Refuse MQTT 5 at once. amqtt would misread its greeting, and leave the client waiting."""
        with suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError, OSError):
            ahead = await reader.readuntil(b"MQ") + await reader.readexactly(3)
            if ahead[-1] == _VERSION_3_1_1:
                await self.external_connected(
                    _Reader(reader, ahead), _Writer(writer), listener_name
                )
            else:
                writer.write(_WRONG_VERSION)
        writer.close()


class Limits(BaseTopicPlugin):  # type: ignore[misc]
    async def topic_filtering(self, *, session: Session, topic: str, action: Action) -> bool:
        if action is Action.RECEIVE:  # amqtt would queue without limit for an absent client
            return bool(session.transitions.state == "connected")
        return not topic.startswith("$share/")  # amqtt would grant it, and then send nothing


@contextmanager
def embedded_broker(port: int) -> Iterator[str]:
    """Yields its URL. Port 0 takes any free one."""
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            port = probe.getsockname()[1]
    except OSError as error:
        raise EnoseError(
            f"port {port} is taken: to use the broker there, add --broker mqtt://127.0.0.1:{port}; "
            "or set hub.mqtt_port"
        ) from error
    for chatty in ("amqtt", "transitions", "asyncio"):  # they log each client's leaving as an error
        logging.getLogger(chatty).setLevel(logging.CRITICAL)

    async def start() -> Broker:
        listeners = {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}}
        plugins = {
            "amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True},
            f"{__name__}.Limits": {},
        }
        broker = _Broker(
            {"listeners": listeners, "plugins": plugins, "session_expiry_interval": _FORGET_S}
        )
        await broker.start()
        return broker

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()
    broker = asyncio.run_coroutine_threadsafe(start(), loop).result(timeout=30)
    try:
        yield f"mqtt://127.0.0.1:{port}"
    finally:
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(timeout=3)
        loop.call_soon_threadsafe(loop.stop)
