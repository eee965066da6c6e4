"""What can be asked of a lab. A unit and a hub answer alike."""

import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import asdict

from edge.errors import EnoseError
from edge.lab.fleet import Fleet
from edge.lab.home import Home
from edge.lab.people import People
from edge.library import Library
from edge.library.catalogue import Catalogue
from edge.link import state as link_state
from edge.qc import certificates, controls
from edge.qc.register import Register
from edge.records import (
    Filter,
    JournalEntry,
    LibraryInfo,
    Lot,
    Result,
    RunDetails,
    Status,
    clean_label,
)

if TYPE_CHECKING:
    from edge.files.lists import Listed
    from edge.files.recordings import ImportOptions
    from edge.library.assessor import Assessor
    from edge.library.collection import Collection
    from edge.library.validation import Progress, Study, Validation
    from edge.reports.charts import Chart
    from edge.traces import Trace

_FITTED = 2  # libraries that are kept in memory


class Questions:
    """Whatever needs NumPy or the kernels is imported on first use, so that the rest is quick."""

    def __init__(self, home: Home | Path | str | None = None, *, hub: bool | None = None) -> None:
        """Without `hub`, it is the hub's if the folder holds a hub and no unit's results."""
        self.home = home if isinstance(home, Home) else Home(home)
        self.is_hub = self.home.is_hub if hub is None else hub
        self.store = self.home.hub_store if self.is_hub else self.home.store
        self.register = Register(self.store, publish=not self.is_hub)
        self.people, self.fleet = People(self.store), Fleet(self.store)
        self.judging = threading.RLock()  # held while an assessor is in use
        self._assessors: dict[object, Assessor] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.home.__exit__()

    def results(self, *, last: int | None = None, **filters: Any) -> list[Result]:
        """The oldest first. The filters are those of `Filter`."""
        chosen = self.chosen(**filters)
        if last:
            return [result for _, result in reversed(self.store.records.page(last, chosen))]
        return list(self.store.records.matching(chosen))

    def result(self, id: str, unit: str | None = None) -> Result:
        """By the start of its id."""
        return self.store.records.find(id, unit if self.is_hub else None)

    def trace(self, result: Result) -> "Trace":
        from edge.traces import Trace

        return Trace.unpack(self.store.records.trace_of(result))

    def lots(self, *, last: int | None = None, **filters: Any) -> list[Lot]:
        return self.register.matching(self.chosen(**filters), last=last)

    def count(self, **filters: Any) -> int:
        return self.store.records.count(self.chosen(**filters))

    def lot(self, name: str) -> Lot:
        return self.register.get(name)

    def worklist(self, unit: str | None = None) -> list[RunDetails]:
        """A hub knows only the first entries."""
        return list(self.status(unit).worklist) if self.is_hub else self.store.worklist.entries()

    def controls(self, unit: str | None = None) -> list[Result]:
        return self.store.records.controls(self.whose(unit))

    def standards(self, unit: str | None = None) -> dict[str, list[Result]]:
        runs = self.controls(unit)
        return controls.by_standard([run for run in runs if run.ticket.kind == "standard"])

    def changes(self, unit: str | None = None) -> list[tuple[str, JournalEntry]]:
        """By unit, to worklists and libraries' settings. A run's own are in its history."""
        entries = self.store.notices.journal(unit if self.is_hub else None)
        return [(name or self.home.unit, entry) for name, entry in entries]

    def status(self, unit: str | None = None) -> Status:
        name = self.whose(unit) or self.home.unit
        if not (found := self.store.fleet.statuses(name).get(name)):
            raise EnoseError(f"{name} has not reported yet")
        return found

    def libraries(self, unit: str | None = None) -> list[LibraryInfo]:
        told = self.store.fleet.statuses(self.whose(unit)).values() if self.is_hub else ()
        if infos := [info for status in told for info in status.libraries]:
            return infos
        return [library.info() for library in self.catalogue(unit).all()]

    def library(self, name: str | None = None, unit: str | None = None) -> Library:
        """With no name, the current one."""
        return self.catalogue(unit).get(name)

    def catalogue(self, unit: str | None = None) -> Catalogue:
        return Catalogue(self.store, self.home.config, self.whose(unit))

    def contents(self, library: Library) -> dict[str, Any]:
        """What it holds, and what it needs."""
        from edge.conformal.advice import survey
        from edge.conformal.verdicts import samples_needed

        with self.judging:
            assessor, method = self.assessor(library), library.method
            samples, unfit = assessor.samples(), "" if self.is_hub else assessor.unfit()
        counts, needed = (
            library.members.counts(),
            samples_needed(min(method.significance, method.novelty)),
        )
        info = next(info for info in self.libraries(library.unit) if info.name == library.name)
        return {
            "name": library.name,
            "size": len(samples),
            "classes": {c: {"samples": n, "specimens": m} for c, (n, m) in counts.items()},
            "samples_needed": max(0, needed - len(samples)),
            "passed_over": sorted({row.id for row in library.members.rows()} - set(samples.ids)),
            "drift": info.drift,
            "unfit": info.unfit if self.is_hub else unfit,
            "portable": library.settings.portable,
            "significance": assessor.guarantee.level,
            **(asdict(survey(samples)[0]) if len(samples) > 1 else {}),
        }

    def assessor(self, library: Library) -> "Assessor":
        from edge.library.assessor import Assessor

        key = library.name, library.unit, library.method
        with self.judging:
            assessor = self._assessors.pop(key, None) or Assessor(library)
            assessor.follow(library)
            self._assessors = dict([*self._assessors.items(), (key, assessor)][-_FITTED:])
            return assessor

    def read(
        self, files: Iterable["Listed"], options: "ImportOptions", library: Library
    ) -> "Collection":
        """As an import would, storing nothing."""
        from edge.library.collection import Collection

        return Collection(files, options, library.without, library.config.protocol.min_response)

    def classify(
        self,
        files: Iterable[Path],
        options: "ImportOptions",
        library: Library,
        table: Path | None = None,
    ) -> Iterator[Result]:
        """Recordings, or tables' rows, by the library or by a `table` in its place."""
        from edge.library.classifying import FileClassifier

        classifier = FileClassifier(self.assessor(library), library.unit or self.home.unit, table)
        for path in files:
            yield from classifier.classify(Path(path), options)

    def validate(
        self,
        library: Library,
        table: Path | None = None,
        study: "Study | None" = None,
        **more: "Progress",
    ) -> "Validation":
        from edge.files.tables import read_table
        from edge.library.validation import Validation

        return Validation(read_table(table) if table else library, library.method, study, **more)

    def import_options(self, library: Library | None, **given: Any) -> "ImportOptions":
        """What is not given is taken to be as in the library's files, or else as on the rig."""
        from edge.files.recordings import ImportOptions

        files = [s for s in library.members.setups() if s.origin == "file"] if library else []
        config = library.config if library else self.home.config
        return ImportOptions(files[0] if files else config.setup(), **given)

    def trace_chart(self, result: Result) -> "Chart | str":
        """The chart, or why there is none."""
        from edge.reports import charts

        if not (result.setup and result.trace_sha256):
            return "there is no trace"
        try:
            return charts.trace(self.trace(result), result.setup)
        except EnoseError as error:
            return str(error)

    def results_csv(self, results: list[Result]) -> str:
        from edge.files.export import results_csv

        self.register.refresh()
        names = {result.ticket.lot.casefold() for result in results if result.ticket.lot}
        return results_csv(results, self.store.lots.named(names))

    def result_report(self, result: Result) -> str:
        from edge import reports

        chart, near = self.trace_chart(result), self.controls_around([result])
        return reports.render("result", result=result, chart=chart, controls=near)

    def lot_report(self, name: str) -> str:
        """Its certificate, if it is released."""
        from edge import reports

        runs = self.register.runs(lot := self.lot(name))
        for release in lot.releases:
            if not release.superseded and (issued := self.store.certificates.get(release.number)):
                return issued
        near = self.controls_around(runs)
        return reports.render("lot", found=lot, results=runs, controls=near, release=None)

    def certificate(self, number: str) -> str:
        """As it was issued, whatever has happened to its lot since."""
        if not (issued := self.store.certificates.get(clean_label(number, "number").upper())):
            raise EnoseError(f"certificate {number} is not stored here: see `enose lots`")
        return issued

    def library_report(self, library: Library, survey: dict[str, Any] | None = None) -> str:
        from edge import reports

        survey = survey or self.validate(library).survey()
        unit, setup = library.unit or self.home.unit, library.setups()[0]
        return reports.render("library", unit=unit, library=library, survey=survey, setup=setup)

    def warnings(self) -> list[str]:
        """What keeps this unit's corrections from having their effect at a hub."""
        return [] if self.is_hub else link_state.warnings(self.store)

    def whose(self, unit: str | None) -> str | None:
        """The hub's unit that is meant. All in a unit's own store is its own, by whatever name."""
        if not self.is_hub:
            return None
        if unit and self.store.fleet.statuses(unit):
            return unit
        names = self.store.fleet.names()
        if unit in names or (not unit and len(names) == 1):
            return unit or names[0]
        raise EnoseError(f"give --unit, one of {', '.join(names[:20]) or 'its units'}")

    def chosen(self, **filters: Any) -> Filter:
        if not self.is_hub and filters.get("unit") == self.home.unit:
            del filters["unit"]
        return Filter(**{key: value for key, value in filters.items() if value})

    def controls_around(self, results: list[Result]) -> list[Result]:
        return certificates.controls_around(self.store, results, by_unit=self.is_hub)
