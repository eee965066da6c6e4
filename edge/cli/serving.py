"""What the commands that stay up share."""

import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from edge.cli.output import tell

if TYPE_CHECKING:
    from edge.lab.lab import Lab
    from edge.link.live import LiveRuns


def on_termination(stop: Callable[[], None]) -> None:
    """By default these signals would end the process with its pumps running."""
    names = ("SIGBREAK",) if sys.platform == "win32" else ("SIGHUP", "SIGQUIT")
    for name in ("SIGINT", "SIGTERM", *names):
        signal.signal(getattr(signal, name), lambda *_: stop())


def open_page(lab: "Lab") -> "LiveRuns":
    """The page is a convenience, so a taken port stops neither a unit nor a hub."""
    from edge.link.live import LiveRuns

    live_runs = LiveRuns()
    if lab.home.config.page.enabled:
        from edge.web import serve

        try:
            tell(f"The page is at {serve(lab, live_runs)}")
        except OSError as error:
            tell(f"There is no page: {error.strerror}; set --port")
    return live_runs
