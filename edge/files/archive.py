"""A library as one file: a ZIP of each sample's result, as JSON, and its packed trace."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from edge.errors import EnoseError
from edge.records import Result

_FORMAT = b"enose library 1"
_MAX_MEMBER, _MAX_TOTAL = 50_000_000, 2_000_000_000


def write_library(path: Path, samples: Iterable[tuple[Result, bytes]]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = _FORMAT
        for result, trace in samples:
            archive.writestr(zipfile.ZipInfo(f"{result.id}.json"), msgspec.json.encode(result))
            archive.writestr(zipfile.ZipInfo(f"{result.id}.trace"), trace)


def read_library(path: Path) -> Iterator[tuple[Result, bytes]]:
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = [member.file_size for member in archive.infolist()]
            if archive.comment != _FORMAT:
                raise ValueError("`enose export library` did not write it")
            if sum(sizes) > _MAX_TOTAL or max(sizes, default=0) > _MAX_MEMBER:
                raise ValueError(f"it is over the limit of {_MAX_TOTAL // 10**9} GB")
            for name in (name for name in archive.namelist() if name.endswith(".json")):
                result = msgspec.json.decode(archive.read(name), type=Result)
                trace = archive.read(f"{result.id}.trace")
                if hashlib.sha256(trace).hexdigest() != result.trace_sha256:
                    raise ValueError(f"the trace of {result.id} fails its checksum")
                yield result, trace
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError) as error:
        raise EnoseError(f"{path} is not a sound library file: {error}") from error
