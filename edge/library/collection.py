"""Recordings that are imported together, read and checked as a whole."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from edge.errors import EnoseError
from edge.files.lists import Listed
from edge.files.recordings import ImportOptions, read_recording
from edge.library import teachable
from edge.records import Extent, Setup, least_span_s
from edge.traces import Trace, checks

_FEWEST = 3  # files, before one of them says anything about the rest


@dataclass
class Item:
    entry: Listed
    setup: Setup
    packed: bytes  # a large collection would not fit in memory otherwise
    file_sha256: str
    understood: str
    problem: str | None

    @property
    def name(self) -> str:
        return self.entry.found_as or self.entry.path.name

    @property
    def trace(self) -> Trace:
        return Trace.unpack(self.packed)


class Collection:
    def __init__(
        self,
        entries: Iterable[Listed],
        options: ImportOptions,
        without: tuple[int, ...],
        min_response: float,
    ) -> None:
        self.items: list[Item] = []
        self.unread: dict[str, str] = {}  # files that a folder merely happened to hold, and why
        self._min_response = min_response
        for entry in entries:
            try:
                self._read(entry, options, without)
            except EnoseError as error:
                if not entry.found_as:
                    raise
                self.unread[entry.found_as] = str(error).removeprefix(str(entry.path)).lstrip(",: ")
        if not self.items:
            name, reason = next(iter(self.unread.items()), ("the files", "there are none"))
            raise EnoseError(f"no file could be read; {name}: {reason}")

    @property
    def labelled(self) -> list[Item]:
        return [item for item in self.items if item.entry.label]

    def dead_sensors(self) -> tuple[int, ...]:
        """Those that are broken in most of the files. If all are, the options are wrong."""
        items = self.labelled
        suspects = [item for item in items if item.problem or item.setup.without]
        if len(items) < _FEWEST or len(suspects) <= len(items) / 2:
            return ()
        counts = Counter(
            n for item in suspects for n in checks.broken_sensors(item.trace, item.setup)
        )
        dead = sorted(n for n, count in counts.items() if count > len(items) / 2)
        return tuple(dead) if len(dead) <= len(items[0].setup.sensors) / 2 else ()

    def go_without(self, sensors: tuple[int, ...]) -> None:
        for item in self.items:
            if item.setup.without != sensors:
                item.setup = replace(item.setup, without=sensors)
                item.problem = teachable.problem(
                    item.trace, item.setup, self._min_response, item.entry.amount
                )

    def set_aside_short_ones(self, library: Sequence[Extent]) -> None:
        sound = [item for item in self.labelled if not item.problem]
        least_s = least_span_s([*library, *(item.setup for item in sound)])
        for item in sound:
            if item.setup.span_s < least_s:
                item.problem = "far shorter than the others, which it would cut short"

    def _read(self, entry: Listed, options: ImportOptions, without: tuple[int, ...]) -> None:
        trace, setup, understood = read_recording(entry.path, options)
        setup = replace(setup, without=without if len(without) < len(setup.sensors) else ())
        problem = teachable.problem(trace, setup, self._min_response, entry.amount)
        self.items.append(
            Item(entry, setup, trace.pack(), _sha256(entry.path), understood, problem)
        )


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
