"""Does a library know the sensors as they are today? And what must be measured, so that it does?"""

from collections import Counter

from msgspec.structs import replace

from edge.errors import EnoseError
from edge.library import Library
from edge.library.catalogue import Catalogue
from edge.library.guarantee import Guarantee
from edge.records import FEWEST_FRESH, MOST_FRESH, Filter, RunDetails, new_id

_REMEDY = "run `enose recalibrate`"


def missing(library: Library, period: str) -> list[str]:
    """The classes to measure before it can be tried in that period: each once, and five in all."""
    counts = library.members.specimens_by_period()
    if set(counts) <= {period} or library.settings.portable:
        return []
    fresh = Counter(dict.fromkeys(library.members.counts(), 0) | counts.get(period, {}))
    return _more(fresh, each=1)


def shortfall(library: Library, period: str) -> str:
    if not (count := len(missing(library, period))):
        return ""
    return f"it needs {count} more known samples from these sensors: {_REMEDY}"


def failure(reason: str) -> str:
    return reason and f"{reason}: {_REMEDY} again"


def recalibrate(catalogue: Catalogue, library: Library, *, afresh: bool) -> str:
    """Queue what is needed, ahead of all else. Asked twice, it carries on. Returns what it did."""
    store, said = library.store, f"library {library.name}"
    if not len(library.members):
        raise EnoseError(f"{said} is empty: teach it, or import one")
    unfit = shortfall(library, library.period()) or store.libraries.unfit(library.name)
    if afresh or Guarantee(library).in_doubt or not unfit:
        if not afresh and _is_just_done(library):
            return f"{said} is fit again; after another change of sensors, add --new-period"
        library = _begin_period(catalogue, library)
        said += f": sensor period {store.libraries.period()} begins"

    counts = library.members.specimens_by_period().get(library.period(), {})
    fresh = Counter(dict.fromkeys(library.members.counts(), 0) | counts)
    wanted = missing(library, library.period()) or _more(fresh, each=min(fresh.values()) + 1)
    waiting = store.worklist.entries()
    queued = [run for run in waiting if (run.kind, run.library_of) == ("training", library.name)]
    new = Counter(wanted) - Counter(str(run.expected) for run in queued)
    runs = [
        RunDetails(id=new_id(), kind="training", expected=label, library=library.name)
        for label in new.elements()
    ]
    store.worklist.replace([*runs, *waiting])
    return f"{said}; measure {len(wanted)} known samples, which are queued: {', '.join(wanted)}"


def review(library: Library) -> None:
    """Note what counts alone can tell. The next run also tries the samples."""
    library.store.libraries.save_unfit(library.name, shortfall(library, library.period()))


def _more(fresh: Counter[str], each: int) -> list[str]:
    """Of very many classes, twenty stand for the rest."""
    fresh = Counter(dict(fresh.most_common(MOST_FRESH)))
    wanted = []
    while min(fresh.values()) < each or fresh.total() < FEWEST_FRESH:
        wanted.append(label := min(fresh, key=fresh.__getitem__))
        fresh[label] += 1
    return sorted(wanted)


def _is_just_done(library: Library) -> bool:
    """Then the question is whether it worked."""
    periods = library.members.specimens_by_period()
    latest = library.store.records.page(1, Filter(library=library.name))[0][1]
    mixed = len(periods) > 1 and library.period() in periods
    return mixed and latest.ticket.kind == "training" and not Guarantee(library).in_doubt


def _begin_period(catalogue: Catalogue, library: Library) -> Library:
    """The sensors are the unit's, so every library is concerned."""
    library.store.leave_format_1()
    library.store.libraries.begin_period(library.store.libraries.period() + 1)
    for other in catalogue.all():
        if other.settings.portable and (other.name == library.name or Guarantee(other).in_doubt):
            other = catalogue.save(replace(other.settings, portable=False))
        Guarantee(other).reset()
        review(other)
    return catalogue.get(library.name)
