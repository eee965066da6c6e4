"""Raw traces as a folder of files, with a manifest that imports them again."""

import re
from collections.abc import Iterable
from pathlib import Path

from edge.atomic import replacing
from edge.errors import EnoseError
from edge.files.export import as_csv, save, trace_csv
from edge.files.osmell import write_osmell
from edge.records import Result, RunDetails
from edge.store.records import Records
from edge.traces import Trace

_HEADER = ["file", "label", "specimen", "lot", "expected", "sample"]
_OUR_ROW = re.compile(r"[\w-]+-[0-9a-f]{24}\.(csv|osmell),")


def write_traces(folder: Path, results: Iterable[Result], records: Records, suffix: str) -> int:
    """Returns how many had a trace. It renews an earlier export, and replaces nothing else."""
    manifest, rows = folder / "manifest.csv", []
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
            ]
        )
    save(manifest, as_csv([_HEADER, *rows]))
    return len(rows)


def _is_exported(manifest: Path) -> bool:
    header, *rows = manifest.read_text(encoding="utf-8-sig", errors="replace").splitlines() or [""]
    return header.startswith(",".join(_HEADER[:5])) and all(map(_OUR_ROW.match, rows))
