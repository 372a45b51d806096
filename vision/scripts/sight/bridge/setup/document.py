"""A settings file as text. Edits leave all other characters alone, so undoing them restores the file."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Union

from sight.errors import UsageError

# A key, or the key-value pairs that identify one element of an array.
Step = Union[str, dict[str, Any]]
Path = Sequence[Step]


class Change(NamedTuple):
    """`value` was put at `path`. `before` is the text that it replaced, if any."""

    path: Path
    value: Any
    before: str | None


class Document(ABC):
    def __init__(self, name: str, data: bytes) -> None:
        self.name = name
        try:
            self.text = data.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise self.broken("it is not UTF-8") from None
        self._bom = data.startswith(b"\xef\xbb\xbf")
        self.newline = "\r\n" if "\r\n" in self.text else "\n"
        self._splice(0, 0, "")

    @property
    def data(self) -> bytes:
        return self.text.encode("utf-8-sig" if self._bom else "utf-8")

    @abstractmethod
    def get(self, *path: Step) -> Any:
        """The value at `path`, or None."""

    @abstractmethod
    def put(self, path: Path, value: Any) -> list[Change]:
        """Set a value, creating any missing parent containers."""

    @abstractmethod
    def undo(self, change: Change) -> None:
        """Undo a change, unless the user has edited that value since."""

    @abstractmethod
    def _parse(self) -> None:
        """Parse `text` again. A ValueError must not quote the file, which may contain a key."""

    def broken(self, why: str) -> UsageError:
        return UsageError(
            f"cannot use {self.name}: {why}", "Nothing was changed. Repair it, and run this again."
        )

    def _splice(self, start: int, end: int, new: str) -> None:
        self.text = self.text[:start] + new + self.text[end:]
        try:
            self._parse()
        except ValueError as error:
            raise self.broken(str(error)) from None
        except RecursionError:
            raise self.broken("it is nested too deeply") from None


def dotted(path: Path) -> str:
    return ".".join(step if isinstance(step, str) else str(next(iter(step.values()))) for step in path)
