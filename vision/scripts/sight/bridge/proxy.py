"""The loopback server between a host and its text-only model."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable

from sight.bridge import lease
from sight.bridge.describe import Describer
from sight.bridge.relay import Relay, RelayServer
from sight.bridge.upstream import Upstream
from sight.errors import UsageError, VisionError
from sight.model.settings import load_settings


class Proxy(RelayServer):
    daemon_threads = True
    request_queue_size = 256
    allow_reuse_address = os.name != "nt"  # on Windows it would share a port that is in use
    timeout = 0.2

    def __init__(
        self, upstream: Upstream, port: int, describer: Describer, note: Callable[[str], None]
    ) -> None:
        _refuse_loops(upstream, port)
        self.upstream = upstream
        self.describer = describer
        self._note = note
        self.busy = set()
        try:
            super().__init__(("127.0.0.1", port), Relay)
        except OSError as error:
            raise UsageError(
                f"cannot listen on port {port}: {error.strerror}", "Choose another --port."
            ) from None

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}"

    def serve(self, lease_path: str = "") -> None:
        """Serve until the lease, if any, ends. Then free the port, and finish the requests under way."""
        granted = lease.read(lease_path)
        self.health = lease.health(granted)
        with self:
            while not lease_path or (granted and lease.read(lease_path) == granted):
                self.handle_request()
                self._drop_abandoned()
        self.retired = True
        while self.busy:
            time.sleep(0.2)
            self._drop_abandoned()

    def handle_error(self, request: object, client_address: object) -> None:
        error = sys.exc_info()[1]
        if not isinstance(error, OSError):  # clients often disconnect, which is not worth a note
            self._note(f"a request failed inside the proxy: {type(error).__name__}")

    def _drop_abandoned(self) -> None:
        for relay in self.busy.copy():
            relay.drop_if_abandoned()


def _refuse_loops(upstream: Upstream, port: int) -> None:
    if upstream.is_local_port(port):
        raise UsageError("the upstream is the proxy itself", "Give the text model's own base URL.")
    try:
        loops = any(Upstream(endpoint.url).is_local_port(port) for endpoint in load_settings().endpoints())
    except VisionError:
        loops = False
    if loops:
        raise UsageError("VISION_BASE_URL is the proxy itself", "Set it to the vision model's own URL.")
