"""A rate limiter for one endpoint, shared by all threads."""

from __future__ import annotations

import threading
import time

_UNLIMITED = 1024.0


class Pace:
    """Enter it around each request. When the endpoint is busy, all threads pause and then fewer run."""

    def __init__(self) -> None:
        self.successes = 0
        self._changed = threading.Condition()
        self._running = 0
        self._allowed = _UNLIMITED
        self._resume_at = 0.0

    def __enter__(self) -> None:
        with self._changed:
            while (pause := self._resume_at - time.monotonic()) > 0 or self._running >= int(self._allowed):
                self._changed.wait(pause if pause > 0 else None)
            self._running += 1

    def __exit__(self, *exception: object) -> None:
        with self._changed:
            self._running -= 1
            self._changed.notify_all()

    def slow_down(self, seconds: float) -> None:
        with self._changed:
            now = time.monotonic()
            if now >= self._resume_at:  # halve only once for a burst of refusals
                self._allowed = max(1.0, min(self._allowed, self._running + 1) / 2)
            self._resume_at = max(self._resume_at, now + seconds)

    def speed_up(self) -> None:
        """Counts a success. With a limit of N parallel requests, about N successes raise it by one."""
        with self._changed:
            self.successes += 1
            self._allowed = min(_UNLIMITED, self._allowed + 1 / self._allowed)
            self._changed.notify_all()

    def release(self) -> None:
        with self._changed:
            self._resume_at, self._allowed = 0.0, _UNLIMITED
            self._changed.notify_all()
