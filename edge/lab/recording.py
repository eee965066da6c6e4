"""From a measurement that is safely stored to its result."""

from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import asdict, replace

from edge.errors import EnoseError
from edge.library import Admission, Library, teachable
from edge.qc.review import Review, with_outcome
from edge.records import Assessment, Change, Result, Setup, Verdict, noted
from edge.store.running import Measurement
from edge.traces import Trace, checks

if TYPE_CHECKING:
    from edge.library.assessor import Assessor

_LARGEST = 48_000  # bytes, so that a result and its later history fit one message
_CLASSIFIED = (Verdict.IDENTIFIED, Verdict.AMBIGUOUS, Verdict.UNKNOWN)


def record(assessor: "Assessor", measurement: Measurement) -> Result:
    """Safe to repeat after a failure: nothing is kept of an attempt that raised."""
    (draft, packed, finished), library = measurement, assessor.library
    review = Review(library.store, library.config.protocol.blank_limit)
    if not (finished and packed and draft.setup):
        declined = assessor.declined(Verdict.INVALID, draft.reason, draft.setup)
        return review.add(replace(draft, **asdict(declined)), packed)

    trace, setup, kind = Trace.unpack(packed), library.as_used(draft.setup), draft.ticket.kind
    assessment, responses = _assess(assessor, trace, setup, draft), tuple[float, ...]()
    valid = assessment.verdict is not Verdict.INVALID
    if draft.is_control and valid:
        responses = tuple(checks.responses(trace, setup).round(5).tolist())
    unfit = assessor.unfit(draft.sensor_period)  # before the store is locked, as it may take long
    with library.store.db.write():
        if assessment.verdict in _CLASSIFIED:
            # A class that is being taught may be new, which is no drift.
            if kind == "sample" and draft.sensor_period == assessor.period and not unfit:
                assessor.observe(trace, setup, draft.specimen)
            assessment = assessor.qualify(assessment, draft.sensor_period)
        taught = _admitted(library, draft, setup) if kind == "training" and valid else None
        if taught and assessment.drift:
            assessor.guarantee.learn(draft.id, assessment, taught)
        result = replace(
            draft, **asdict(assessment), setup=setup, responses=responses, taught=taught
        )
        if draft.ticket.amount is not None:
            unit = library.settings.amount_unit
            result = replace(result, known_amount=draft.ticket.amount, amount_unit=unit)
        return review.add(result, packed)


def reclassify(assessor: "Assessor", result: Result, change: Change) -> Result:
    """By today's library and sensors. The earlier assessment stays in the record."""
    library = assessor.library
    if result.taught or result.is_control or result.voided or not result.setup:
        raise EnoseError(
            f"{result.id[:8]} is a control, void or in a library, so it is left as it is"
        )
    trace, setup = (
        Trace.unpack(library.store.records.trace_of(result)),
        library.as_used(result.setup),
    )
    if not setup.stopped and trace.time_s[-1] < setup.duration_s - 2.5 / setup.rate_hz:
        raise EnoseError(f"{result.id[:8]} did not run to its end")
    fresh = asdict(assessor.assess_again(result, trace, setup))

    def again(old: Result) -> Result:
        earlier = Assessment(**{name: getattr(old, name) for name in fresh})
        if asdict(earlier) == fresh:
            return old
        new = replace(old, **fresh, setup=setup, earlier=(*old.earlier, earlier))
        if library.name != old.library_of:
            new = replace(new, ticket=replace(old.ticket, library=library.name))
        if len(msgspec.json.encode(new)) > _LARGEST:
            raise EnoseError(f"{old.id[:8]} has no room to keep another earlier answer")
        return noted(old, with_outcome(new), replace(change, what="classified again"))

    return library.store.records.revise([result.id], again)[0]


def _assess(assessor: "Assessor", trace: Trace, setup: Setup, draft: Result) -> Assessment:
    least = assessor.library.config.protocol.min_response
    if teachable.is_clean_zero(trace, setup, least, draft.ticket.amount):
        reason = "it gave no response, as clean air does: if it should have, void it"
        return assessor.declined(Verdict.UNCLASSIFIED, reason, setup)
    if (kind := draft.ticket.kind) != "blank":
        return assessor.assess(trace, setup, draft.sensor_period, teaching=kind != "sample")
    if problem := assessor.problem(trace, setup, blank=True):
        return assessor.declined(Verdict.INVALID, problem, setup)
    return assessor.declined(Verdict.UNCLASSIFIED, "it is a blank", setup)


def _admitted(library: Library, draft: Result, setup: Setup) -> str | None:
    """The library may have changed while this was measured. Its verdict then says how."""
    if library.refusal(setup):
        return None
    return Admission(library, confirmed=True).admit(str(draft.ticket.expected), setup)
