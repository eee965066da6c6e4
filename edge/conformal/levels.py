"""Keep the error rate in hand when a library has gone stale."""

from collections.abc import Iterable

_STEP = 0.02  # Gibbs and Candès 2021
_CREDIT = 0.1


def adapt(shift: float, significance: float, erred: bool) -> float:
    """Adaptive conformal inference: each error tightens the level, and each success eases it."""
    return min(shift + _STEP * (significance - erred), _CREDIT)


def shift_after(errors: Iterable[bool], significance: float, shift: float = 0.0) -> float:
    for erred in errors:
        shift = adapt(shift, significance, erred)
    return shift


def level(shift: float, significance: float) -> float:
    """Never looser than was asked for. At zero, no label is ruled out."""
    return round(max(0.0, significance + min(shift, 0.0)), 12)
