"""Over how much of their length can traces be compared?"""

from collections.abc import Sequence

from edge.records import Setup
from edge.traces.onset import allowance_s


def window_s(setups: Sequence[Setup]) -> float:
    """The seconds after the onset in which all of these did the same thing."""
    first = setups[0]
    reactions = {setup.reaction_s for setup in setups if setup.reaction_s is not None}
    alike = all(abs(setup.duration_s / first.duration_s - 1) < 0.02 for setup in setups)
    if not reactions or (alike and len(reactions) == 1):
        return _span_s(first)
    return min(*reactions, *map(_span_s, setups))


def _span_s(setup: Setup) -> float:
    """What a recording holds after its onset, even with a late hand."""
    return round(setup.duration_s - setup.baseline_s - allowance_s(setup), 1)
