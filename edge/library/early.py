"""A library's early looks at a run, and its rule for ending one."""

import threading
import zlib
from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from edge import features
from edge.conformal import rehearsal, stopping, untaught
from edge.conformal.model import Samples
from edge.conformal.stopping import Rule
from edge.library import Library
from edge.library.cache import samples_of
from edge.records import Setup
from edge.store.database import StoreError
from edge.store.index import encode

PROVISIONAL = (0.3, 0.6)  # of the reaction
_LOOKS = (0.1, 0.15, 0.2, 0.3, 0.45, 0.6)
_SOONEST_S = 12.0  # until then the onset itself is not settled
_MOST_CHANGED = 0.05  # of the samples, before the rule is calibrated again
_calibrating = threading.Lock()


class _Kept(Struct):
    """Calibrating takes seconds, so its outcome outlives a restart, and a few new samples."""

    basis: str = ""
    members: frozenset[int] = frozenset()
    rule: Rule | None = None


def looks_s(reaction_s: float | None, window: float) -> list[float]:
    """In seconds after the onset."""
    looks = {share: round(share * (reaction_s or window), 1) for share in _LOOKS}
    return [
        look
        for share, look in looks.items()
        if look < window and (look >= _SOONEST_S or share in PROVISIONAL)
    ]


def is_provisional(look_s: float, setup: Setup) -> bool:
    return any(look_s == round(share * (setup.reaction_s or 0), 1) for share in PROVISIONAL)


def rule(library: Library, whole: Samples, window: float, looks: Sequence[float]) -> Rule | None:
    """None if runs cannot safely end early."""
    rows = [row for row in library.members.rows() if not row.stopped]
    if len(rows) < stopping.FEWEST_SAMPLES:
        return None
    members = {zlib.crc32(encode((r.id, r.taught, r.specimen, r.amount)).encode()) for r in rows}
    classes = sorted({(row.taught, row.amount is not None) for row in rows})
    basis = encode(
        (
            features.VERSION,
            library.method,
            library.without,
            library.period(),
            window,
            looks,
            classes,
        )
    )
    db, key = library.store.db, f"stopping rule of {library.name.casefold()}"
    with _calibrating:
        kept = _Kept()
        with suppress(msgspec.DecodeError):  # it is only a cache
            kept = msgspec.json.decode(db.get(key) or "{}", type=_Kept)
        if kept.basis != basis or len(kept.members ^ members) > _MOST_CHANGED * len(members):
            cut = cut_short(library, whole, window, looks)
            kept = _Kept(
                basis, frozenset(members), stopping.calibrate(cut, library.method, library.period())
            )
            with suppress(StoreError):
                db.put(key, encode(kept))
    return kept.rule


def cut_short(
    library: Library, whole: Samples, window: float, looks: Sequence[float]
) -> dict[float, Samples]:
    """As much of the library as a rehearsal takes: at each look, and then whole."""
    windows = [*(look for look in looks if look >= _SOONEST_S), window]
    cut = samples_of(library, windows, only=rehearsed(library, whole))
    return dict(zip(windows, cut, strict=True))


def rehearsed(library: Library, whole: Samples) -> set[str]:
    """The ids of a fair part of it, with every class, and of its latest short runs."""
    part = whole.thinned(untaught.MOST_SAMPLES, library.period())
    lacking = set(whole.labels) - set(part.labels)
    rest = [id for id, label in zip(whole.ids, whole.labels, strict=True) if label in lacking]
    short = [row.id for row in library.members.rows() if row.stopped]
    return {*part.ids, *rest, *short[-rehearsal.MOST_SHORT :]}
