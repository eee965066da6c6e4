"""What a unit's own small display says."""

from edge.records import News, Phase, Provisional, Result, Status, Verdict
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

    def tell(self, news: News) -> None:
        if isinstance(news, Result) and not news.revision:
            named = news.label if news.verdict is Verdict.IDENTIFIED else news.verdict
            self._answer = [*filter(None, [(news.outcome or "").upper()]), str(named)]
        elif isinstance(news, Provisional):
            self._display.show(
                ["Provisional:", str(news.label if news.verdict == "identified" else "unsure")]
            )
        elif isinstance(news, Status) and news.state is Phase.READY:
            upcoming = news.next and f"Next: {news.next.sample or news.next.lot or news.next.kind}"
            self._display.show([*(self._answer or ["Ready"]), upcoming or ""])
        elif isinstance(news, Status):
            self._answer = []
            self._display.show([_PHASES[news.state], news.detail])
