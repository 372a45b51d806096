"""The command that a host runs for a hook, written so that whichever shell the host picks can run it."""

from __future__ import annotations

import os
import re
import shlex
import sys


def hook_command(skill: str, *arguments: str) -> list[str]:
    # Use the base Python: a virtual environment may be deleted, and the skill needs nothing from it.
    python = sys.executable if sys.prefix == sys.base_prefix else os.path.realpath(sys.executable)
    return [python, os.path.join(skill, "scripts", "bridge.py"), "hook", *arguments]


def shell_line(command: list[str], windows: bool = os.name == "nt") -> str:
    """One line for sh, Git Bash, PowerShell and cmd."""
    line = " ".join(_word(word.replace("\\", "/") if windows else word) for word in command)
    # Python exits with 2 if the script has been deleted, and to a host 2 means "block the prompt".
    # Windows PowerShell has no ||. cmd hands the other ending to the hook as arguments, which it ignores.
    return f"{line} ; exit 0" if windows else f"{line} || exit 1"


def _word(word: str) -> str:
    """The quotes open after a path's root, as in C:/"Program Files/python.exe".

    PowerShell takes a word that starts with a quote for a string, and will not run it. Its own remedy,
    a leading &, is an error in the other shells.
    """
    if re.fullmatch(r"[\w/:.+=-][\w/:.+=~-]*", word):
        return word
    root, slash, rest = word.partition("/")
    if not (slash and re.fullmatch(r"([A-Za-z]:)?", root)):
        return shlex.quote(word)
    # cmd knows only double quotes. Inside those, the other shells would still act on these characters.
    return root + slash + (shlex.quote(rest) if re.search(r'[$`"\\“”„]', rest) else f'"{rest}"')
