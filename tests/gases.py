"""The drift data set with its concentrations, and the trial that leaves each one out."""

import csv
import dataclasses
from functools import cache

import numpy as np

from edge.conformal.classifier import Classifier
from edge.records import Method
from tests import real
from tests.support import DATA


@cache
def batch(number):
    samples = real.samples("drift")
    with (DATA / "drift" / "ppm.csv").open() as file:
        ppm = {row["id"]: float(row["ppm"]) for row in csv.DictReader(file)}
    samples = dataclasses.replace(samples, amounts=[ppm[id] for id in samples.ids])
    return samples.take([n for n, id in enumerate(samples.ids) if id.startswith(f"b{number}-")])


def trials(number):
    """For each gas and each of its inner concentrations: the rest of that gas, and those rows."""
    for label in sorted(set(batch(number).labels)):
        gas = batch(number).with_amounts(label)
        amounts = np.array(gas.amounts)
        for level in np.unique(amounts)[1:-1]:
            yield tuple(gas.take(np.flatnonzero(r)) for r in (amounts != level, amounts == level))


def answers(taught, tried):
    """Rows of truth, estimate, low and high. The last three are NaN where there is no amount."""
    found = Classifier(taught, Method()).assess_many(tried.features)
    rows = [[one.amount, *(one.amount_interval or (None, None))] for one in found]
    return np.column_stack([tried.amounts, np.array(rows, dtype=float)])


def figures(rows):
    """The median relative error, the coverage, and the median and mean relative widths."""
    truth, estimate, low, high = rows.T
    widths, covered = (high - low) / truth, (low <= truth) & (truth <= high)
    return np.median(abs(estimate / truth - 1)), covered.mean(), np.median(widths), widths.mean()
