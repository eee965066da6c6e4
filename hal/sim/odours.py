"""Invented odours. They overlap about as much as real ginsengs do, and prove nothing about them."""

import re
import zlib

import numpy as np
from numpy.typing import NDArray

GINSENGS = (
    "chinese-red-jian",
    "chinese-red-fusong",
    "korean-red-jian",
    "chinese-white-jian",
    "chinese-white-fusong",
    "american-fusong",
    "american-usa",
    "american-canada",
    "american-tonghua",
)
CLEAN_AIR = "air"
_PART = re.compile(r"\s*(?:(\d{1,4}(?:\.\d+)?)\s*%\s*)?(\S.*?)\s*")
_STRONGEST = 9999.0  # per cent


def recipe(odour: str) -> dict[str, float]:
    """The share of each part of "tea", of the dilution "30% tea", or of "tea + 5% hay".

    Parts with no percentage share what the others leave.
    """
    parts = [match for part in odour.split("+") if (match := _PART.fullmatch(part))]
    if len(parts) <= odour.count("+"):  # such as the grade A+
        return {odour: 1.0}
    stated = {part[2]: float(part[1]) / 100 for part in parts if part[1]}
    rest = [part[2] for part in parts if not part[1]]
    return {name: max(0.0, 1 - sum(stated.values())) / len(rest) for name in rest} | stated


def at_amount(odour: str, percent: float) -> str:
    """With that much of its last part, unless it gives a percentage itself."""
    if "%" in odour:
        return odour
    first, plus, last = odour.rpartition("+") if len(recipe(odour)) > 1 else ("", "", odour)
    return f"{first}{plus} {min(percent, _STRONGEST):.6f}% {last.strip()}".strip()


def headspace(
    odour: str, sensors: int, rng: np.random.Generator, drum: str | None = None
) -> NDArray[np.float64]:
    """One syringe of `odour`: how hard its volatile and its heavy part drive each sensor.

    Any name that is not a ginseng gives an unrelated odour, the same one each time. A named
    drum keeps its own variation from run to run. Otherwise each syringe is from a new one.
    """
    parts = {name: share for name, share in recipe(odour).items() if name != CLEAN_AIR}
    if not parts:
        return np.zeros((2, sensors))
    usual = np.sum([share * np.exp(_strength(name, sensors)) for name, share in parts.items()], 0)
    own = _pattern(f"drum {drum}", sensors) if drum else rng.normal(size=(2, sensors))
    dose = rng.normal(0, 0.07, (2, 1))
    return np.asarray(0.4 * usual * np.exp(0.04 * own + dose + rng.normal(0, 0.03, (2, sensors))))


def _strength(name: str, sensors: int) -> NDArray[np.float64]:
    """As a logarithm."""
    if name not in GINSENGS:
        return 0.6 * _pattern(name, sensors) + 0.3
    family = next(word for word in ("red", "white", "american") if word in name)
    kind, kin, own = (_pattern(word, sensors) for word in ("ginseng", family, name))
    return 0.45 * kind + 0.10 * kin + 0.05 * own


def _pattern(word: str, sensors: int) -> NDArray[np.float64]:
    return np.random.default_rng(zlib.crc32(word.encode())).normal(size=(2, sensors))
