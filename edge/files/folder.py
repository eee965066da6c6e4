"""Folders of recordings, in and out."""

import re
from collections.abc import Iterable
from pathlib import Path

from edge.atomic import replacing
from edge.errors import EnoseError
from edge.files.export import as_csv, save, trace_csv
from edge.files.lists import Listed, read_manifest
from edge.files.osmell import write_osmell
from edge.records import Result, RunDetails, clean_label, period_name
from edge.store.records import Records
from edge.traces import Trace

_HEADER = ["file", "label", "specimen", "lot", "expected", "sample", "amount", "unit"]
_NO_RECORDINGS = (".md", ".pdf", ".png", ".jpg", ".docx", ".ini", ".db", ".zip", ".py", ".html")
_OUR_ROW = re.compile(r"[\w-]+-[0-9a-f]{24}\.(csv|osmell),")


def write_traces(folder: Path, results: Iterable[Result], records: Records, suffix: str) -> int:
    """Returns how many had a trace. It renews an earlier export, and replaces nothing else."""
    manifest, rows = folder / "manifest.csv", list[list[str | None]]()
    if manifest.exists() and not _is_exported(manifest):
        raise EnoseError(f"{manifest} is not from an earlier export: choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for result in results:
        if not (result.setup and records.trace(result.id, result.unit)):
            continue
        path, trace = (
            folder / f"{result.unit}-{result.id}.{suffix}",
            Trace.unpack(records.trace_of(result)),
        )
        with replacing(path, durable=False) as partial:
            if suffix == "csv":
                partial.write_text(trace_csv(trace, result.setup), encoding="utf-8-sig", newline="")
            else:
                write_osmell(partial, result, result.setup, trace)
        details = RunDetails() if result.taught or result.voided else result.ticket
        rows.append(
            [
                path.name,
                result.taught,
                result.specimen,
                details.lot,
                details.expected,
                details.sample,
                result.known_amount_text if result.taught else None,
                period_name(result.measured_by or result.unit, result.period),
            ]
        )
    width = None if len({row[-1] for row in rows}) > 1 else -1  # one period needs no name
    save(manifest, as_csv([_HEADER[:width], *(row[:width] for row in rows)]))
    return len(rows)


def _is_exported(manifest: Path) -> bool:
    header, *rows = manifest.read_text(encoding="utf-8-sig", errors="replace").splitlines() or [""]
    return header.startswith(",".join(_HEADER[:5])) and all(map(_OUR_ROW.match, rows))


def read_folder(folder: Path) -> list[Listed]:
    """Each subfolder is a label, and a folder inside that is a specimen. A manifest comes first."""
    if (manifest := folder / "manifest.csv").is_file():
        return read_manifest(manifest)
    listed = []
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in parts)
        if hidden or not path.is_file() or path.suffix.lower() in _NO_RECORDINGS:
            continue
        label = clean_label(parts[0]) if len(parts) > 1 else None
        specimen = clean_label("/".join(parts[:2])[-200:], "specimen") if len(parts) > 2 else None
        listed.append(Listed(path, label, specimen, found_as="/".join(parts)))
    if not listed:
        raise EnoseError(f"{folder} holds no recordings")
    return listed
