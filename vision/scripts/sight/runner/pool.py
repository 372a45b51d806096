"""The one pool of worker threads: for the images of a batch, the tiles of a page and the bridge."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from sight.errors import FinalEndpointError, UsageError, VisionError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    Task = TypeVar("Task")
    Result = TypeVar("Result")

DEFAULT_JOBS = 4
MAX_JOBS = 256
_LEAD_PER_JOB = 16  # how far workers may run ahead of one slow task; it bounds memory
_POLL_SECONDS = 0.2  # Windows delivers Ctrl-C only between waits


def as_completed(
    tasks: Sequence[Task], work: Callable[[Task], Result], jobs: int | None, deadline: float | None = None
) -> Iterator[tuple[int, Result | VisionError]]:
    """Each task's index with its result or error, as it finishes. Tasks start in order.

    A fatal error is raised at once. At `deadline`, a `time.monotonic()` value, the iterator ends early.
    """
    if jobs and jobs > MAX_JOBS:
        raise UsageError(f"--jobs {jobs} is past the limit of {MAX_JOBS}")
    jobs = min(jobs or DEFAULT_JOBS, len(tasks))
    waiting: queue.SimpleQueue[int | None] = queue.SimpleQueue()
    finished: queue.SimpleQueue[tuple[int, Result | Exception]] = queue.SimpleQueue()
    stopped = threading.Event()

    def serve() -> None:
        while (index := waiting.get()) is not None and not stopped.is_set():
            try:
                finished.put((index, work(tasks[index])))
            except Exception as error:
                if is_fatal(error):
                    stopped.set()
                finished.put((index, error))

    # Daemon threads, because an executor would make Ctrl-C wait for a request in flight.
    for _ in range(jobs):
        threading.Thread(target=serve, daemon=True).start()
    done = bytearray(len(tasks))
    started = 0
    try:
        oldest = done.find(0)
        while oldest >= 0 and (deadline is None or time.monotonic() < deadline):
            while started < min(len(tasks), oldest + jobs * _LEAD_PER_JOB):
                waiting.put(started)
                started += 1
            wait = _POLL_SECONDS if deadline is None else min(_POLL_SECONDS, deadline - time.monotonic())
            try:
                index, result = finished.get(timeout=max(0, wait))
            except queue.Empty:
                continue
            if isinstance(result, Exception) and (not isinstance(result, VisionError) or is_fatal(result)):
                raise result
            done[index] = 1
            oldest = done.find(0, oldest)
            yield index, result
    finally:
        stopped.set()
        for _ in range(jobs):
            waiting.put(None)


def in_order(
    tasks: Sequence[Task], work: Callable[[Task], Result], jobs: int | None
) -> Iterator[tuple[Task, Result | VisionError]]:
    """Each task with its result or error, as soon as the tasks before it are done."""
    early: dict[int, Result | VisionError] = {}
    next_index = 0
    for index, result in as_completed(tasks, work, jobs):
        early[index] = result
        while next_index in early:
            yield tasks[next_index], early.pop(next_index)
            next_index += 1


def is_fatal(error: Exception) -> bool:
    """True if every later task would fail the same way, or the error is a bug."""
    return isinstance(error, FinalEndpointError) or not isinstance(error, VisionError)
