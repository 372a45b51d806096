import contextlib

import pytest

from support.bridge import running_proxy, size_of_picture
from support.endpoint import Endpoint, Response


@pytest.fixture
def vision(endpoint):
    endpoint.reply(size_of_picture)
    return endpoint


@pytest.fixture
def upstream():
    with Endpoint(Response({"ok": True})) as server:
        yield server


@pytest.fixture
def start_proxy(upstream, vision, home):
    """start_proxy(*arguments, prefix="", **settings) gives the port of a new proxy."""
    with contextlib.ExitStack() as stack:

        def start(*arguments, prefix="", **settings):
            env = {**vision.settings, "VISION_HOME": home, **settings}
            return stack.enter_context(running_proxy(upstream.origin + prefix, *arguments, env=env))

        yield start
