"""Is a recording from the same rig and protocol as a library?"""

from collections.abc import Sequence

from edge.records import Method, Setup

_HAND_STOPPED = 1.25  # files may differ in length by this factor


def mismatch(library: Sequence[Setup], new: Setup, method: Method) -> str | None:
    """How `new` differs from the library's rig or protocol, if that matters."""
    longest = max((setup.reaction_s or setup.duration_s for setup in library), default=0)
    cuts = method.traits.timed and new.reaction_s is not None and new.reaction_s <= longest
    for setup in library:
        for what, (theirs, ours) in _facts(setup, new, cuts).items():
            if theirs != ours and str(theirs).casefold() != str(ours).casefold():
                return (
                    f"the library is from another rig or protocol: {what} is {ours} here but "
                    f"{theirs} in the library; match it, or use another library with --library"
                )
    return None


def _facts(library: Setup, new: Setup, cuts: bool) -> dict[str, list[object]]:
    both = library, new
    files = [setup.origin == "file" for setup in both]
    facts: dict[str, list[object]] = {
        "the number of sensors": [len(s.sensors) for s in both],
        "the source": ["simulated" if s.origin == "simulated" else "real" for s in both],
        "the signal": ["raw" if s.signal == "raw" else "resistance" for s in both],
    }
    if not (library.baseline_found or new.baseline_found):
        facts["baseline_s"] = [s.baseline_s for s in both]
    # A logger's column names are not the rig's sensor names, and some files have none.
    named = files[0] == files[1] and not any(s.sensors[0].startswith("column") for s in both)
    if named or len({tuple(sorted(map(str.casefold, s.sensors))) for s in both}) == 1:
        for n, names in enumerate(zip(library.sensors, new.sensors, strict=False), 1):
            facts[f"sensor {n}"] = list(names)
    if not any(files):
        for key in (
            "injection",
            "pump_s",
            "circuit_v",
            *(() if cuts else ("reaction_s", "duration_s")),
        ):
            facts[key] = [getattr(s, key) for s in both]
    elif not cuts and not 1 / _HAND_STOPPED < new.duration_s / library.duration_s < _HAND_STOPPED:
        facts["the length in seconds"] = [round(s.duration_s) for s in both]
    return facts
