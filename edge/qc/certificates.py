"""A release's certificate is written once, while its lot is as it was released."""

from collections.abc import Sequence

from edge.qc import controls
from edge.records import Lot, Result
from edge.store import Store


def issue(store: Store, lot: Lot, runs: Sequence[Result], *, by_unit: bool) -> None:
    """A hub writes its copy of a unit's certificate once it holds the very same runs."""
    for release in lot.releases:
        if release.superseded or store.certificates.get(release.number):
            continue
        from edge import reports  # slow to import

        near = controls_around(store, runs, by_unit=by_unit)
        content = {"found": lot, "results": runs, "controls": near, "release": release}
        store.certificates.keep(release.number, reports.render("lot", made=release.time, **content))


def controls_around(store: Store, results: Sequence[Result], *, by_unit: bool) -> list[Result]:
    """All in a unit's own store is its own, by whatever name."""
    if not by_unit:
        return controls.around(results, store.records.controls())
    return [
        control
        for unit in sorted({result.unit for result in results})
        for control in controls.around(
            [result for result in results if result.unit == unit], store.records.controls(unit)
        )
    ]
