"""Take in another unit's library."""

from pathlib import Path

from msgspec.structs import replace

from edge.config import Config
from edge.errors import EnoseError
from edge.files.archive import read_library
from edge.library import Analyst
from edge.provenance import now, stamp
from edge.records import Change, Result, Verdict
from edge.store import Store
from edge.traces import Trace
from edge.traces.compatibility import mismatch

_FLEET = "the fleet's library"


def load_library(
    store: Store, config: Config, unit: str, path: Path, *, fleet: bool = False
) -> int:
    """Returns how many samples were new. The fleet's library also replaces its earlier self."""
    analyst, setups = Analyst(store, config), store.library.setups()
    declined = analyst.library().declined(Verdict.UNCLASSIFIED, "imported for the library")
    if fleet:  # nobody is there to notice that it does not fit the rig
        setups.append(config.setup(simulated=config.sim.enabled))
    offered: dict[str, Result] = {}
    for result, packed in read_library(path):
        if not (result.setup and result.taught):
            raise EnoseError(f"{path}: sample {result.id} has no label")
        problem = mismatch(setups[: len(setups) - fleet], result.setup, config.method)
        problem = problem or (
            mismatch([result.setup], setups[-1], config.method) if fleet else None
        )
        if problem := problem or analyst.problem(Trace.unpack(packed), result.setup):
            raise EnoseError(f"{path}: sample {result.id[:8]}: {problem}")
        if not offered and not fleet:
            setups.append(result.setup)
        offered[result.id] = result

    known = {
        result.id: result
        for result in store.records
        if result.id in offered or result.source == _FLEET
    }
    source = _FLEET if fleet else path.name
    added = store.records.add(
        (
            stamp(
                declined, r.id, unit, r.setup, source=source, taught=r.taught, specimen=r.specimen
            ),
            packed,
        )
        for r, packed in read_library(path)
        if r.id not in known
    )

    def follow(old: Result) -> Result:
        new = offered.get(old.id)
        changed = replace(old, taught=new and new.taught, specimen=(new or old).specimen)
        what = f"labelled {changed.taught}, was {old.taught}" if new else "left the library"
        return (
            old
            if changed == old
            else replace(changed, history=(*old.history, Change(now(), source, what)))
        )

    ids = [
        id
        for id, r in known.items()
        if (fleet or id in offered) and store.records.trace(id, r.unit)
    ]
    store.records.revise(ids, follow)
    return len(added)
