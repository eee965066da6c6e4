from xml.etree import ElementTree

from tests.support import QUICK_TOML, ROOT, write_recording
from tests.test_docs import blocks

ODOURS = {"tea": (0.5, 0.3, 0.8, 0.4), "coffee": (0.8, 0.6, 0.3, 0.4), "mate": (0.3, 0.8, 0.5, 0.4)}


def test_the_guide_runs_from_a_folder_to_its_figures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for n in range(30):
        label = list(ODOURS)[n % 3]
        folder = tmp_path / "recordings" / label / f"tin-{n // 6}"
        folder.mkdir(parents=True, exist_ok=True)
        write_recording(folder / f"{n}.csv", ODOURS[label], n)
    (tmp_path / "bench").mkdir()
    (tmp_path / "bench/enose.toml").write_text(f"{QUICK_TOML}[sim]\nenabled = true\nspeed = 1e6")

    made = {}
    for code in blocks(ROOT / "docs/notebook.md", "python"):
        exec(code, made)
    made["lab"].__exit__()

    assert made["X"].shape == (30, 40)
    assert made["accuracy"] == {"conformal": 1, "SVM": 1}
    assert made["answer"]["nearest"].tolist() == [made["y"][0]]
    assert len(set(made["model"].classifier_.samples.specimens)) == 15
    titles = {
        file.stem: ElementTree.parse(file).findtext("{*}title") for file in tmp_path.glob("*.svg")
    }
    assert set(titles) == {"curves", "radar", "pca", "lda", "sensors"}
    assert titles["radar"] == "Radar plot"
    assert "ch04" not in made["smallest"]["sensors"]  # it responds alike to all three
    assert (len(made["results"]), made["readings"]["id"].nunique()) == (30, 3)
    assert (made["result"].ticket.lot, made["result"].ticket.sample) == ("L7", "drum 4")
