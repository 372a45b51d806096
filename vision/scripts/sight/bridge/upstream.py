"""The text model's server, to which the proxy forwards requests."""

from __future__ import annotations

import http.client
from urllib.parse import urlsplit

from sight import net
from sight.errors import UsageError

_SILENCE_SECONDS = 900  # longer than the hosts wait


class Upstream:
    def __init__(self, url: str) -> None:
        # These messages leave the URL out: it may hold a key.
        try:
            parts = urlsplit(url.strip())
            port = parts.port
        except ValueError:
            raise UsageError("the upstream is not a valid URL", "Check its host and port.") from None
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise UsageError("the upstream is not an http or https URL", "Give the text model's base URL.")
        if parts.query or parts.fragment or "@" in parts.netloc:
            raise UsageError(
                "the upstream URL has a query or a password", "Remove it: the host sends the key."
            )
        self.authority = parts.netloc
        self.url = f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
        self._local_port = port if net.is_loopback(parts.hostname) else None

    def is_local_port(self, port: int) -> bool:
        return self._local_port == port

    def connect(self) -> tuple[http.client.HTTPConnection, str, dict[str, str]]:
        """Returns a connection, the prefix for request paths, and any headers that an HTTP proxy needs."""
        connection, prefix, headers = net.open_connection(self.url, _SILENCE_SECONDS)
        return connection, prefix.rstrip("/"), headers
