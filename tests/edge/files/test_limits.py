"""Files at and past each limit, in a process whose memory and time are capped."""

import resource
import subprocess
import zipfile

import pytest

from tests.support import ENOSE


def capped(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1_000_000_000,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    done = subprocess.run([*ENOSE, *arguments], preexec_fn=cap, capture_output=True, text=True)
    assert done.returncode in (0, 1)
    assert "Traceback" not in done.stderr
    return done.stderr


ROW = ",".join(["1.25"] * 16) + "\n"


@pytest.mark.parametrize(
    ("line", "count", "message"),
    [
        (ROW, 250_000, "stored 1"),
        (ROW.replace(",", ";").replace(".", ","), 250_000, "stored 1"),
        (ROW, 250_001, "4,000,000 readings"),
        ("1\n", 30_000_000, "1,000,000 lines"),
        ("1," * 7_000_000 + "\n", 4, "20,000 columns"),
        ("1" * 60_000_000, 1, "rows of numbers"),
        ('"', 60_000_000, "not a table"),
    ],
    ids=["largest", "with commas", "readings", "lines", "columns", "one cell", "quotes"],
)
def test_a_large_recording(tmp_path, line, count, message):
    (tmp_path / "large.csv").write_text(line * count)
    assert message in capped("import", tmp_path / "large.csv")


@pytest.mark.parametrize("suffix", [".xlsx", ".osmell", ".zip"])
def test_an_archive_is_refused_by_its_unpacked_size(tmp_path, suffix):
    with zipfile.ZipFile(path := tmp_path / f"small{suffix}", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = b"enose library 1"
        archive.writestr("manifest.json", bytes(65_000_000))
    assert "over the limit" in capped("import", path)
