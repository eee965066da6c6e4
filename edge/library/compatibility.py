"""Is a recording from the same rig and protocol as a library?"""

from collections.abc import Sequence

from edge.records import Method, Setup

_HAND_STOPPED = 1.25  # files may differ in length by this factor
Facts = dict[str, list[object]]  # the library's, and the new one's


def mismatch(library: Sequence[Setup], new: Setup, method: Method) -> str | None:
    """How `new` differs from the library's rig or protocol, if that matters."""
    longest = max((setup.reaction_s or setup.duration_s for setup in library), default=0)
    cuts = method.traits.timed and (new.reaction_s or 0) <= longest
    for setup in library:
        for what, (theirs, ours) in (
            _of_the_rig(setup, new) | _of_the_protocol(setup, new, cuts)
        ).items():
            if theirs != ours and str(theirs).casefold() != str(ours).casefold():
                return (
                    f"the library is from another rig or protocol: {what} is {ours} here but "
                    f"{theirs} in the library; match it, or use another library with --library"
                )
    return None


def _of_the_rig(library: Setup, new: Setup) -> Facts:
    both = library, new
    facts: Facts = {
        "the number of sensors": [len(s.sensors) for s in both],
        "the source": ["simulated" if s.origin == "simulated" else "real" for s in both],
        "the signal": ["raw" if s.signal == "raw" else "resistance" for s in both],
        "the list of sensors that give differences": [list(s.differences) for s in both],
    }
    # A logger's column names are not the rig's sensor names, and some files have none.
    alike = (library.origin == "file") == (new.origin == "file")
    named = alike and not any(s.sensors[0].startswith("column") for s in both)
    if named or len({tuple(sorted(map(str.casefold, s.sensors))) for s in both}) == 1:
        for n, names in enumerate(zip(library.sensors, new.sensors, strict=False), 1):
            facts[f"sensor {n}"] = list(names)
    return facts


def _of_the_protocol(library: Setup, new: Setup, cuts: bool) -> Facts:
    """`cuts` says that the longer recording can be cut to the shorter."""
    both = library, new
    if "file" not in (library.origin, new.origin):
        keys = ["baseline_s", "injection", "pump_s", "circuit_v"]
        if not cuts:
            keys += ["reaction_s", "duration_s"]
        return {key: [getattr(s, key) for s in both] for key in keys}
    if cuts or 1 / _HAND_STOPPED < new.duration_s / library.duration_s < _HAND_STOPPED:
        return {}
    return {"the length in seconds": [round(s.duration_s) for s in both]}
