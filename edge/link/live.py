"""The running measurements, kept in memory for the page."""

from msgspec.structs import replace

from edge.records import Live, News, Provisional

_POINTS = 400


class LiveRuns:
    def __init__(self) -> None:
        self._runs: dict[str, Live] = {}

        self._looks: dict[str, Provisional] = {}

    def provisional(self, unit: str) -> Provisional | None:
        look, run = self._looks.get(unit), self._runs.get(unit)
        return look if look and run and look.id == run.id else None

    def get(self, unit: str) -> Live | None:
        return self._runs.get(unit)

    def post(self, unit: str, news: News) -> None:
        if isinstance(news, Live):
            old = self._runs.get(unit)
            if old and old.id == news.id:
                news = replace(news, time_s=old.time_s + news.time_s, volts=old.volts + news.volts)
            self._runs[unit] = _thinned(news) if len(news.time_s) > _POINTS else news
        elif isinstance(news, Provisional):
            self._looks[unit] = news
        elif getattr(news, "state", None) in ("ready", "offline", "fault"):
            self._runs.pop(unit, None)


def _thinned(live: Live) -> Live:
    """Half the points, evenly spread over the time so far."""
    span_s = max(live.time_s) or 1.0
    rows = {int(t / span_s * _POINTS / 2): row for row, t in enumerate(live.time_s)}.values()
    return replace(live, time_s=[live.time_s[r] for r in rows], volts=[live.volts[r] for r in rows])
