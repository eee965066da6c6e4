"""Records of release 0.1.0, which said in words what later ones say in fields."""

from msgspec.structs import replace

from edge.records.doubts import Cause, Doubt
from edge.records.results import Result
from edge.records.setup import Method

_VOIDING_NOTES = ("too few", "the sensors have drifted", "the paper's method ignores")
_LABELLING = ("labelled", "left the library")


def upgraded(result: Result) -> Result:
    if result.unit_id:
        return result
    voiding = [note for note in result.notes if note.startswith(_VOIDING_NOTES)]
    history = [
        replace(change, fields=("taught", "known_as", "specimen"))
        if change.what.startswith(_LABELLING) and not change.fields
        else change
        for change in result.history
    ]
    return replace(
        result,
        doubts=result.doubts or tuple(Doubt(Cause.NOTED, {"words": note}) for note in voiding),
        known_as=result.known_as or result.taught,
        history=tuple(history),
    )


def method_of(result: Result) -> Method:
    """Such a unit tells its method only in its results, as "paper, k=1"."""
    name, _, rest = result.method.partition(", k=")
    k, _, per_class = rest.partition(", ")
    return Method(
        name="paper" if name == "paper" else "learned",
        k=int(k) if k.isdecimal() else None,
        significance=result.significance or Method().significance,
        per_class=bool(per_class),
    )
