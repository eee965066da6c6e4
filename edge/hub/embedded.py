"""A broker inside the hub, on loopback only, for one machine with nothing set up."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from amqtt.broker import Broker

from edge.errors import EnoseError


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
        plugins = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
        broker = Broker({"listeners": listeners, "plugins": plugins})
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
