"""Typing mistakes in the names of classes and libraries."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_SHORTEST = 4  # among shorter words, one letter is a difference and no slip


def nearest(typed: str, names: Iterable[str]) -> str | None:
    """The likeliest one to suggest."""
    known = {name.casefold(): name for name in names}
    close = get_close_matches(typed.casefold(), known, 1, 0.5)
    return slip_for(typed, known.values()) or (known[close[0]] if close else None)


def slip_for(typed: str, names: Iterable[str]) -> str | None:
    """The name that differs only in punctuation, or by one letter or one swap."""
    return next((name for name in names if _is_slip(typed, name)), None)


def _is_slip(a: str, b: str) -> bool:
    if _markers(a) != _markers(b):
        return False
    a, b = (re.sub(r"[\s_.,'-]", "", name.casefold()) for name in (a, b))
    if a == b or (len(a) > 2 and sorted(a) == sorted(b) and _shortened(a) & _shortened(b)):
        return True
    return min(len(a), len(b)) >= _SHORTEST and bool(_shortened(a) & _shortened(b))


def _markers(name: str) -> list[str]:
    """What tells grades and batches apart on purpose: numbers, and letters that stand alone."""
    found = re.findall(r"\d+|(?<![^\W_])[^\W\d_]{1,2}(?![^\W_])|(?<=[a-z])[A-Z]$", name)
    return [marker.casefold() for marker in found]


def _shortened(word: str) -> set[str]:
    return {word, *(word[:n] + word[n + 1 :] for n in range(len(word)))}
