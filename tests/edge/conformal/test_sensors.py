import dataclasses

import numpy as np
import pytest

from edge.conformal import sensors, studies
from edge.errors import EnoseError
from edge.records import Method
from tests.support import blobs, enose


def planted(each=10):
    """Four classes. Sensors 2 and 5 each part them in two, 6 copies 5, and the rest are noise."""
    samples, rng = blobs(classes=4, each=each), np.random.default_rng(0)
    codes, features = np.arange(4 * each) % 4, rng.normal(size=(4 * each, 6, 2))
    features[:, 1] += 12 * (codes % 2)[:, None]
    features[:, 4:] += 12 * (codes // 2)[:, None, None]
    names = [f"ch{n}_{kind}" for n in range(1, 7) for kind in ("max", "sum")]
    return dataclasses.replace(samples, features=features.reshape(4 * each, -1), names=names)


@pytest.mark.parametrize("method", ["learned", "paper"])
def test_it_finds_the_sensors_that_matter_and_drops_a_copy(method):
    found = sensors.study(planted(), Method(method))
    assert found["smallest"]["sensors"] in (["ch2", "ch5"], ["ch2", "ch6"])
    assert (found["smallest"]["accuracy"], found["smallest"]["as_good"]) == (1, True)
    assert [row["count"] for row in found["by_count"]] == [1, 2, 3, 4, 5, 6]
    assert found["by_count"][0]["accuracy"] < 0.7
    kept = found["folds_that_kept"]
    assert (kept["ch2"], max(kept["ch1"], kept["ch3"], kept["ch4"]) <= 1) == (5, True)


def test_sensors_that_are_chosen_among_noise_do_no_better_than_chance():
    noise = blobs(classes=2, each=20, width=150, spread=1000)
    found = sensors.study(noise, Method("paper"))
    few = [row for row in found["by_count"] if 5 <= row["count"] <= 16]
    assert np.mean([row["accuracy"] for row in few]) < 0.65
    assert found["smallest"]["accuracy"] < 0.65

    # The trap is real: the same sensors flatter themselves on the samples that chose them.
    chosen = noise.features[:, [noise.names.index(name) for name in few[-1]["sensors"]]]
    trials = list(studies.leave_one_out(dataclasses.replace(noise, features=chosen), Method()))
    assert studies.summarise(trials, 0.1)["accuracy"] > 0.85


def test_repeats_of_a_specimen_stay_in_one_fold():
    noise = blobs(classes=2, each=10, width=3, spread=1000)
    found = sensors.study(noise.take(np.arange(20).repeat(3)), Method("paper"))
    assert found["by_count"][-1]["accuracy"] < 0.8


@pytest.mark.parametrize(
    ("feature", "sensor"),
    [
        ("ch03_t7.5s", "ch03"),
        ("ch03_ema_0.5", "ch03"),
        ("s01_f8", "s01"),
        ("mean_MQ-3", "MQ-3"),
        ("sensor_12_max", "sensor_12"),
        ("W1C peak", "W1C"),
        ("alcohol_t10s", "alcohol"),
    ],
)
def test_a_feature_names_its_sensor(feature, sensor):
    assert sensors.sensor_of(feature) == sensor


def test_too_little_to_compare_is_refused():
    with pytest.raises(EnoseError, match="3 specimens"):
        sensors.study(planted(each=2), Method())
    with pytest.raises(EnoseError, match="one sensor"):
        sensors.study(blobs(width=1), Method())


def test_evaluate_studies_sensors_only_when_asked(tmp_path):
    samples = planted(each=6)
    rows = [[label, *x] for label, x in zip(samples.labels, samples.features, strict=True)]
    lines = [",".join(map(str, row)) for row in [["label", *samples.names], *rows]]
    (table := tmp_path / "table.csv").write_text("\n".join(lines))
    assert "sensors" not in enose("evaluate", table, "--method", "paper", "--json")[0]
    assert "do as well: ch2 ch" in enose("evaluate", table, "--method", "paper", "--sensors")
