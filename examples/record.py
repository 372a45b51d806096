"""`make examples`: runs each `$` command in README.md on the model in VISION_*, and writes in its output."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PAGE = HERE / "README.md"


def record(block, folder):
    lines = []
    for command in re.findall(r"^\$ (.+)", block, re.MULTILINE):
        environment = {**os.environ, "VISION_HOME": str(folder / "home")}
        done = subprocess.run(
            command,
            shell=True,
            cwd=folder,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        lines += [
            f"$ {command}",
            *done.stdout.splitlines(),
            *([f"[exit {done.returncode}]"] if done.returncode else []),
        ]
        print(f"$ {command}\n{done.stdout}", flush=True)
    return "\n".join(["```console", *lines, "```"])


def main():
    folder = Path(tempfile.mkdtemp(prefix="vision-examples-"))
    for name in ("vision", "examples"):
        (folder / name).symlink_to(HERE.parent / name)
    page = PAGE.read_text(encoding="utf-8")
    page = re.sub(
        r"^```console\n.*?^```$", lambda block: record(block[0], folder), page, flags=re.MULTILINE | re.DOTALL
    )
    PAGE.write_text(page, encoding="utf-8")
    print(f"The files that the commands wrote are in {folder}")


if __name__ == "__main__":
    main()
