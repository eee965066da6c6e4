import dataclasses
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import scale

from edge.conformal import projections
from edge.errors import EnoseError
from edge.library.pictures import pictures
from tests.support import blobs


def test_pca_and_lda_are_scikit_learn_s():
    samples = blobs(classes=4, each=15, width=6, spread=1)
    for ours, theirs in [
        (projections.pca(samples), PCA(2)),
        (projections.lda(samples), LinearDiscriminantAnalysis(n_components=2)),
    ]:
        scores = theirs.fit_transform(scale(samples.features), samples.labels)
        assert np.abs(scale(ours.scores)) == pytest.approx(np.abs(scale(scores)))
        assert ours.shares == pytest.approx(theirs.explained_variance_ratio_)
        correlations = np.corrcoef(samples.features.T, ours.scores.T)[:6, 6:]
        assert ours.loadings == pytest.approx(correlations)


def test_lda_does_not_part_classes_that_are_only_noise():
    noise = blobs(each=10, width=160, spread=1000)
    assert silhouette_score(projections.lda(noise).scores, noise.labels) < 0.2


def test_curves_and_radar_show_each_class_s_median():
    names = [f"ch{n}_t{at}s" for n in (1, 2, 3) for at in (30, 5)]
    one = -np.array([4.0, 1, 2, 1, 8, 1])
    samples = dataclasses.replace(
        blobs(classes=2, each=3, width=6), features=np.outer([1, 2, 1, 2, 9, 2], one), names=names
    )
    drawn = pictures(samples)
    curve = drawn["curves"].data.to_pandas().query("label == 'c1' and sensor == 'ch3'")
    assert curve[["time_s", "median"]].to_numpy().tolist() == [[5, -2], [30, -16]]
    radar = drawn["radar"].data.to_pandas()
    assert radar["reach"].tolist() == [0.5] * 3 + [1] * 3
    assert set(radar["feature"]) == {"ch1_t30s", "ch2_t30s", "ch3_t30s"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("shape", "size", "expected"),
    [
        ({"classes": 1}, 1, "radar pca"),
        ({"classes": 2, "each": 1}, 1, "radar pca"),
        ({"classes": 2}, 1e90, "radar pca lda"),
        ({"classes": 40, "each": 2, "width": 100}, 1e-30, "radar pca lda"),
        ({"width": 1}, 1, ""),
        ({"width": 2, "spread": 0}, 1, "pca lda"),
        ({}, 0, "radar pca lda"),
    ],
)
def test_odd_tables_get_the_figures_that_they_can_have(shape, size, expected):
    samples = blobs(**shape)
    drawn = pictures(dataclasses.replace(samples, features=size * samples.features))
    assert list(drawn) == expected.split()
    for figure in drawn.values():
        places = np.vstack([outline for shape in figure.shapes for outline in shape.outlines])
        assert ((places >= 0) & (places <= [720, figure.height])).all()


def test_labels_stay_text_in_every_format(tmp_path):
    label, samples = "<script>$\\a$ &", blobs(classes=2)
    figure = pictures(dataclasses.replace(samples, labels=[label, "b"] * 10))["lda"]
    figure.save(tmp_path / "lda.SVG")
    assert label in [
        text.text for text in ElementTree.parse(tmp_path / "lda.SVG").iterfind("{*}text")
    ]
    figure.save(tmp_path / "lda.pdf")
    assert (tmp_path / "lda.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(EnoseError, match=r"end its name in \.png"):
        figure.save(tmp_path / "lda.docx")
