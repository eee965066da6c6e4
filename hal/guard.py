"""A small process that switches the pumps off if their owner cannot.

A Pi's pins and a USB-6211's lines both keep their level when the owner is killed or stopped.
Closing a Windows console kills it before any Python handler runs.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from hal import HardwareError
from hal.outputs import Outputs

_LOOK_S = 0.25
_STOPPED_LOOKS = 4  # a tool that throttles a process also stops it, but only briefly
_GRACE_S = 4.0
_ATTEMPTS = 8
FREES_THE_RIG_S = _STOPPED_LOOKS * _LOOK_S + _GRACE_S + 1


@contextmanager
def guarded(outputs: Outputs) -> Iterator[None]:
    """Inside the block, a guard is watching. The caller switches off before it leaves."""
    command = [sys.executable, "-m", "hal.guard", str(os.getpid()), json.dumps(outputs)]
    with _start_apart(command) as guard:
        try:
            if not (guard.stdout and guard.stdout.readline()):
                raise HardwareError("the process that guards the pumps did not start")
            yield
        finally:
            guard.kill()


@contextmanager
def never_suspended() -> Iterator[None]:
    """Ctrl-Z asks this process to end. Suspended, it would hold the rig with the pumps on."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield  # no handler can be set, so it is left to the guard
        return
    before = signal.signal(signal.SIGTSTP, lambda *_: signal.raise_signal(signal.SIGTERM))
    try:
        yield
    finally:
        signal.signal(signal.SIGTSTP, before)


def _start_apart(command: list[str]) -> subprocess.Popen[bytes]:
    """Away from this terminal, so that whatever ends it does not end the guard."""
    options: dict[str, Any] = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "cwd": Path(__file__).parents[1],
    }
    if sys.platform == "win32":
        apart = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        with suppress(PermissionError):  # some terminals let no process leave their job
            flags = apart | subprocess.CREATE_BREAKAWAY_FROM_JOB
            return subprocess.Popen(command, creationflags=flags, **options)
        return subprocess.Popen(command, creationflags=apart, **options)
    return subprocess.Popen(command, start_new_session=True, **options)


def _outlive(owner: psutil.Process) -> None:
    """Return once the owner has ended. A stopped one is ended, because it holds the pins."""
    stopped = 0
    while stopped < _STOPPED_LOOKS:
        time.sleep(_LOOK_S)
        if _has_ended(owner):
            return
        stopped = stopped + 1 if owner.status() == psutil.STATUS_STOPPED else 0
    owner.terminate()
    owner.resume()  # so that it can switch off and store its run by itself
    deadline = time.monotonic() + _GRACE_S
    while time.monotonic() < deadline:
        time.sleep(_LOOK_S)
        if _has_ended(owner):
            return
    owner.kill()


def _has_ended(owner: psutil.Process) -> bool:
    return not owner.is_running() or owner.status() == psutil.STATUS_ZOMBIE


def _switch_off(outputs: Outputs) -> None:
    for _ in range(_ATTEMPTS - 1):
        with suppress(HardwareError):  # the system may not have freed the outputs yet
            return outputs.switch_off()
        time.sleep(_LOOK_S)
    return outputs.switch_off()


def _guard(pid: int, outputs: Outputs) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # as from `killall python`
    owner = psutil.Process(pid)
    print("watching", flush=True)
    with suppress(psutil.NoSuchProcess):
        _outlive(owner)
    try:
        _switch_off(outputs)
    except HardwareError as error:
        sys.exit(f"enose has ended, and its pumps may be on: {error}")


if __name__ == "__main__":
    _guard(int(sys.argv[1]), Outputs(*json.loads(sys.argv[2])))
