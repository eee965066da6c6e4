"""The real data sets, read once."""

from functools import cache

import numpy as np

from edge.config import Config
from edge.conformal import studies
from edge.conformal.classifier import Classifier
from edge.conformal.model import Samples
from edge.features import extract
from edge.files.lists import read_manifest
from edge.files.recordings import ImportOptions, read_recording
from edge.files.tables import read_table
from edge.records import Method, window_s
from tests.support import DATA


@cache
def recordings(name):
    reading = ImportOptions(Config().setup(), 3.7, 8, "3-8", "ohms")
    return [
        read_recording(row.path, reading) for row in read_manifest(DATA / name / "manifest.csv")
    ]


@cache
def samples(name):
    if name != "wine":
        return read_table(DATA / name / "features.csv")
    rows, window = read_manifest(DATA / "wine/manifest.csv"), window_s([recordings(name)[0].setup])
    features = [extract(trace, setup, Method(), window) for trace, setup, _ in recordings(name)]
    labels, specimens = [row.label for row in rows], [row.specimen for row in rows]
    return Samples(np.array(features), labels, [row.path.name for row in rows], specimens)


def one_class_rates(samples):
    """For each class as the whole library: genuine samples accepted, and foreign ones refused."""
    accepted, refused, labels = [], [], np.array(samples.labels)
    for label in sorted(set(samples.labels)):
        own = samples.take(np.flatnonzero(labels == label))
        accepted.append(
            np.mean([t.verdict == "identified" for t in studies.leave_one_out(own, Method())])
        )
        library, foreign = Classifier(own, Method()), samples.features[labels != label]
        refused.append(np.mean([library.assess(x).verdict != "identified" for x in foreign]))
    return accepted, refused
