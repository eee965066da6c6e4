"""Invented odours. They overlap about as much as real ginsengs do, and prove nothing about them."""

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


def headspace(
    name: str, sensors: int, rng: np.random.Generator, drum: str | None = None
) -> NDArray[np.float64]:
    """One syringe of `name`: how hard its volatile and its heavy part drive each sensor.

    Any name that is not a ginseng gives an unrelated odour, the same one each time. A named
    drum keeps its own variation from run to run. Otherwise each syringe is from a new one.
    """
    if name == CLEAN_AIR:
        return np.zeros((2, sensors))

    def pattern(word: str) -> NDArray[np.float64]:
        return np.random.default_rng(zlib.crc32(word.encode())).normal(size=(2, sensors))

    if name in GINSENGS:
        family = next(word for word in ("red", "white", "american") if word in name)
        strength = 0.45 * pattern("ginseng") + 0.10 * pattern(family) + 0.05 * pattern(name)
    else:
        strength = 0.6 * pattern(name) + 0.3
    own = pattern(f"drum {drum}") if drum else rng.normal(size=(2, sensors))
    dose = rng.normal(0, 0.07, (2, 1))
    return 0.4 * np.exp(strength + 0.04 * own + dose + rng.normal(0, 0.03, (2, sensors)))
