"""The bench's card: what is being measured, what to do now, and then the answer."""

import time
from dataclasses import dataclass

from edge.lab.fleet import Condition
from edge.link.live import Stream
from edge.records import Live, Phase, Provisional, Result
from edge.reports import charts
from edge.web.site import site

_CUE_S = 5.0  # on the viewer's clock, so that no cue can fall between two refreshes
_STALLED_S = 6.0  # a running unit speaks twice a second
_MEASURING = (Phase.WASH, Phase.BASELINE, Phase.INJECT, Phase.REACTION, Phase.PURGE)


@dataclass
class Card:
    stage: str  # a phase, or "silent", or "queued" for a run that is about to begin
    is_running: bool = False
    live: Live | None = None
    provisional: Provisional | None = None
    chart: charts.Chart | None = None
    answer: Result | None = None
    answer_is_due: bool = False  # the unit has one that this hub does not hold yet


def card_of(condition: Condition) -> Card:
    status, running = condition.status, condition.status.running
    if condition.is_away:
        return Card(condition.state)
    if not (running or status.state in _MEASURING):
        return _idle(condition)
    name = status.names[-1] if status.names else condition.unit  # as in its topics
    stream = site.live_runs.get(name)
    if stream and running and stream.live.id != running.id:
        stream = None
    if _has_stalled(condition, stream):
        return Card("silent", is_running=True)
    card = Card(_stage(condition, site.live_runs.cued_at.get(name)), is_running=True)
    if stream:
        card.live, card.provisional = stream.live, stream.provisional
        card.chart = charts.live(stream.live)
    return card


def _stage(condition: Condition, cued_at: float | None) -> str:
    state, running = condition.status.state, condition.status.running
    if state is Phase.READY:
        return "queued"
    if running and not running.by_syringe:
        return Phase.REACTION if state is Phase.INJECT else state
    just_cued = cued_at is not None and time.monotonic() - cued_at < _CUE_S
    return Phase.INJECT if just_cued and state is Phase.REACTION else state


def _has_stalled(condition: Condition, stream: Stream | None) -> bool:
    """A broker takes half a minute to notice that a unit's network has gone."""
    if site.own_unit or not stream:
        return False
    quiet_s = min(time.monotonic() - stream.heard_at, time.time() - condition.heard_at)
    return quiet_s > _STALLED_S


def _idle(condition: Condition) -> Card:
    """An earlier answer must never be taken for that of the run which has just ended."""
    status, card = condition.status, Card(condition.status.state)
    latest = None
    if status.latest:
        latest = site.store.records.get(status.latest, site.lab.whose(condition.unit))
        card.answer_is_due = not latest
    elif status.time and not status.unit_id:  # release 0.1.0 does not say which is its latest
        card.answer_is_due = bool(status.backlog)
        if not (status.backlog or status.detail):
            latest = next(iter(site.lab.results(last=1, unit=condition.unit)), None)
    if latest and not (latest.source or latest.measured_by or status.state is Phase.FAULT):
        card.answer = latest
    return card
