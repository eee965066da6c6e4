"""Random tables, written in random dialects, read back with equal values."""

import csv
import io

import numpy as np
import pytest

from edge.config import Config
from edge.files.recordings import ImportOptions, read_recording
from edge.files.tables import read_table

NAMES = ["MQ3", "TGS 2600", "MS1100", "a,b", "x;y", 'the "big" one', "Gerät", "传感器"]


def write(path, header, rows, rng):
    def pick(*choices):
        return choices[rng.integers(len(choices))]

    separator, decimal = pick(*",;\t "), pick(".", ",")
    spelling = pick("{!r}", "{:.4f}", "{:.9E}")
    text = io.StringIO()
    ending = pick("\n", "\r\n", "\r", "\r\r\n", f"{separator}\n")
    quoting = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    writer = csv.writer(text, delimiter=separator, lineterminator="", quoting=quoting)
    text.write(pick("", f"Run 7, by the window{ending}{ending}", f"# saved at 09:00{ending}"))
    for row in [header, *rows]:
        writer.writerow(
            [c if isinstance(c, str) else spelling.format(c).replace(".", decimal) for c in row]
        )
        text.write(ending * pick(1, 1, 1, 2))
    path.write_text(text.getvalue(), pick("utf-8", "utf-8-sig", "utf-16"), newline="")


def random_table(rng):
    names = rng.permutation(NAMES)[: rng.integers(1, len(NAMES))].tolist()
    scale = 10.0 ** rng.integers(-1, 5, len(names))
    return names, np.round(rng.normal(2, 1, (rng.integers(4, 40), len(names))) * scale, 4)


@pytest.mark.parametrize("seed", range(5))
def test_recordings(tmp_path, seed):
    rng = np.random.default_rng(seed)
    for _ in range(60):
        names, values = random_table(rng)
        values[rng.integers(1, len(values) - 1), rng.integers(len(names))] = np.nan
        rows = [[n / 4, *row] for n, row in enumerate(values.tolist())]
        write(path := tmp_path / "a.txt", ["time (s)", *names], rows[:: rng.choice([1, -1])], rng)
        trace, setup, _ = read_recording(path, ImportOptions(Config().setup()))
        assert (list(setup.sensors), setup.rate_hz) == (names, 4)
        np.testing.assert_array_equal(trace.values, values)


@pytest.mark.parametrize("seed", range(5))
def test_tables(tmp_path, seed):
    rng = np.random.default_rng(seed)
    for _ in range(60):
        names, values = random_table(rng)
        labels = rng.choice(NAMES, len(values)).tolist()
        rows = [[label, *row] for label, row in zip(labels, values.tolist(), strict=True)]
        write(path := tmp_path / "a.csv", ["label", *names], rows, rng)
        table = read_table(path)
        assert (table.names, table.labels) == (names, labels)
        np.testing.assert_array_equal(table.features, values)
