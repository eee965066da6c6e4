"""What a unit's own small display says."""

import math

from edge.records import Live, News, Phase, Provisional, Result, Status, Verdict
from hal import Display

_PHASES = {
    Phase.WARMING: "Warming up",
    Phase.WASH: "Washing",
    Phase.BASELINE: "Get the sample ready",
    Phase.INJECT: "INJECT NOW",
    Phase.REACTION: "Measuring",
    Phase.PURGE: "Purging",
    Phase.FAULT: "FAULT",
    Phase.OFFLINE: "Stopped",
}


class Screen:
    def __init__(self, display: Display) -> None:
        self._display = display
        self._answer: list[str] = []  # stays until the next measurement
        self._doing: list[str] = []

    def tell(self, news: News) -> None:
        if isinstance(news, Result) and not news.revision:
            named = news.label if news.verdict is Verdict.IDENTIFIED else news.verdict
            self._answer = [*filter(None, [(news.outcome or "").upper()]), str(named)]
        elif isinstance(news, Provisional):
            named = news.label if news.verdict is Verdict.IDENTIFIED else "unsure"
            self._doing = ["Provisional:", str(named)]
            self._display.show(self._doing)
        elif isinstance(news, Live) and self._doing and news.phase is not Phase.INJECT:
            self._display.show([*self._doing, _time_left(news)])
        elif isinstance(news, Status) and news.state is Phase.READY:
            self._doing = []
            upcoming = news.next and f"Next: {news.next.sample or news.next.lot or news.next.kind}"
            self._display.show([*(self._answer or ["Ready"]), upcoming or ""])
        elif isinstance(news, Status):
            self._answer, self._doing = [], [_PHASES[news.state]]
            self._display.show([*self._doing, news.detail])


def _time_left(live: Live) -> str:
    if live.phase is Phase.BASELINE:
        return f"Inject in {live.remaining_s:.0f} s"
    if live.inject_in_s is not None:
        return f"Inject in ~{_roughly(live.inject_in_s)}"
    if live.answer_in_s is not None:
        return f"Answer in ~{_roughly(live.answer_in_s)}"
    return f"At most {_roughly(live.remaining_s)}" if live.phase is Phase.WASH else ""


def _roughly(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds > 90 else f"{5 * math.ceil(seconds / 5 + 0.01)} s"
