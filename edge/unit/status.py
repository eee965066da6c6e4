"""What a unit says of itself."""

import time

from edge import __version__, updates
from edge.lab.lab import Lab
from edge.records import Phase, Status, Underway
from edge.unit import disk
from edge.unit.instrument import WASHING, Entered
from edge.unit.job import Job

_ENTRIES = 20  # of the worklist, so that a status fits one message


def status_of(
    lab: Lab, state: Entered, job: Job | None = None, *, simulated: bool, trouble: str = ""
) -> Status:
    store, libraries = lab.store, lab.libraries()
    current, worklist = (
        next(info for info in libraries if info.current),
        store.worklist.entries(_ENTRIES),
    )
    return Status(
        state=state.phase,
        detail=trouble if trouble and state.phase is Phase.READY else state.detail or trouble,
        software=__version__,
        unit_id=store.db.identity,
        names=tuple(lab.home.names),
        simulated=simulated,
        running=_underway(job) if job else None,
        washing=state.detail == WASHING and not trouble,
        latest=None if trouble else store.records.newest_id(),
        libraries=tuple(libraries),
        library_size=current.size,
        without=current.without,
        drift=current.drift or bool(current.unfit),
        worklist=tuple(worklist),
        next=worklist[0] if worklist else None,
        queued=len(store.worklist),
        warnings=tuple(lab.warnings()),
        update=updates.outcome(),
        backlog=len(store.outbox),
        disk_free_mb=disk.free_mb(store),
        time=round(time.time(), 1),
    )


def _underway(job: Job) -> Underway:
    by_syringe, baseline_s = job.setup.injection == "syringe", job.setup.baseline_s
    return Underway(id=job.id, details=job.details, by_syringe=by_syringe, baseline_s=baseline_s)


def stamp_of(lab: Lab) -> object:
    """Changes when another thread or process does something that the status tells."""
    return lab.store.db.get("changed"), lab.store.db.get("link"), updates.outcome()
