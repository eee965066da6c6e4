"""Start the right release, judge one that is on trial, and roll it back unaided.

The service reports by sd_notify datagrams, which are passed on to systemd. When this process
ends, systemd switches the pumps off and starts it again.
"""

import logging
import os
import signal
import socket
import subprocess
import time
from contextlib import suppress

from deploy import DeployError
from deploy.layout import Layout, State

log = logging.getLogger(__name__)
_POLL_S = 0.2
_SILENCE_S = 45.0  # under systemd's watchdog, so that the cause is recorded
_STOP_S = 15.0


class Child:
    """The service, and what it has said of itself."""

    def __init__(self, layout: Layout, sequence: int) -> None:
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(f"\0enose-{os.urandom(8).hex()}")
        self._socket.settimeout(_POLL_S)
        address = "@" + self._socket.getsockname()[1:].decode()
        environment = layout.environment(sequence) | {"NOTIFY_SOCKET": address}
        # It must not outlive us: a hung one would keep the pins from whoever switches them off.
        command = ["setpriv", "--pdeathsig", "KILL", *layout.command(sequence, "run")]
        self.process = subprocess.Popen(command, env=environment)
        self.started_at = time.monotonic()
        self.heard_at: float | None = None
        self.working: list[str] = []
        self._asked_to_leave = False

    def listen(self) -> bool:
        """Wait briefly for a heartbeat. Returns whether the service still runs."""
        with suppress(TimeoutError):
            message = self._socket.recv(4096)
            fields = dict(
                line.partition("=")[::2] for line in message.decode(errors="replace").split("\n")
            )
            self.heard_at, self.working = time.monotonic(), fields.get("X_WORKING", "").split()
            _tell_systemd(message)
        return self.process.poll() is None

    def silent_for(self) -> float:
        return time.monotonic() - (self.heard_at or self.started_at)

    def leave_when_idle(self) -> None:
        if self.heard_at and not self._asked_to_leave:  # until then the signal would kill it
            self._asked_to_leave = True
            self.process.send_signal(signal.SIGUSR1)

    def stop(self) -> None:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_STOP_S if self.heard_at and self.silent_for() < 5 else 1)
        self.process.kill()
        self.process.wait()
        self._socket.close()


def launch(layout: Layout) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    state = _choose(layout)
    log.info("starting release %d%s", state.trial or state.good, " on trial" * bool(state.trial))
    child = Child(layout, state.trial or state.good)
    try:
        if state.trial and (failure := _judge(layout, child, state)):
            _roll_back(layout, child, state.trial, *failure)
        else:
            _attend(layout, child, state.data)
        return child.process.returncode or 0
    except KeyboardInterrupt:
        return 0
    finally:
        child.stop()


def _choose(layout: Layout) -> State:
    """A try is spent, durably, before the trial starts. So no failure can loop for ever."""
    try:
        with layout.changing() as state:
            if state.trial and not state.tries_left:
                state.fail(state.trial, "was rolled back: it never finished its trial", final=False)
            state.tries_left -= bool(state.trial)
    except OSError as error:
        log.error("cannot record a trial, so none is started: %s", error)
        state = layout.state()
        state.trial = 0
    if not state.good:
        raise DeployError("no release is installed: run the installer")
    return state


def _judge(layout: Layout, child: Child, state: State) -> tuple[str, bool] | None:
    """Commit the trial, or return why not and whether that is final.

    Only what worked under the last release has to work under this one.
    """
    settings, healthy_since = layout.settings(), None
    while child.listen():
        now, missing = time.monotonic(), sorted(set(state.working) - set(child.working))
        if child.heard_at and child.silent_for() > min(_SILENCE_S, settings.patience_s):
            return "it hung", True
        if child.heard_at and not missing:
            healthy_since = healthy_since or child.heard_at
            if child.heard_at - healthy_since >= settings.settle_s:
                with layout.changing() as stored:
                    stored.previous, stored.good, stored.trial = stored.good, state.trial, 0
                    stored.failures, stored.outcome = {}, f"updated to release {state.trial}"
                log.info("%s", stored.outcome)
                return None
        elif now - child.started_at > settings.patience_s:
            if not child.heard_at:
                return "it hung", True
            return f"it could not reach its {' or '.join(missing)}", missing != ["broker"]
        else:
            healthy_since = None
    return f"it crashed with status {child.process.returncode}", True


def _roll_back(layout: Layout, child: Child, sequence: int, reason: str, final: bool) -> None:
    log.error("rolling back release %d: %s", sequence, reason)
    with layout.changing() as state:
        state.fail(sequence, f"was rolled back: {reason}", final=final)
    child.leave_when_idle()
    while child.listen() and child.heard_at and child.silent_for() < 5:
        pass


def _attend(layout: Layout, child: Child, data: int) -> None:
    """Run the good release until it ends, or until something new waits for it to be idle."""
    while child.listen():
        state = layout.state()
        try:
            if child.heard_at and state.working != child.working:
                with layout.changing() as stored:
                    stored.working = child.working
        except OSError:
            continue  # with a full disk, no trial could start either
        if state.trial or state.data != data:
            child.leave_when_idle()


def _tell_systemd(message: bytes) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as out, suppress(OSError):
            out.sendto(message, "\0" + address[1:] if address[0] == "@" else address)
