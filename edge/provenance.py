"""Stamp an assessment with who made it, and when."""

from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from edge import __version__
from edge.records import Assessment, Result, Setup, now

_TIMESYNC = Path("/run/systemd/timesync")


def stamp(assessment: Assessment, id: str, unit: str, setup: Setup | None, **more: Any) -> Result:
    return Result(
        **asdict(assessment),
        id=id,
        unit=unit,
        time=now(),
        clock_synced=(_TIMESYNC / "synchronized").exists() if _TIMESYNC.exists() else None,
        software=__version__,
        setup=setup,
        **more,
    )
