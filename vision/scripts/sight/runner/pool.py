"""Calls side by side, on threads that Ctrl-C need not wait for."""

from __future__ import annotations

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_in_threads(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> list[Result]:
    """Like `map`, starting the items in order. An executor would hold the exit up for a request in flight."""
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}
    errors: list[Exception] = []

    def serve() -> None:
        with contextlib.suppress(IndexError):
            while not errors:
                index, item = waiting.popleft()
                try:
                    results[index] = work(item)
                except Exception as error:
                    errors.append(error)

    threads = [threading.Thread(target=serve, daemon=True) for _ in range(min(jobs, len(items)))]
    for thread in threads:
        thread.start()
    for thread in threads:
        while thread.is_alive():
            thread.join(0.2)  # Windows delivers Ctrl-C only between waits
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(items))]
