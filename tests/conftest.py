import pytest
from hypothesis import settings

from edge.store import Store
from tests import support

settings.register_profile("quick", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    path = tmp_path / "home"
    path.mkdir()
    monkeypatch.setenv("ENOSE_HOME", str(path))
    return path


@pytest.fixture
def store(home):
    opened = Store(home / "enose.db")
    yield opened
    opened.close()


@pytest.fixture(scope="session")
def data():
    if not support.DATA.is_dir():
        pytest.skip("the real recordings are absent: set ENOSE_DATA to their folder")
    return support.DATA


@pytest.fixture
def spawn():
    with support.Processes() as processes:
        yield processes.spawn
