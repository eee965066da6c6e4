"""Someone who stands at a simulated or replayed rig and does what its panel says."""

from collections.abc import Callable

from hal import Panel, Press, Signal


class WatchedPanel:
    """A panel whose signals are also seen by `watch`."""

    def __init__(self, panel: Panel, watch: Callable[[Signal], None]) -> None:
        self._panel, self._watch = panel, watch

    def show(self, signal: Signal) -> None:
        self._panel.show(signal)
        self._watch(signal)

    def listen(self, on_press: Callable[[Press], None]) -> None:
        self._panel.listen(on_press)
