"""A stocked lab, made without running the rig."""

from edge.lab import recording
from edge.records import RunDetails
from edge.store.running import Measurement
from tests.support import record, synthetic

ODOURS = {
    "tea": (0.5, 0.3, 0.8, 0.4),
    "coffee": (0.8, 0.6, 0.3, 0.4),
    "cocoa": (0.3, 0.8, 0.5, 0.7),
    "weak tea": (0.25, 0.3, 0.8, 0.4),
}
TYPICAL = 100  # a seed whose sample is typical of its class


def stock(lab, labels=("tea", "coffee"), each=12, library=None):
    """Ids are the label and a number, such as tea3."""
    drafts = []
    for number, label in enumerate(labels):
        for n in range(each):
            trace = synthetic(ODOURS[label], seed=each * number + n)[0]
            details = RunDetails(kind="training", library=library)
            draft = record(lab.home.unit, id=f"{label}{n}", taught=label, ticket=details)[0]
            drafts.append((draft, trace.pack()))
    return lab.store.records.add(drafts)


def run(lab, odour, id=None, seed=TYPICAL, **details):
    """One measurement, judged and stored as the service would."""
    trace, setup = synthetic(ODOURS[odour], seed)
    said = {"id": id} if id else {}
    draft = record(lab.home.unit, ticket=RunDetails(**details), setup=setup, **said)[0]
    assessor = lab.assessor(lab.library(draft.library_of))
    result = recording.record(assessor, Measurement(draft, trace.pack(), finished=True))
    lab.changed()
    return result


def set_limits(lab, name="ethanol"):
    return [run(lab, "tea", seed=n, kind="standard", sample=name) for n in range(5)]
