"""`make windows`: runs tests on Windows CPython, under Wine. Arguments go to pytest, in place of the subset.

The first run puts that Python and the tests' packages in .cache/windows, with micromamba and pip.
WINDOWS_PYTHON may name a python.exe to use instead.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
CACHE = ROOT / ".cache" / "windows"
VERSION = "3.11"  # later ones call functions that Wine 8 lacks
PACKAGES = ["pytest>=8.2,<10", "pytest-xdist", "colorama", "pillow", "pypng", "numpy", "openpyxl", "pyyaml"]


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def find_python():
    if chosen := os.environ.get("WINDOWS_PYTHON"):
        return Path(chosen).resolve()
    python = CACHE / "python" / "python.exe"
    if not python.exists():
        if not shutil.which("micromamba"):
            sys.exit(f"Install micromamba, or set WINDOWS_PYTHON to a python.exe of version {VERSION}.")
        options = ["--yes", "--quiet", "--platform", "win-64", "--channel", "conda-forge"]
        create = ["micromamba", "create", *options, "--prefix", python.parent, f"python={VERSION}"]
        subprocess.run(create, check=True)
    return python


def install_packages():
    folder, wanted = CACHE / "packages", " ".join([VERSION, *PACKAGES])
    stamp = folder / "installed.txt"
    if not stamp.exists() or stamp.read_text() != wanted:
        shutil.rmtree(folder, ignore_errors=True)
        wheels = ["--platform", "win_amd64", "--python-version", VERSION, "--only-binary", ":all:"]
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target", folder]
        subprocess.run([*pip, *wheels, *PACKAGES], check=True)
        stamp.write_text(wanted)
    return folder


def main(arguments):
    if not shutil.which("wine"):
        sys.exit("Install Wine: apt-get install --no-install-recommends wine wine64")
    python = find_python()
    environment = {
        **os.environ,
        "WINEPREFIX": str(CACHE / "wine"),
        "WINEDEBUG": "-all",
        # Microsoft's own C runtime, which comes with that Python; and no debugger, .NET or browser.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;winedbg.exe,mscoree,mshtml=",
        "LC_ALL": "C.UTF-8",  # or Wine cannot name files outside ASCII
        "PYTHONPATH": windows_path(install_packages()),
        "PYTHONPYCACHEPREFIX": windows_path(CACHE / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",  # or each start would compile the standard library again
    }
    lines = (HERE / "subset.txt").read_text().splitlines()
    subset = ["-n", "auto", *(line for line in lines if line and not line.startswith("#"))]
    command = ["wine", python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *(arguments or subset)]
    # Pipes, because Windows Python cannot start on every kind of Unix terminal or file.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=ROOT, env=environment, **pipes) as tests:
        while piece := tests.stdout.read1():
            sys.stdout.buffer.write(piece)
            sys.stdout.flush()
    return tests.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
