import pytest

from support.endpoint import Endpoint
from support.pictures import plain_picture
from support.scripts import run_script


@pytest.fixture
def home(tmp_path):
    """This test's VISION_HOME."""
    return tmp_path / "vision-home"


@pytest.fixture
def endpoint():
    with Endpoint() as server:
        yield server


@pytest.fixture
def run(tmp_path, home, endpoint):
    """run("see", "a.png", env={...}) runs a script in tmp_path, set up for `endpoint` and `home`."""

    def run(script, *arguments, env=None, **options):
        settings = {**endpoint.settings, "VISION_HOME": home, **(env or {})}
        return run_script(script, *arguments, env=settings, **{"cwd": tmp_path, **options})

    return run


@pytest.fixture
def shot(tmp_path):
    """A small screenshot that needs no work."""
    path = tmp_path / "shot.png"
    plain_picture().save(path)
    return path
