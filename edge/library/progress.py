"""How far a library is from giving every verdict, and the case against a suspect sample."""

from typing import TYPE_CHECKING, NamedTuple

from edge.library import Library
from edge.records import Assessment, Method

if TYPE_CHECKING:
    from edge.conformal.model import Samples


class Progress(NamedTuple):
    classes: dict[str, tuple[int, int]]  # samples and specimens
    samples_needed: int
    specimens_needed: int
    each_needs: int  # specimens

    @property
    def samples(self) -> int:
        return sum(samples for samples, _ in self.classes.values())

    @property
    def specimens(self) -> int:
        return sum(specimens for _, specimens in self.classes.values())

    @property
    def thin(self) -> list[str]:
        return [label for label, (_, count) in self.classes.items() if count < self.each_needs]

    @property
    def is_usable(self) -> bool:
        enough = self.samples >= self.samples_needed and self.specimens >= self.specimens_needed
        return enough and not self.thin


def progress(library: Library) -> Progress:
    """From counts alone, so nothing is fitted."""
    from edge.conformal.verdicts import samples_needed, specimens_needed

    method = library.method
    return Progress(
        library.members.counts(),
        samples_needed(min(method.significance, method.novelty)),
        samples_needed(method.significance),
        specimens_needed(method),
    )


def case_against(samples: "Samples", id: str, method: Method) -> Assessment:
    """What the library makes of one of its own samples, when it lacks that one's specimen."""
    from edge.conformal.classifier import Classifier

    row, specimens = samples.ids.index(id), samples.separable().specimens
    others = [n for n, specimen in enumerate(specimens) if specimen != specimens[row]]
    rest = Classifier(samples.take(others), method, period=samples.period(row))
    return rest.assess(samples.features[row])
