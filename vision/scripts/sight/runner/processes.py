"""Pixel work on large pictures, in other processes, so that a batch uses every core.

The workers are plain child interpreters on pipes. Unlike `multiprocessing` they need no shared semaphores,
which sandboxes refuse, never hear Ctrl-C, and end by themselves when their parent is killed.
"""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from collections.abc import Callable

from sight.errors import ImageError
from sight.views.source import Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen
    from typing import Any

HEAVY_PIXELS = 1_500_000  # below this, the work is too short to be worth a second process
_START = "import sys; sys.path[:] = sys.argv[1:]; from sight.runner.processes import serve; serve()"


class ProcessPool:
    """Starts a worker only when one is needed, and at most one a core."""

    def __init__(self) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._turns = threading.Semaphore(cores)
        self._lock = threading.Lock()
        self._idle: list[Popen[bytes]] = []
        self._started: list[Popen[bytes]] = []
        self._folders: list[str] = []  # the workers' temporary files, which a killed worker cannot remove
        self._closed = False

    def run(self, function: Callable[..., Any], source: Source, *arguments: object) -> Any:
        """Calls function(source, *arguments): in this process for a small picture, else in a worker."""
        if source.url or source.header.width * source.header.height < HEAVY_PIXELS:
            return function(source, *arguments)
        import pickle

        with self._turns:
            with self._lock:
                worker = self._take()
            if worker is None:
                return function(source, *arguments)
            assert worker.stdin and worker.stdout
            try:
                pickle.dump((function, (source, *arguments)), worker.stdin)
                worker.stdin.flush()
                result, error = pickle.load(worker.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                raise ImageError(
                    f"{source.name}: the process that decoded it was ended",
                    "If memory ran out, use fewer --jobs.",
                ) from None
            self._idle.append(worker)
        if error:
            raise error
        return result

    def close(self) -> None:
        with self._lock:
            self._closed = True
        if not self._started:
            return
        import shutil
        import signal

        for worker in self._started:
            if sys.platform != "win32":
                with contextlib.suppress(OSError):
                    os.killpg(worker.pid, signal.SIGKILL)  # its group holds any converter that it runs
            worker.kill()
            worker.wait()
        for folder in self._folders:
            shutil.rmtree(folder, ignore_errors=True)

    def _take(self) -> Popen[bytes] | None:
        import subprocess
        import tempfile

        if self._closed:
            raise ImageError("the batch has ended")
        with contextlib.suppress(IndexError):
            return self._idle.pop()
        flags = "-ISB" if sys.dont_write_bytecode else "-IS"
        try:
            folder = tempfile.mkdtemp(prefix="vision-")
            self._folders.append(folder)
            worker = subprocess.Popen(
                [sys.executable, flags, "-c", _START, *sys.path],
                env={**os.environ, "TMPDIR": folder},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError:
            return None
        self._started.append(worker)
        return worker


def serve() -> None:
    """The main loop of a worker. It ends with an EOFError when the pipe closes."""
    import atexit
    import pickle

    atexit.register(os.rmdir, os.environ["TMPDIR"])  # for a parent that was killed outright
    while True:
        function, arguments = pickle.load(sys.stdin.buffer)
        outcome: tuple[object, Exception | None]
        try:
            outcome = function(*arguments), None
        except Exception as error:
            outcome = None, error
        pickle.dump(outcome, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        del arguments, outcome
