"""The Lab for Python programs, which runs the rig itself if no service does."""

import warnings
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict, replace

from edge.errors import EnoseError
from edge.files import export, frames
from edge.files.folder import read_folder
from edge.files.lists import read_manifest
from edge.files.recordings import ImportOptions
from edge.files.tables import read_table
from edge.hosting import Hardware, working_lab
from edge.lab import lab
from edge.lab.mailbox import OnPhase
from edge.records import Command, Filter, Lot, Method, Result, RunDetails
from edge.science import Rows, checked

if TYPE_CHECKING:
    from pandas import DataFrame

    from edge.library import Library
    from edge.library.importing import Imported
    from edge.library.validation import Validation

_DETAILS = ("kind", "sample", "lot", "operator", "expected")


class Lab(lab.Lab):
    """Its lists have `to_pandas()`. In a `with` block, the rig stays warm between measurements."""

    _rig: ExitStack | None = None

    def __enter__(self) -> "Lab":
        self._rig = ExitStack()
        return self

    def __exit__(self, *_: object) -> None:
        if self._rig:
            self._rig.close()
        super().__exit__()

    def measure(
        self, ticket: RunDetails | None = None, on_phase: OnPhase = lambda _: None, **said: Any
    ) -> Result:
        """Give any of `sample`, `lot`, `expected`, `operator` and `kind`."""
        if details := {key: said.pop(key) for key in _DETAILS if key in said}:
            ticket = replace(ticket or RunDetails(), **details)
        return super().measure(ticket, on_phase, **said)

    def import_folder(
        self, path: Path | str, library: str | None = None, *, confirm: bool = False, **reading: Any
    ) -> "Imported":
        """A folder with a subfolder for each label, or a manifest, as `enose import` reads it.

        The options are `rate_hz`, `baseline_s`, `channels`, `signal`, `decimal` and so on.
        """
        if not (path := Path(path).expanduser()).exists():
            raise EnoseError(f"there is no folder or manifest {path}")
        listed = read_folder(path) if path.is_dir() else read_manifest(path)
        usual = self.import_options(self._own().catalogue().find(library)).usual
        options = checked(ImportOptions, usual=usual, **reading)
        done = self.import_recordings(listed, options, library, confirm=confirm)
        invalid = {item.name: item.problem for item in done.collection.items if item.problem}
        for name, reason in (done.collection.unread | invalid).items():
            warnings.warn(f"{name} is left out: {reason}", stacklevel=2)
        return done

    def results(self, *, last: int | None = None, **filters: Any) -> Rows[Result]:
        return Rows(super().results(last=last, **filters), self._results_frame)

    def lots(self, *, last: int | None = None, **filters: Any) -> Rows[Lot]:
        return Rows(super().lots(last=last, **filters), _lots_frame)

    def traces(self, *ids: str, **filters: Any) -> Rows[frames.Traced]:
        """Of those results, or of all that match. A result that has no trace here is left out."""
        results = [self.result(id, filters.get("unit")) for id in ids] or self.results(**filters)
        traced = (
            frames.Traced(result, self.trace(result), result.setup)
            for result in results
            if result.setup and self.store.records.trace(result.id, result.unit)
        )
        return Rows(traced, frames.traces_frame)

    def features(
        self,
        library: str | None = None,
        unit: str | None = None,
        *,
        everything: bool = False,
        **method: Any,
    ) -> Rows[dict[str, Any]]:
        """Of a library's samples and, with `everything`, of its unlabelled results too."""
        from edge.library.tabulating import feature_table

        with self.judging:
            assessor = self.assessor(self._using(library, unit, **method))
            name = self.whose(unit) or self.home.unit
            header, *rows = list(feature_table(assessor, name, everything=everything)) or [[]]
        if not rows:
            raise EnoseError("the library is empty: teach or import samples, or set everything")
        return Rows((dict(zip(header, row, strict=True)) for row in rows), _features_frame)

    def evaluate(
        self,
        table: "DataFrame | Path | str | None" = None,
        *,
        library: str | None = None,
        unit: str | None = None,
        **options: Any,
    ) -> "Validation":
        """A library, or a table in its place. The options are those of `enose evaluate`.

        Nothing is computed before its `report()`, `figures()` or `sensors` is asked for.
        """
        from edge.library.validation import Study, Validation

        study = {key: options.pop(key) for key in Study.__dataclass_fields__ if key in options}
        if table is None:
            return self.validate(self._using(library, unit, **options), study=Study(**study))
        if isinstance(table, str | Path):
            samples = read_table(Path(table))
        else:
            samples = frames.samples_in(table)
        own = Lab(self.home, hub=False) if self.is_hub and not unit else self  # it is no unit's
        return Validation(samples, own._using(library, unit, **options).method, Study(**study))

    def chosen(self, **filters: Any) -> Filter:
        """A day may also be text such as "2027-01-31", or a timestamp."""
        for key in {"since", "until"} & {key for key, value in filters.items() if value}:
            filters[key] = date.fromisoformat(str(filters[key])[:10])
        return super().chosen(**filters)

    def _using(
        self, library: str | None, unit: str | None, method: str | None = None, **settings: Any
    ) -> "Library":
        chosen = self.library(library, unit)
        given = settings | ({"name": method} if method else {})
        return chosen.using(**asdict(checked(Method, **asdict(chosen.method) | given)))

    def _results_frame(self, results: list[Result]) -> "DataFrame":
        self.register.refresh()
        lots = self.store.lots.named({str(result.ticket.lot).casefold() for result in results})
        return frames.table_frame(export.result_rows(results, lots))

    def _run(self, order: Command, on_phase: OnPhase) -> Result:
        sim = self.home.config.sim
        with ExitStack() as once:
            if not self._own().home.service_is_running():
                stack = self._rig or once
                stack.callback(setattr, self, "service", self.service)
                working = stack.enter_context(
                    working_lab(self.home, Hardware(sim.enabled, sim.speed))
                )
                self.service = working.service
            return super()._run(replace(order, simulated=sim.enabled), on_phase)


def _lots_frame(lots: list[Lot]) -> "DataFrame":
    return frames.table_frame(export.lot_rows(lots))


def _features_frame(rows: list[dict[str, Any]]) -> "DataFrame":
    return frames.table_frame([*map(list, rows[:1]), *(list(row.values()) for row in rows)])
