from pathlib import Path

import pytest
import pytest_trio
from hypothesis import settings

from ramd import registry
from ramd.app.demo import free_port
from tests.rigs.browser import open_page
from tests.rigs.live import HAS_MOSQUITTO, mosquitto
from tests.rigs.virtual import virtual_daemon

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest_trio.trio_fixture
async def rig(tmp_path):
    async with virtual_daemon(tmp_path) as running:
        yield running


page = pytest.fixture(open_page, name="page")


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def needs_mosquitto():
    if not HAS_MOSQUITTO:
        pytest.skip("mosquitto and its clients are not installed")


@pytest.fixture
def broker(needs_mosquitto, tmp_path, port):
    with mosquitto(tmp_path, port) as process:
        yield process


@pytest.fixture
def plug_in(monkeypatch):
    """Make a class loadable as if it had an entry point."""
    plugged, load = {}, registry.Group.load
    monkeypatch.setattr(registry.Group, "load", lambda g, name: plugged.get(name) or load(g, name))
    return plugged.__setitem__


@pytest.fixture
def shared():
    """Real photos and textures, which are not ours to ship."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "photos").is_dir():
        pytest.skip("there is no shared folder beside the checkout")
    return folder
