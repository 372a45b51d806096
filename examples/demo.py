"""`make demo`: reads the pictures here with the real scripts, and checks what they say.

It uses your vision model if one is set, and otherwise OCR alone. `--model` (`make demo-model`) runs a small
vision model on this machine instead.
"""

import argparse
import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import local_model

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "vision" / "scripts"))

from sight.errors import VisionError  # noqa: E402
from sight.model.settings import load_settings  # noqa: E402
from sight.ocr.installed import install_command  # noqa: E402

SEE, PIXELS, EXTRACT = (f"vision/scripts/{name}.py" for name in ("see", "pixels", "extract"))
DIALOG, CHART, RECEIPT = (f"examples/{name}.png" for name in ("error-dialog", "chart", "receipts/taxi"))
# Each command, and what its output must hold.
WITH_OCR = [
    ([SEE, DIALOG, "--mode", "error"], "Error 507: disk quota exceeded"),
    ([EXTRACT, RECEIPT, "--schema", "receipt"], "total: 23.40 (verified)"),
]
WITH_MODEL = [
    (
        [SEE, DIALOG, "What does the error message say? Quote it in full.", "--no-cache"],
        "disk quota exceeded",
    ),
    ([SEE, CHART, "What is the title of the chart?", "--no-cache"], "orders per month"),
    ([SEE, RECEIPT, "What is the total?", "--no-cache"], "23.40"),
]


def run(arguments, settings, **options):
    environment = {**os.environ, **settings}
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, encoding="utf-8", **options
    )


def show_all(steps, settings):
    wrong = 0
    for arguments, expected in steps:
        print(f"\n$ {shlex.join(['python3', *arguments])}", flush=True)
        done = run(arguments, settings)
        output = in_short(done.stdout) if arguments[0] == EXTRACT and done.returncode == 0 else done.stdout
        right = done.returncode == 0 and expected.lower() in output.lower()
        print(f"{output}[{'right' if right else 'WRONG'}: expected {expected}]", flush=True)
        wrong += not right
    return 1 if wrong else 0


def in_short(record):
    fields = json.loads(record)["fields"].items()
    lines = [f"  {name}: {field['value']} ({field['status']})\n" for name, field in fields if field["value"]]
    return "A line of JSON, with these fields:\n" + "".join(lines)


def install_rapidocr(home):
    """Into the folder where the scripts look for it, so that they also work after the demo."""
    folder = Path(home, "rapidocr")
    if folder.exists():
        sys.exit(f"The OCR engine in {folder} does not work. Delete that folder, and run this again.")
    print(
        f"No OCR engine was found. Installing RapidOCR (430 MB) into {folder}; delete that to undo it.",
        flush=True,
    )
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    options = ["--quiet", "--disable-pip-version-check", "--no-compile", "--prefer-binary"]
    try:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", *options, "rapidocr", "onnxruntime"], check=True)
    except BaseException as error:
        shutil.rmtree(folder, ignore_errors=True)  # half an install would be taken for an engine
        if isinstance(error, subprocess.CalledProcessError):
            sys.exit(f"RapidOCR could not be installed. To get an engine yourself: {install_command(home)}")
        raise


def with_ocr_alone(home):
    settings = {"VISION_OCR": "auto"}
    if run([PIXELS, "text", DIALOG], settings, stderr=subprocess.DEVNULL).returncode:
        install_rapidocr(home)
    print("No vision model is set, so OCR reads these pictures alone.")
    code = show_all(WITH_OCR, settings)
    print(
        "\nQuestions about a picture need a vision model. Set yours: python3 vision/scripts/see.py --setup\n"
        "To try a small one on this machine (a download of 6.5 GB): make demo-model"
    )
    return code


def with_local_model():
    try:
        with local_model.serving() as settings, tempfile.TemporaryDirectory() as home:
            # None of the user's own endpoint settings may reach this server.
            blank = {name: "" for name in os.environ if name.startswith("VISION_") and "_OCR" not in name}
            return show_all(WITH_MODEL, {**blank, **settings, "VISION_HOME": home})
    except local_model.DownloadError as error:
        print(f"DEMO SKIPPED: {error}. Set VISION_BASE_URL and VISION_MODEL to use another.")
        return 0 if os.environ.get("CI") else 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", action="store_true", help="download and run a small vision model")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the server is stopped too
    if options.model:
        return with_local_model()
    try:
        settings = load_settings()
    except VisionError as error:
        return f"error: {error}"
    return show_all(WITH_MODEL, {}) if settings.get("VISION_BASE_URL") else with_ocr_alone(settings.home)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        sys.exit(main())
    sys.exit(130)
