"""Airsense PEN3 `.nos` files. Values are G/G0, so the first row is the baseline."""

import re
from pathlib import Path
from typing import Any

from edge.errors import EnoseError
from edge.files.opening import read_text
from edge.files.sheet import Sheet


def read_pen3(path: Path) -> tuple[Sheet, dict[str, Any]]:
    """The sensors' columns, and what the file says about them."""
    sections: dict[str, dict[int, list[str]]] = {}
    rows: dict[int, list[str]] = {}
    text = read_text(path)
    for number, line in enumerate(text.split("\n"), 1):
        if heading := re.fullmatch(r"\[(.+)\]", line.strip()):
            rows = sections.setdefault(heading[1].casefold(), {})
        elif line.strip() and not line.startswith(";"):
            rows[number] = line.split()
    # After the sensors come flows and the dilution, each with its unit in brackets.
    names = [
        row[0]
        for row in sections.get("channels", {}).values()
        if len(row) > 1 and row[1][0] not in "[("
    ]
    interval = re.search(r"(?im)^SampleInterval *= *([1-9]\d*(?:[.,]\d+)?|0[.,]\d*[1-9])", text)
    if not (names and interval and (data := sections.get("data"))):
        raise EnoseError(f"{path} lacks a PEN3 file's [Channels], SampleInterval or [Data]")
    sheet = Sheet(path, [" ".join(row) for row in data.values()], list(data), " ", names)
    interval_s = float(interval[1].replace(",", "."))
    return sheet, {"rate_hz": 1 / interval_s, "baseline_s": interval_s, "signal": "raw"}
