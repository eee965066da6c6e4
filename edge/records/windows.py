"""Over how much of their length can recordings be compared?"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

_TOO_SHORT = 0.6  # of the lower quartile
_NEARLY, _STEP, _LEAST_SHARE, _LEAST_S = 0.98, 0.85, 0.2, 5.0


class Timed(Protocol):
    @property
    def reaction_s(self) -> float | None: ...

    @property
    def span_s(self) -> float: ...

    @property
    def stopped(self) -> bool: ...


class Extent(NamedTuple):
    reaction_s: float | None
    span_s: float
    stopped: bool = False


def least_span_s(recordings: Sequence[Timed]) -> float:
    """Shorter ones are passed over, so that they do not cut all the others short."""
    spans = sorted(recording.span_s for recording in _in_full(recordings))
    return _TOO_SHORT * spans[max(1, len(spans) // 4)] if len(spans) > 1 else 0.0


def window_s(recordings: Sequence[Timed], new: Timed | None = None) -> float:
    """The seconds after the onset in which a library, and a new sample, did the same thing."""
    least_s = least_span_s(recordings)
    kept = [recording for recording in _in_full(recordings) if recording.span_s >= least_s]
    if new and (new.reaction_s or not kept):  # a file's length is for `shortened_s`
        kept.append(new)
    span_s = min((recording.span_s for recording in kept), default=0.0)
    reactions = {recording.reaction_s for recording in kept if recording.reaction_s}
    return min(span_s, *reactions) if len(reactions) > 1 else span_s


def covers(span_s: float, window: float) -> bool:
    return span_s >= _NEARLY * window


def shortened_s(window: float, span_s: float) -> float | None:
    """The window for a sample that ends early, or None if too little is left.

    It shrinks in steps, as each new window means new features for the whole library.
    """
    if covers(span_s, window):
        return window
    if span_s < max(_LEAST_SHARE * window, _LEAST_S):
        return None
    return round(window * _STEP ** math.ceil(math.log(span_s / window, _STEP)), 1)


def _in_full(recordings: Sequence[Timed]) -> Sequence[Timed]:
    """Runs that ended early serve only the looks that they cover, however many they are."""
    return [recording for recording in recordings if not recording.stopped] or recordings
