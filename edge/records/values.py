"""Names and numbers that records are made of, with their limits."""

import secrets
from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta

from edge.errors import EnoseError

# Safe as one level of a topic, a URL or a file name.
Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$(?!\n)", max_length=64)]
Label = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f]+$(?!\n)", max_length=200)]
Sha256 = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Level = Annotated[float, Meta(gt=0, lt=1)]
Count = Annotated[int, Meta(ge=0, le=2**31 - 1)]
MOST_AMOUNT = 1e15
Amount = Annotated[float, Meta(ge=0, le=MOST_AMOUNT)]  # in its library's unit
Seconds = Annotated[float, Meta(ge=0, le=86_400)]


def new_id() -> str:
    return secrets.token_hex(12)


def new_batch() -> str:
    """A specimen's name, for samples that are taught in one go."""
    return f"batch-{new_id()[:8]}"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def clean_label(text: str, what: str = "label") -> str:
    """A name as typed, without the spaces around it."""
    label = " ".join(text.split())
    joined = label.replace("\u200c", "").replace("\u200d", "")  # Persian and emoji need these
    if not (joined and joined.isprintable() and len(label) <= 200):
        raise EnoseError(f"the {what} must have 1 to 200 printable characters, not {text[:40]!r}")
    return label


def sensor_numbers(text: str) -> tuple[int, ...]:
    """As typed: "3, 7"."""
    words = text.replace(",", " ").split()
    if not all(word.isdecimal() and len(word) < 4 for word in words):
        raise EnoseError(f"give sensors by their numbers, like 3,7, not {text[:40]!r}")
    return tuple(map(int, words))


def period_name(unit: str, period: int) -> str:
    """A unit's first sensor period has the unit's name, and its second is name#2."""
    return f"{unit}#{period}" if period > 1 else unit


def unit_of(period: str) -> str:
    return period.partition("#")[0]
