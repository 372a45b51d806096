"""The file of `extract.py -o`: JSON Lines that grow a record at a time, and that a later run goes on with."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sight.errors import UsageError
from sight.files import write_atomically

_LINE_STARTS = (b'{"image": "img-', b'{"image": null, "source": ')


class _Line(NamedTuple):
    start: int
    size: int
    source: str
    schema: str | None  # None on the line of a file that failed or was skipped
    job: str | None


class OutputFile:
    """A line is removed only when a newer line about the same source takes its place."""

    def __init__(self, path: str, inputs: Sequence[str]) -> None:
        self.path = path
        if os.path.exists(path):
            if not os.path.isfile(path):
                raise UsageError(f"{path} is not a regular file", "Give the name of a file to write.")
            if any(os.path.exists(name) and os.path.samefile(name, path) for name in inputs):
                raise UsageError(
                    f"{path} is an input, and inputs are never overwritten", "Choose another name."
                )
        self._turn = threading.Lock()
        self._lines: list[_Line] = []
        self._written: list[tuple[int, _Line]] = []  # by this run, each with its place among the inputs
        with self._plain_errors():
            self._file = open(path, "a+b", buffering=0)  # noqa: SIM115
            try:
                self._lock()
                self._scan()
            except BaseException:
                self._file.close()
                raise
        self._by_job = {line.job: line for line in self._lines if line.job}

    def has_record(self, source: str, schema: str) -> bool:
        return any((line.source, line.schema) == (_plain_path(source), schema) for line in self._lines)

    def line_of(self, job: str) -> dict[str, Any] | None:
        """The line that an earlier run wrote when it finished `job`. Any thread may ask."""
        if job not in self._by_job:
            return None
        with self._plain_errors():
            return _parsed(self._bytes_of(self._by_job[job]))

    def keep(self, place: int, job: object) -> bool:
        """Counts an earlier run's line as part of this run. False if there is none for `job`."""
        line = self._by_job.get(str(job))
        if line:
            self._written.append((place, line))
        return bool(line)

    def add(self, place: int, line: dict[str, Any], text: str) -> None:
        data = text.encode("utf-8", "backslashreplace") + b"\n"
        with self._plain_errors(), self._turn:
            start, rest = self._file.seek(0, os.SEEK_END), data
            while rest:
                rest = rest[self._file.write(rest) :]
        self._lines.append(_line_of(line, start, len(data)))
        self._written.append((place, self._lines[-1]))

    def close(self) -> None:
        """Puts this run's lines in input order, after the lines about other files."""
        ours = dict.fromkeys(line for _, line in sorted(self._written))
        sources, records = {line.source for line in ours}, {(line.source, line.schema) for line in ours}

        def is_replaced(line: _Line) -> bool:
            return (line.source, line.schema) in records if line.schema else line.source in sources

        lines = [*(line for line in self._lines if not is_replaced(line)), *ours]
        with self._plain_errors(), self._file:
            data = None if lines == self._lines else b"".join(map(self._bytes_of, lines))
        if data is not None:
            write_atomically(self.path, data)

    def _bytes_of(self, line: _Line) -> bytes:
        with self._turn:
            self._file.seek(line.start)
            return self._file.read(line.size)

    def _lock(self) -> None:
        """A host that gives up on a command may leave it running, and then the agent starts it again."""
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UsageError(f"another run is writing {self.path}", "Wait for it, or end it.") from None
            except OSError:
                pass  # some network drives have no locks

    def _scan(self) -> None:
        start, data = 0, b"\n"
        with open(self.path, "rb") as file:
            for number, data in enumerate(file, 1):
                if line := _parsed(data):
                    self._lines.append(_line_of(line, start, len(data) + (not data.endswith(b"\n"))))
                elif _is_cut_short(data):
                    self._file.truncate(start)  # a kill or a full disk cut this record short
                    return
                elif data.strip():
                    raise UsageError(
                        f"{self.path} was left as it is: line {number} is not a UTF-8 record of extract.py",
                        "Choose another name.",
                    )
                start += len(data)
        if not data.endswith(b"\n"):
            self._file.write(b"\n")

    @contextlib.contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UsageError(
                f"cannot write {self.path}: {error.strerror}", "Choose a writable place."
            ) from None


def _parsed(data: bytes) -> dict[str, Any] | None:
    try:
        line = json.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None
    is_ours = isinstance(line, dict) and {"image", "source"} <= line.keys()
    return line if is_ours and line.keys() & {"fields", "error", "skipped"} else None


def _is_cut_short(data: bytes) -> bool:
    """Whether `data` is the start of one of our lines, with no whole value in it that would be lost."""
    if data.endswith(b"\n") or not any(data[: len(start)] == start[: len(data)] for start in _LINE_STARTS):
        return False
    try:
        json.JSONDecoder().raw_decode(data.decode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return True
    return False


def _plain_path(source: str) -> str:
    return os.path.normcase(os.path.normpath(source))


def _line_of(line: dict[str, Any], start: int, size: int) -> _Line:
    schema = str(line.get("schema")) if "fields" in line else None
    return _Line(
        start, size, _plain_path(str(line["source"])), schema, str(line["job"]) if "job" in line else None
    )
