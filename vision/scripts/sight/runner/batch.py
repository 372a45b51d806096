"""Many images: which files a call names, and working through them on threads, in order."""

from __future__ import annotations

import glob
import os
import queue
import re
import threading
from collections.abc import Callable, Iterator, Sequence

from sight.errors import FinalEndpointError, ImageError, UsageError, VisionError
from sight.raster.header import format_of
from sight.views.paths import IMAGE_ENDINGS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    Task = TypeVar("Task")
    Result = TypeVar("Result")

DEFAULT_JOBS = 4
MAX_JOBS = 256
MAX_IMAGES = 200_000
_LEAD_PER_JOB = 16  # how far workers may run ahead of one slow image; it bounds memory


def expand(arguments: Sequence[str], note: Callable[[str], None]) -> list[str]:
    """The images that `arguments` name. A folder gives those in it and below it, sorted by name."""
    names: list[str] = []
    others: list[str] = []
    for argument in arguments:
        for path in _matches(argument):
            if not os.path.isdir(path):
                names.append(path)
                continue
            for found in _walk(path):
                (names if _may_be_image(found) else others).append(found)
                if len(names) + len(others) > MAX_IMAGES:
                    raise UsageError(f"{path} holds over {MAX_IMAGES:,} files", "Name a smaller folder.")
    if others:
        more = f" and {len(others) - 5} more" if len(others) > 5 else ""
        note(f"not images, so left out: {', '.join(others[:5])}{more}")
    if not names:
        raise UsageError(f"there are no images in {', '.join(arguments)}")
    return names


def in_order(
    tasks: Sequence[Task], work: Callable[[Task], Result], jobs: int | None
) -> Iterator[tuple[Task, Result | VisionError]]:
    """Each task with its result or its error, as soon as those before it are done.

    An error that every later task would meet too is raised at once, out of turn.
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
                if ends_all(error):
                    stopped.set()
                finished.put((index, error))

    lead = jobs * _LEAD_PER_JOB
    for index in range(min(lead, len(tasks))):
        waiting.put(index)
    # Daemons, so that Ctrl-C need not wait for a request in flight.
    for _ in range(jobs):
        threading.Thread(target=serve, daemon=True).start()
    early: dict[int, Result | VisionError] = {}
    try:
        for index, task in enumerate(tasks):
            while index not in early:
                try:
                    done, result = finished.get(timeout=0.2)  # Windows delivers Ctrl-C only between waits
                except queue.Empty:
                    continue
                if isinstance(result, Exception) and (
                    not isinstance(result, VisionError) or ends_all(result)
                ):
                    raise result
                early[done] = result
            if index + lead < len(tasks):
                waiting.put(index + lead)
            yield task, early.pop(index)
    finally:
        stopped.set()
        for _ in range(jobs):
            waiting.put(None)


def ends_all(error: Exception) -> bool:
    return isinstance(error, FinalEndpointError) or not isinstance(error, VisionError)


def _matches(argument: str) -> list[str]:
    """Windows shells pass *.jpg on as it is."""
    if "*" not in argument or os.path.lexists(argument) or re.match(r"\w{2,}:", argument):
        return [argument]
    return sorted(glob.glob(argument), key=_natural) or [argument]


def _walk(folder: str) -> Iterator[str]:
    unreadable: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=unreadable.append):
        folders[:] = sorted(
            (name for name in folders if not name.startswith((".", "__MACOSX"))), key=_natural
        )
        shown = sorted((name for name in files if not name.startswith(".")), key=_natural)
        yield from (os.path.join(parent, name) for name in shown)
    yield from (error.filename for error in unreadable)  # opening it will give the error line


def _may_be_image(path: str) -> bool:
    """By name or by content, so that a damaged photo gets its error and a misnamed one is read."""
    if os.path.exists(path) and not os.path.isfile(path):
        return os.path.isdir(path)
    if path.lower().endswith(IMAGE_ENDINGS):
        return True
    try:
        with open(path, "rb") as file:
            return bool(format_of(file.read(4096)))
    except ImageError:
        return False
    except OSError:
        return True


def _natural(name: str) -> list[str | int]:
    """Puts scan2 before scan10."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", name.casefold()))]
