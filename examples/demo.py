"""`make demo`: asks a real model about the pictures here, and checks its answers."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import local_model

ROOT = Path(__file__).resolve().parents[1]
SEE = "vision/scripts/see.py"
QUESTIONS = [
    (
        "examples/error-dialog.png",
        "What does the error message say? Quote it in full.",
        "disk quota exceeded",
    ),
    ("examples/chart.png", "What is the title of the chart?", "orders per month"),
    ("examples/receipts/taxi.png", "What is the total?", "23.40"),
]


def has_own_model():
    return (
        subprocess.run([sys.executable, ROOT / SEE, "--doctor", "--dry-run"], capture_output=True).returncode
        == 0
    )


def ask_all(settings):
    wrong = 0
    for image, question, expected in QUESTIONS:
        print(f"\n$ {shlex.join(['python3', SEE, image, question])}", flush=True)
        command = [sys.executable, SEE, image, question, "--no-cache"]
        done = subprocess.run(
            command, cwd=ROOT, env={**os.environ, **settings}, stdout=subprocess.PIPE, text=True
        )
        right = done.returncode == 0 and expected in done.stdout.lower()
        print(f"{done.stdout}[{'right' if right else 'WRONG'}: the picture says {expected}]", flush=True)
        wrong += not right
    return 1 if wrong else 0


def main():
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the server is stopped too
    if has_own_model() or os.environ.get("VISION_BASE_URL"):
        return ask_all({})
    try:
        with local_model.serving() as settings, tempfile.TemporaryDirectory() as home:
            return ask_all({**settings, "VISION_HOME": home, "VISION_API_KEY": ""})
    except local_model.DownloadError as error:
        print(f"DEMO SKIPPED: {error}. Set VISION_BASE_URL and VISION_MODEL to use another.")
        return 0 if os.environ.get("CI") else 1


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        sys.exit(main())
    sys.exit(130)
