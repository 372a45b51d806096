"""Accuracy on real receipts, with each OCR engine, alone and with the model that the settings name.

    python -m bench.receipts [FOLDER] [--engine NAME]... [--keep FOLDER]

It prints the table in docs/extraction.md. With no model set, it prints the rows for OCR alone.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from support.paths import CORPUS
from support.scripts import command_line

HEADER = """\
| With | Totals right | Totals verified | Merchants right | Dates right | Verified, of the three fields | Of those, wrong | Calls: mean, most |
|---|--:|--:|--:|--:|--:|--:|--:|"""  # noqa: E501


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=CORPUS / "receipts-test")
    parser.add_argument("--engine", action="append", help="rapidocr and tesseract by default")
    parser.add_argument("--keep", type=Path, help="keeps the records and the cache, so a run can go on")
    options = parser.parse_args()
    model = os.environ.get("VISION_MODEL")
    with tempfile.TemporaryDirectory() as scratch:
        print(HEADER)
        for engine in options.engine or ["rapidocr", "tesseract"]:
            for name in dict.fromkeys([None, model]):
                print(row(options.folder, engine, name, options.keep or Path(scratch)), flush=True)


def row(folder, engine, model, work):
    # Each row has a store of its own, since a store merges the readings of one picture.
    home = work / f"{engine}-{'model' if model else 'alone'}"
    home.mkdir(parents=True, exist_ok=True)
    env = {
        name: value
        for name, value in os.environ.items()
        if model or not name.startswith("VISION_") or name.startswith("VISION_OCR")
    }
    env.update(VISION_OCR=engine, VISION_HOME=str(home))
    records = home / "records.jsonl"

    def run(script, *arguments):
        command = command_line(script, *arguments, "--schema", "receipt")
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        if done.returncode == 5:  # some call failed, and its record has what OCR gave
            print(done.stderr, file=sys.stderr)
        elif done.returncode:
            sys.exit(f"{script}.py ended with {done.returncode}:\n{done.stderr}")
        return done.stdout

    run("extract", folder, "--jobs", 1, "-o", records)
    corrected = "total_corrected" in (folder / "truth.json").read_text("utf-8")
    columns = ["--column", "total_corrected=total"] * corrected
    score = json.loads(run("score", folder / "truth.json", "--from", records, *columns))
    calls = [json.loads(line)["calls"] for line in records.read_text("utf-8").splitlines()]
    total, merchant, date = (score["fields"][name] for name in ("total", "merchant", "date"))
    cells = [
        f"{engine} and {model}" if model else f"{engine} alone",
        *(
            share(one[key], one["expected"])
            for one, key in ((total, "right"), (total, "verified"), (merchant, "right"), (date, "right"))
        ),
        score["verified"],
        score["verified_wrong"],
        f"{sum(calls) / len(calls):.1f}, {max(calls)}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def share(part, whole):
    return f"{part} of {whole} ({part / whole:.0%})"


if __name__ == "__main__":
    main()
