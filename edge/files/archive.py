"""A library as one file: a ZIP of each sample's result, as JSON, and its packed trace."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from edge.atomic import replacing
from edge.errors import EnoseError
from edge.records import DEFAULT_LIBRARY, Count, LibrarySettings, Result, upgraded

# Release 0.1.0 reads only the first, and would pool a named library with its own,
# or pad a run that ended early.
_UNNAMED, _NAMED = b"enose library 1", b"enose library 2"
_CONTENTS = "contents"
_MAX_MEMBER, _MAX_TOTAL = 50_000_000, 2_000_000_000


class Contents(Struct, frozen=True):
    samples: Count
    settings: LibrarySettings


def write_library(path: Path, contents: Contents, samples: Iterable[tuple[Result, bytes]]) -> None:
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        is_plain = contents.settings.name == DEFAULT_LIBRARY
        archive.writestr(zipfile.ZipInfo(_CONTENTS), msgspec.json.encode(contents))
        for result, trace in samples:
            archive.writestr(zipfile.ZipInfo(f"{result.id}.json"), msgspec.json.encode(result))
            archive.writestr(zipfile.ZipInfo(f"{result.id}.trace"), trace)
            is_plain &= not (result.setup and result.setup.stopped)
        archive.comment = _UNNAMED if is_plain else _NAMED


def read_contents(path: Path) -> Contents:
    with _opened(path) as archive:
        count = len(_results_in(archive))
        if _CONTENTS not in archive.namelist():  # release 0.1.0 wrote none
            return Contents(count, LibrarySettings(name=DEFAULT_LIBRARY))
        contents = msgspec.json.decode(archive.read(_CONTENTS), type=Contents)
        if count != contents.samples:
            raise ValueError(f"it holds {count} of its {contents.samples} samples")
        return contents


def read_library(path: Path) -> Iterator[tuple[Result, bytes]]:
    with _opened(path) as archive:
        for name in _results_in(archive):
            result = upgraded(msgspec.json.decode(archive.read(name), type=Result))
            trace = archive.read(f"{result.id}.trace")
            if hashlib.sha256(trace).hexdigest() != result.trace_sha256:
                raise ValueError(f"the trace of {result.id} fails its checksum")
            yield result, trace


def _results_in(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in dict.fromkeys(archive.namelist()) if name.endswith(".json")]


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = [member.file_size for member in archive.infolist()]
            if archive.comment not in (_UNNAMED, _NAMED):
                raise ValueError("`enose export library` did not write it")
            if sum(sizes) > _MAX_TOTAL or max(sizes, default=0) > _MAX_MEMBER:
                raise ValueError(f"it is over the limit of {_MAX_TOTAL // 10**9} GB")
            yield archive
    # RuntimeError is zipfile's word for a password, or for a compression that it lacks.
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError) as error:
        raise EnoseError(f"{path} is not a sound library file: {error}") from error
