"""A release's certificate is written once, while its lot is as it was released."""

from collections.abc import Sequence

from edge.qc import controls
from edge.records import Lot, Result
from edge.store import Store


def issue(store: Store, lot: Lot, runs: Sequence[Result]) -> None:
    """A hub writes its copy of a unit's once it holds the very same runs and controls."""
    for release in lot.releases:
        if release.superseded or store.certificates.get(release.number):
            continue
        held = {run.id: run for run in store.records.some(release.controls)}
        if len(held) < len(release.controls):
            continue
        from edge import reports  # slow to import

        near = [held[id] for id in release.controls]
        content = {"found": lot, "results": runs, "controls": near, "release": release}
        store.certificates.keep(release.number, reports.render("lot", made=release.time, **content))


def controls_around(store: Store, results: Sequence[Result], *, by_unit: bool) -> list[Result]:
    """All in a unit's own store is its own, by whatever name."""
    by_owner: dict[str | None, list[Result]] = {}
    for result in sorted(results, key=lambda result: result.sequence):
        by_owner.setdefault(result.unit if by_unit else None, []).append(result)
    found = []
    for unit, runs in sorted(by_owner.items()):
        near = store.records.controls_spanning(runs[0].sequence, runs[-1].sequence, unit)
        found += controls.around(runs, near)
    return found
