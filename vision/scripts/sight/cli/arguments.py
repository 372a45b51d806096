"""What every script's argument parser shares."""

from __future__ import annotations

import argparse

from sight.errors import UsageError

TYPE_CHECKING = False  # `typing` is too slow to import at every start
if TYPE_CHECKING:
    from typing import NoReturn


class Parser(argparse.ArgumentParser):
    """Reports a wrong call in two lines, like any other error."""

    def _get_formatter(self) -> argparse.HelpFormatter:
        # With no width, argparse imports shutil and three compressors to ask the terminal for one.
        return self.formatter_class(prog=self.prog, width=100)  # type: ignore[call-arg]

    def error(self, message: str) -> NoReturn:
        raise UsageError(message, f"See {self.prog} --help.")


def positive(text: str) -> int:
    """An argument type for counts."""
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
