"""A library: one product line's known samples, with its own method, protocol and sensors."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import asdict, replace

from edge.config import Config
from edge.errors import EnoseError, Question
from edge.library.compatibility import mismatch
from edge.library.names import nearest, slip_for
from edge.records import (
    LibraryInfo,
    LibrarySettings,
    Result,
    Setup,
    clean_label,
    period_name,
    same_unit,
    window_s,
)
from edge.store import Store


class Library:
    """Cheap to make, and it holds no samples. `unit` picks one of a hub's."""

    def __init__(
        self, store: Store, config: Config, settings: LibrarySettings, unit: str | None = None
    ) -> None:
        self.store, self.settings, self.unit = store, settings, unit
        self.name, self.without = settings.name, settings.without
        self.method = settings.method or config.method
        self.members = store.members(settings.name, unit)
        protocol = (
            replace(config.protocol, **asdict(settings.timing))
            if settings.timing
            else config.protocol
        )
        self.config = replace(config, method=self.method, protocol=protocol)

    def using(self, **method: Any) -> "Library":
        """The same samples under another method, for a trial. None leaves a setting as it is."""
        given = {key: value for key, value in method.items() if value is not None}
        settings = replace(self.settings, method=replace(self.method, **given))
        return Library(self.store, self.config, settings, self.unit)

    def info(self) -> LibraryInfo:
        states = self.store.libraries
        return LibraryInfo(
            name=self.name,
            current=states.current() == self.name.casefold(),
            size=len(self.members),
            method=self.method,
            timing=self.config.protocol.timing,
            without=self.without,
            amount_unit=self.settings.amount_unit,
            drift=self.method.traits.adapts and states.has_drifted(self.name),
            unfit=states.unfit(self.name),
        )

    def period(self) -> str:
        """The name of the sensor period that a new sample would be from."""
        return period_name("", self.store.libraries.period())

    def as_used(self, setup: Setup) -> Setup:
        """With the sensors that this library leaves out today."""
        return replace(setup, without=self.without)

    def setups(self) -> list[Setup]:
        return [self.as_used(setup) for setup in self.members.setups()]

    def window(self) -> float:
        """How much of each of its recordings is compared."""
        return window_s(self.members.extents())

    def refusal(self, setup: Setup) -> str | None:
        return mismatch(self.setups(), setup, self.method)

    def settings_for_amounts(self, unit: str | None) -> LibrarySettings:
        """The first unit that is named becomes the library's. Nothing is ever converted."""
        own = self.settings.amount_unit
        if not same_unit(unit, own):
            raise EnoseError(f"library {self.name} has its amounts in {own}, and not in {unit}")
        return replace(self.settings, amount_unit=own or unit)

    def claim(self, label: str, promised: Iterable[str] = ()) -> str:
        """The class as the library spells it. `promised` ones are about to be taught."""
        known = {name.casefold(): name for name in (*promised, *self.members.counts())}
        if found := known.get(label.casefold()):
            return found
        close = nearest(label, known.values())
        hint = f"did you mean {close}?" if close else "teach it first, or see `enose library`"
        raise EnoseError(f"library {self.name} has no class {label!r}: {hint}")


class Admission:
    """The one door into a library. Use it in the transaction that stores the samples."""

    def __init__(self, library: Library, *, confirmed: bool = False) -> None:
        self._library, self._confirmed = library, confirmed
        self._setups = library.setups()
        self._labels = {label.casefold(): label for label in library.members.counts()}

    def label(self, typed: str) -> str:
        """As the library spells it. A new one that looks like a slip is asked about."""
        label = clean_label(typed)
        is_new = label.casefold() not in self._labels
        if is_new and not self._confirmed and (meant := slip_for(label, self._labels.values())):
            raise Question(f"{label!r} would be a new class, and is very like {meant!r}")
        return self._labels.setdefault(label.casefold(), label)

    def expect(self, labels: Iterable[str]) -> None:
        """These are meant, however alike they are."""
        self._labels = {label.casefold(): label for label in labels} | self._labels

    def admit(self, label: str, setup: Setup) -> str:
        if refusal := mismatch(self._setups, setup, self._library.method):
            raise EnoseError(refusal)
        if setup.stopped:  # release 0.1.0 would pad it
            self._library.store.leave_format_1()
        if not any(_same_protocol(setup, other) for other in self._setups):
            self._setups.append(setup)
        return self.label(label)

    def admit_result(self, result: Result, source: str) -> str:
        """One of many, so a refusal names its source."""
        if not (result.setup and result.taught):
            raise EnoseError(f"{source} has no label")
        try:
            return self.admit(result.taught, result.setup)
        except Question:
            raise
        except EnoseError as error:
            raise EnoseError(f"{source}: {error}") from error


def _same_protocol(a: Setup, b: Setup) -> bool:
    if (a.origin, a.reaction_s) != (b.origin, b.reaction_s):
        return False
    return a.reaction_s is None or a.duration_s == b.duration_s
