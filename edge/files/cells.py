"""What one cell holds: a number, a time of day, or a logger's word for a failed reading."""

import re
from collections.abc import Collection

import numpy as np

NUMBER = re.compile(
    r"(?P<digits>[-+−]?(?:\d++(?:[.,]\d{3})*(?:[.,]\d+|\.)?|[.,]\d+)(?:e[-+]?\d+)?)\s*"
    r"(?P<unit>(?P<prefix>[kmµμ](?=ohm|ω|v))?(?P<base>[^-+\d\s.,;:][^\d\s,;:]{0,9}3?))?",
    re.IGNORECASE,
)
CLOCK = re.compile(
    r"\[?(?:(.+?)[ T_])?(\d+):(\d\d)(?::(\d\d))?(?:[.,:](\d+))? ?([ap]m)?(?:Z|UTC|[+-][\d:]+)?\]?",
    re.IGNORECASE,
)
FAILED = re.compile(
    r"[-+]?(nan(\(\w+\))?|inf(inity)?|1\.#\w+)|#(n/a|\S+[!?])|null|err\w*|fail\w*|ovf|over\w*"
    r"|time.?out",
    re.IGNORECASE,
)
DIGIT = re.compile(r"\d")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_PREFIXES = {"k": 1e3, "K": 1e3, "M": 1e6, "m": 1e-3, "µ": 1e-6, "μ": 1e-6}


def is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or FAILED.fullmatch(cell) or CLOCK.fullmatch(cell))


def is_lost(cell: str) -> bool:
    """Is it empty, or a word? Anything else that is no number may be a number that is damaged."""
    return not DIGIT.search(cell) or bool(FAILED.fullmatch(cell))


def unit_of(cell: str) -> str:
    match = NUMBER.fullmatch(cell)
    return (match and match["unit"]) or ""


def decimal_mark(cells: Collection[str], separator: str) -> str:
    """Raises ValueError with an example, if commas could as well group thousands."""
    commas = [m["digits"] for cell in cells if "," in cell and (m := NUMBER.fullmatch(cell))]
    if not commas:
        return "."
    for digits in commas:
        if "." in digits:
            return max(".,", key=digits.rfind)
    if not all(_GROUPED[","].fullmatch(digits) for digits in commas):
        return ","
    if any("." in cell for cell in cells):
        return "."
    if separator == ";":  # spreadsheets choose it where the comma is the decimal mark
        return ","
    raise ValueError(commas[0])


def parse_number(cell: str, decimal: str) -> tuple[float, str]:
    """The number, or NaN, and its unit. Ohms and volts lose a prefix, as a meter may change it."""
    match = NUMBER.fullmatch(cell.strip())
    if not match or FAILED.fullmatch(match[0]):
        return np.nan, ""
    whole, _, fraction = match["digits"].replace("−", "-").partition(decimal)
    group = "." if decimal == "," else ","
    if group in whole and not _GROUPED[group].fullmatch(whole):
        return np.nan, ""
    whole = whole.replace(group, "")
    try:
        number = float(f"{whole}.{fraction}" if fraction else whole)
    except ValueError:
        return np.nan, ""
    return number * _PREFIXES.get(match["prefix"], 1), match["base"] or ""


def parse_clock(cell: str) -> float:
    """Seconds since midnight, or NaN. A recording is short, so the date does not matter."""
    match = CLOCK.fullmatch(cell)
    if not match:
        return np.nan
    date, first, second, third, fraction, half = match.groups()
    if not (third or date):
        return int(first) * 60 + float(f"{second}.{fraction or 0}")
    hours = int(first)
    if half:
        hours = hours % 12 + (12 if half.lower() == "pm" else 0)
    return hours * 3600 + int(second) * 60 + float(f"{third or 0}.{fraction or 0}")
