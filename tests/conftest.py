import pytest
from hypothesis import settings

from edge.lab.home import Home
from edge.store import Store
from tests import servers, support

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


@pytest.fixture
def lab(store):
    return support.lab_of(store)


@pytest.fixture(scope="session")
def data():
    if not support.DATA.is_dir():
        pytest.skip("the real recordings are absent: set ENOSE_DATA to their folder")
    return support.DATA


@pytest.fixture
def spawn():
    with support.Processes() as processes:
        yield processes.spawn


@pytest.fixture
def mosquitto(tmp_path):
    with servers.Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres() as create_database:
        yield create_database


@pytest.fixture(params=["sqlite", "postgresql"])
def hub_home(request, tmp_path):
    """A hub's folder, on each database in turn."""
    path = tmp_path / "hub"
    path.mkdir()
    text = "[page]\nport = 0\n"
    if request.param == "postgresql":
        text += f'[hub]\ndatabase = "{request.getfixturevalue("postgres")()}"\n'
    (path / "enose.toml").write_text(text)
    with Home(path) as opened:
        yield opened
