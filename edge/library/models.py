"""A library's fitted models, kept for as long as its samples stay the same."""

from edge.conformal.classifier import Classifier
from edge.library import Library, early
from edge.library.cache import samples_of

_MOST_HELD = 14_000  # samples in all of them together
_MOST_AT_A_LOOK = 2000


class Models:
    def __init__(self, library: Library) -> None:
        self.stamp: object = None
        self._held: dict[tuple[float, str, bool], tuple[object, Classifier]] = {}
        self.follow(library)

    def follow(self, library: Library) -> None:
        settings = library.without, library.method, library.settings.amount_unit
        self._library, self.stamp = library, (library.members.stamp(), settings)

    def whole(self, window: float, period: str) -> Classifier:
        return self._get(window, period, None)

    def look(self, look_s: float, window: float, period: str) -> Classifier:
        """A large library's looks use only the part that its stopping rule was tried on."""
        whole = self.whole(window, period)
        return self._get(look_s, period, whole if len(whole.samples) > _MOST_AT_A_LOOK else None)

    def _get(self, window: float, period: str, part_of: Classifier | None) -> Classifier:
        library, key = self._library, (window, period, bool(part_of))
        stamp, old = self._held.get(key, (None, None))
        if old and stamp == self.stamp:
            return old
        if old and not (old.method == library.method and old.method.traits.incremental):
            old = None
        self._make_room()
        only = early.rehearsed(library, part_of.samples) if part_of else None
        (samples,) = samples_of(library, [window], only=only)
        new = (
            old.updated(samples)
            if old
            else Classifier(samples, library.method, library.name, period)
        )
        self._held[key] = self.stamp, new
        return new

    def _make_room(self) -> None:
        """Before a model is loaded, so that a stale one is never held beside it."""
        held = {key: pair for key, pair in self._held.items() if pair[0] == self.stamp}
        while sum(len(c.samples) for _, c in held.values()) > _MOST_HELD and len(held) > 1:
            del held[min(held)]
        self._held = held
