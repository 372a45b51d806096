"""What the clipboard and the screenshot folder share: which desktop this is, and how to ask it."""

from __future__ import annotations

import os
import sys
from urllib.parse import unquote

from sight.files import read_asset
from sight.programs import ProgramError, find_program, private_folder, run_program

_SECONDS = 20


def desktop_kind() -> str:
    """`macos`, `windows` or `linux`. The desktop of WSL is that of Windows."""
    if sys.platform == "darwin":
        return "macos"
    is_wsl = os.environ.get("WSL_DISTRO_NAME") or os.environ.get("WSL_INTEROP")
    return "windows" if sys.platform == "win32" or is_wsl else "linux"


def ask(name: str, *arguments: str) -> bytes:
    """What a program prints. Raises ProgramError, which names it."""
    program = find_program(name)
    if name == "powershell.exe" and not program:  # WSL can be told to leave Windows's folders out of PATH
        windows = os.environ.get("SYSTEMROOT") or "/mnt/c/Windows"
        program = find_program(name, os.path.join(windows, "System32", "WindowsPowerShell", "v1.0"))
    if not program:
        raise ProgramError(f"{name} was not found")
    try:
        with private_folder() as folder:
            return run_program([program, *arguments], folder, seconds=_SECONDS)
    except ProgramError as error:
        raise ProgramError(f"{name}: {error}") from None


def ask_powershell(script: str) -> bytes:
    """Runs a script of assets/desktop. As a command, it needs no execution policy and no Windows path."""
    return ask(
        "powershell.exe", "-NoProfile", "-NonInteractive", "-STA", "-Command", read_asset("desktop", script)
    )


def tagged_lines(output: bytes) -> list[tuple[str, str]]:
    """The scripts of assets/desktop print ASCII lines of a tag, a space and a value."""
    lines = (line.strip().partition(" ") for line in output.decode("ascii", "ignore").splitlines())
    return [(tag, value) for tag, _, value in lines]


def local_path(encoded: str) -> str:
    """A path that such a script printed, as this process can open it."""
    path = unquote(encoded)
    if desktop_kind() == "windows" and sys.platform != "win32":
        return os.fsdecode(ask("wslpath", "-u", path)).rstrip("\r\n")
    return path
