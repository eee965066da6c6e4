"""Is a trace fit to be taught?"""

from edge.records import Setup
from edge.traces import Trace, checks


def problem(trace: Trace, setup: Setup, min_response: float, amount: float | None) -> str | None:
    """As for any sample, except that an amount of zero need give no response."""
    found = checks.problem(trace, setup, min_response)
    return None if found and is_clean_zero(trace, setup, min_response, amount) else found


def is_clean_zero(trace: Trace, setup: Setup, min_response: float, amount: float | None) -> bool:
    """The blank of a dilution series. A sample to classify that is like it is still invalid."""
    if amount != 0 or checks.problem(trace, setup, min_response, blank=True):
        return False
    return bool(abs(checks.responses(trace, setup)).max() <= min_response)
