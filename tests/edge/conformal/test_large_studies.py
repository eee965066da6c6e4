from dataclasses import replace

import pytest

from edge.conformal import studies, transfer
from edge.records import Method
from tests.support import blobs

METHODS = pytest.mark.parametrize("method", [Method(), Method("paper")], ids=str)


@pytest.mark.parametrize(
    ("method", "classes", "each", "tried"),
    [
        (Method(), 10, 1000, 10_000),
        (Method(), 10, 3000, 3000),
        (Method(), 2000, 3, 900),
        (Method("paper"), 10, 700, 7000),
        (Method("paper"), 10, 3000, 1500),
    ],
)
def test_a_study_says_when_it_tries_only_some_samples(method, classes, each, tried):
    samples = blobs(classes, each, width=1)
    groups = studies.held_out(samples, method)
    assert sum(map(len, groups)) == tried
    stated = f"trying {tried:,} of the {len(samples):,} samples" in studies.describe(
        samples, groups
    )
    assert stated == (tried < len(samples))


@METHODS
def test_the_samples_that_are_tried_still_face_the_whole_library(method):
    samples = blobs(each=7, spread=0.8)
    groups = studies.held_out(samples, method)
    whole = list(studies.leave_one_out(samples, method, groups))
    assert list(studies.leave_one_out(samples, method, groups[4:7])) == whole[4:7]


def test_a_part_of_a_fleet_s_library_keeps_its_smallest_unit(monkeypatch):
    monkeypatch.setattr(transfer, "_MOST_SAMPLES", 200)
    samples = replace(blobs(each=104), periods=["a"] * 150 + ["b"] * 150 + ["c"] * 12)
    found = transfer.study(samples, Method())
    assert {unit: row["n"] for unit, row in found["by_unit"].items()} == {
        "a": 102,
        "b": 102,
        "c": 12,
    }
    assert found["notes"] == ["units were left out of a part of the library, of 216 samples"]
