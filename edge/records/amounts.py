"""Amounts as people type and read them, and a lot's limits on one."""

import math
import re

from msgspec import Struct

from edge.errors import EnoseError
from edge.records.values import MOST_AMOUNT, Amount, Label, clean_label

_NUMBER = r"(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?"
# Such as g/100 g. What follows the first digits of "2/3", "5 to 10" or "1O" is no unit.
_UNIT = r"(?!o+\b)(?:[^\W\d_]|[%‰°])\D*(?:/.*)?"
_TYPED = re.compile(rf"\+?({_NUMBER})\s*({_UNIT})?", re.IGNORECASE)
# A second mark shows that the first groups thousands, as in 2,500.75.
_SURELY_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?=[.,]\d)(?:\1\d{3})*(?!\1|\d)")
_MAYBE_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


class Limits(Struct, frozen=True):
    """Both ends are allowed. Without a unit, they are in that of the lot's library."""

    least: Amount | None = None
    most: Amount | None = None
    unit: Label | None = None

    def __str__(self) -> str:
        if self.least is None:
            return with_unit(f"at most {self.most:.12g}", self.unit)
        if self.most is None:
            return with_unit(f"at least {self.least:.12g}", self.unit)
        return with_unit(f"{self.least:.12g} to {self.most:.12g}", self.unit)


def parse_amount(typed: str, decimal: str | None = None) -> tuple[float, str | None]:
    """The number and the unit of "12,5 ppm". `decimal` is the decimal mark, if that is known."""
    text = typed.strip()[:200]
    if grouped := _SURELY_GROUPED.match(text):
        text = grouped[0].replace(grouped[1], "") + text[grouped.end() :]
    if not (match := _TYPED.fullmatch(text)):
        raise EnoseError(f"an amount is a number from 0, like 12.5 or 12.5 ppm, not {typed[:40]!r}")
    digits, unit = match.groups()
    if (grouped := _MAYBE_GROUPED.fullmatch(digits)) and grouped[1] != (decimal or "."):
        whole = digits.replace(grouped[1], "")
        if decimal != ".":
            part = digits.replace(grouped[1], decimal or ".")
            raise EnoseError(f"{digits} can be read in two ways: write {whole} or {part}")
        digits = whole
    if (amount := float(digits.replace(",", "."))) > MOST_AMOUNT:
        raise EnoseError(f"an amount may be at most {MOST_AMOUNT:g}, not {typed[:40]!r}")
    return amount, unit and clean_label(unit, "unit")


def same_unit(a: str | None, b: str | None) -> bool:
    """One that is not named agrees with any."""
    return not (a and b) or a.casefold().replace(" ", "") == b.casefold().replace(" ", "")


def with_unit(number: str, unit: str | None) -> str:
    return f"{number} {unit}" if unit else number


def quantity(amount: float, unit: str | None = None) -> str:
    """To three figures, as in "12.3 ppm"."""
    return with_unit(_rounded(amount, _decimals(amount, 3)), unit)


def estimate(amount: float | None, interval: tuple[float, float] | None, unit: str | None) -> str:
    """As in "12.3 ppm (11.1 to 13.6)", with the figures that the interval's width deserves."""
    if amount is None or not interval:
        return ""
    decimals = _decimals(interval[1] - interval[0], 2)
    middle, low, high = (_rounded(number, decimals) for number in (amount, *interval))
    return f"{with_unit(middle, unit)} ({low} to {high})"


def _decimals(size: float, figures: int) -> int:
    return min(max(figures - 1 - math.floor(math.log10(abs(size))), 0), 12) if size else 0


def _rounded(number: float, decimals: int) -> str:
    return f"{round(number, decimals):.12g}"
