"""What the service tells, and hears from, whatever started and updates it."""

import json
import os
import socket
import time
from collections.abc import Iterable
from contextlib import suppress

from edge.store import Store

_STILL_WARM_S = 120.0


def beat(state: str, working: Iterable[str]) -> None:
    """Feed the watchdog, by sd_notify(3). The launcher judges a new release by `working`."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        message = f"READY=1\nWATCHDOG=1\nSTATUS={state}\nX_WORKING={' '.join(sorted(working))}"
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as out, suppress(OSError):
            out.setblocking(False)
            out.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)


def note_warm(store: Store) -> None:
    store.db.put("warm", json.dumps([time.monotonic(), time.time()]))


def still_warm(store: Store) -> bool:
    """Was the unit warm a moment ago, in this same boot? Then a restart needs no warm-up."""
    uptime, wall = json.loads(store.db.get("warm") or "[-1e9, 0]")
    ago = time.monotonic() - uptime
    return bool(0 <= ago < _STILL_WARM_S and abs(time.time() - wall - ago) < 5)
