"""A PC's stand-in for the button and the buzzer."""

import io
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from hal import Press, Signal


class KeyboardPanel:
    """Enter starts, `a` then Enter aborts, and the terminal's bell cues the injection."""

    def __init__(self, descriptor: int = 0) -> None:
        self._descriptor = descriptor

    def show(self, signal: Signal) -> None:
        if signal is Signal.INJECT and sys.stderr.isatty():
            print("\a", end="", file=sys.stderr, flush=True)

    def listen(self, on_press: Callable[[Press], None]) -> None:
        def read() -> None:
            # Unbuffered, because a thread blocked in a buffered read crashes Python's shutdown.
            with suppress(OSError), io.FileIO(self._descriptor, closefd=False) as keys:
                for line in keys:
                    press = {b"": Press.SHORT, b"a": Press.LONG}.get(line.strip().lower())
                    if press:
                        on_press(press)

        threading.Thread(target=read, name="keyboard", daemon=True).start()
