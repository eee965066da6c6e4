"""What a process has just heard, kept in memory for its page."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from edge.records import Live, News, Phase, Provisional, Status

_POINTS = 400


@dataclass
class BrokerState:
    """Of a hub's own connection."""

    connected: bool = False
    lost_at: float = 0.0  # Unix time, if it ever was
    refused_topics: Sequence[str] = ()
    started_at: float = field(default_factory=time.time)

    @property
    def deaf_at(self) -> float:
        """What was heard before this may no longer be true."""
        return self.lost_at or (0.0 if self.connected else self.started_at)

    def connect(self, refused_topics: Sequence[str]) -> None:
        self.connected, self.refused_topics = True, refused_topics

    def lose(self) -> None:
        self.connected, self.lost_at = False, time.time()


@dataclass
class Stream:
    """One running measurement. Its times are on the monotonic clock."""

    live: Live
    heard_at: float = field(default_factory=time.monotonic)
    provisional: Provisional | None = None


class LiveRuns:
    def __init__(self) -> None:
        self.broker = BrokerState()
        self.statuses: dict[str, Status] = {}
        self.cued_at: dict[str, float] = {}  # when each unit last asked for its sample
        self._streams: dict[str, Stream] = {}

    def get(self, unit: str) -> Stream | None:
        return self._streams.get(unit)

    def post(self, unit: str, news: News) -> None:
        stream = self._streams.get(unit)
        if isinstance(news, Status):
            self._take_status(unit, news)
        elif isinstance(news, Live) and stream and stream.live.id == news.id:
            stream.live, stream.heard_at = _joined(stream.live, news), time.monotonic()
        elif isinstance(news, Live):
            self._streams[unit] = Stream(news)
        elif isinstance(news, Provisional) and stream and stream.live.id == news.id:
            stream.provisional = news

    def _take_status(self, unit: str, status: Status) -> None:
        if status.state is Phase.INJECT:
            self.cued_at.setdefault(unit, time.monotonic())
        elif status.state not in (Phase.REACTION, Phase.PURGE):
            self.cued_at.pop(unit, None)
        if status.state in (Phase.READY, Phase.OFFLINE, Phase.FAULT):
            self._streams.pop(unit, None)
        self.statuses[unit] = status


def _joined(old: Live, new: Live) -> Live:
    """When it grows long, half the points are kept, evenly spread over the time so far."""
    time_s, volts = old.time_s + new.time_s, old.volts + new.volts
    if len(time_s) <= _POINTS:
        return replace(new, time_s=time_s, volts=volts)
    span_s = max(time_s) or 1.0
    rows = {int(t / span_s * _POINTS / 2): row for row, t in enumerate(time_s)}.values()
    return replace(new, time_s=[time_s[r] for r in rows], volts=[volts[r] for r in rows])
