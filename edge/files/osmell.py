"""OpenSmell's `.osmell`, format 1.0.0: a ZIP of manifest.json, data.csv and events.json."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from edge import __version__
from edge.arrays import Floats
from edge.errors import EnoseError
from edge.files.export import as_csv, numbers_as_csv
from edge.files.opening import check_zip, parse_sheet
from edge.records import Result, Setup
from edge.traces import Trace

_UNITS = {"volts": "volt", "ohms": "ohm", "raw": "adc"}


def write_osmell(path: Path, result: Result, setup: Setup, trace: Trace) -> None:
    whole = ~np.isnan(trace.values).any(axis=1)  # the format leaves out a row with a lost reading
    time_s, values = trace.time_s[whole], trace.values[whole]
    # Numbered, because sensors share names and some readers treat names like "humidity" specially.
    channels = [
        {"id": f"ch{n:02}", "unit": _UNITS[setup.signal], "target": name}
        for n, name in enumerate(setup.sensors, 1)
    ]
    manifest = {
        "osmell": {"formatVersion": "1.0.0"},
        "sensor": {
            "sensorType": "mox",
            "channels": channels,
            "timeColumn": "elapsed_ms",
            "samplingRateHz": setup.rate_hz,
            "adcMax": _full_scale(setup, values),
            "device": {"model": "enose", "serial": result.unit},
        },
        "session": {
            "role": "single",
            "label": result.taught or result.ticket.sample or result.id,
            "recordedAt": result.time.replace("+00:00", "Z"),
            "durationMs": round(1000 * setup.duration_s),
        },
        "baseline": {"source": "auto", "r0Samples": int((time_s < setup.baseline_s).sum())},
        "software": {"recorder": f"enose {__version__}"},
        "enose": {"id": result.id, "setup": setup, "time_s": time_s.tolist()},  # finer than 1 ms
    }
    ends = {
        "baseline": setup.baseline_s,
        "exposure": setup.baseline_s + (setup.reaction_s or np.inf),
    }
    events, start = [], 0.0
    for label, end in (ends | {"purge": setup.duration_s}).items():
        if (end := min(end, setup.duration_s)) > start:
            events.append(
                {"label": label, "startMs": round(1000 * start), "endMs": round(1000 * end)}
            )
        start = end
    header = ["elapsed_ms", *(channel["id"] for channel in channels)]
    rows = [
        [round(1000 * t), *row] for t, row in zip(time_s.tolist(), values.tolist(), strict=True)
    ]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {
            "manifest.json": msgspec.json.encode(manifest).decode(),
            "events.json": json.dumps(events),
            "data.csv": as_csv([header]) + numbers_as_csv(rows),
        }.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)


def _full_scale(setup: Setup, values: Floats) -> float:
    """Readers score values against it. Where it is not known, it is just above them all."""
    if setup.signal == "volts":
        return setup.ceiling_v
    return float(2 ** np.frexp(np.abs(values).max(initial=0))[1].item())


def read_osmell(path: Path) -> tuple[Trace, dict[str, Any]]:
    """The trace, and whichever fields of its setup the file gives."""
    check_zip(path)
    try:
        with zipfile.ZipFile(path) as archive:
            return _read(path, archive)
    except EnoseError:
        raise
    except Exception as error:  # damage shows in the unpacker, the parser or the manifest's shape
        raise EnoseError(f"{path} is not a sound .osmell file: {error!r}") from error


def _read(path: Path, archive: zipfile.ZipFile) -> tuple[Trace, dict[str, Any]]:
    manifest = json.loads(archive.read("manifest.json"))
    channels = manifest["sensor"]["channels"]
    names = [manifest["sensor"]["timeColumn"], *(channel["id"] for channel in channels)]

    def table(member: str) -> tuple[Floats, Floats]:
        text = io.TextIOWrapper(archive.open(member), encoding="utf-8-sig").read()
        if not (sheet := parse_sheet(path / member, text, names[0].casefold()).headed(names)):
            raise ValueError(f"{member} lacks a column that the manifest lists")
        numbers = sheet.numbers([sheet.find(name) or 0 for name in names])
        if not (len(numbers) > 1 and (np.diff(numbers[:, 0]) > 0).all()):
            raise ValueError(f"the times in {member} do not ascend")
        sheet.lost_words([sheet.find(name) or 0 for name in names], numbers)
        return (numbers[:, 0] - numbers[0, 0]) / 1000, numbers[:, 1:]

    time_s, values = table("data.csv")
    if ours := manifest.get("enose"):
        exact = np.array(ours["time_s"], dtype=np.float64)
        if exact.shape == time_s.shape and np.allclose(exact, time_s, atol=0.002):
            setup = msgspec.convert(ours["setup"], Setup)
            if len(setup.sensors) == len(channels):
                return Trace(exact, values), msgspec.structs.asdict(setup)

    step, baseline = float(np.median(np.diff(time_s))), manifest.get("baseline") or {}
    events = json.loads(archive.read("events.json")) if "events.json" in archive.namelist() else []
    starts = [
        e["startMs"] / 1000
        for e in events
        if e["startMs"] > 0 and "baseline" not in e["label"].lower()
    ]
    baseline_s = min(starts, default=(baseline.get("r0Samples") or 0) * step)
    if (member := baseline.get("file") or "baseline.csv") in archive.namelist():
        before_s, before = table(member)
        baseline_s = float(before_s[-1]) + step
        time_s, values = np.r_[before_s, time_s + baseline_s], np.vstack([before, values])
    signals = {unit: signal for signal, unit in _UNITS.items()}
    known = {
        "sensors": tuple(names[1:]),
        "signal": signals.get(channels[0]["unit"], "raw"),
        "rate_hz": float(f"{1 / step:.6g}"),
    }
    if baseline_s:
        known["baseline_s"] = round(baseline_s, 6)
    return Trace(time_s, values), known
