"""`python -m meaning.measure` measures recall.py's search by meaning with a real model.

The first run installs torch and transformers under ~/.cache/vision-meaning, unless --python names an
interpreter that has them, and downloads the model from Hugging Face.
"""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from meaning.corpus import DESCRIPTIONS, cases, words_of
from support.records import image_id, open_store
from support.scripts import run_script

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PACKAGES = ["torch==2.13.0", "transformers==5.8.1", "sentencepiece", "protobuf"]
TARGET = 0.8


def own_python():
    folder = Path.home() / ".cache" / "vision-meaning"
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PACKAGES], check=True)
        (folder / "ready").touch()
    return python


@contextlib.contextmanager
def serving(python, model):
    command = [python, "-I", Path(__file__).with_name("server.py"), model]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = server.stdout.readline().strip() or sys.exit("the embedding server did not start")
            yield {"VISION_EMBED_BASE_URL": f"http://127.0.0.1:{port}/v1", "VISION_EMBED_MODEL": model}
        finally:
            server.terminate()


def search(query, env):
    """Whether recall.py says that it found something, and for each hit by meaning, whether it is weak."""
    result = run_script("recall", "search", query, "--limit", 5, env=env, timeout=600)
    assert result.code in (0, 1) and "warning" not in result.err, result.err
    hits = re.findall(r"^(img-\w+) .*\(by meaning only(.*)\)$", result.out, re.MULTILINE)
    return result.code == 0, {image: bool(weak) for image, weak in hits}


def measure(name, env):
    related = [case for case in cases(name) if case.target]
    found, weak, chinese = [], 0, {case for case in related if not case.query.isascii()}
    for case in related:
        assert not words_of(case.query) & words_of(case.target), case
        _, hits = search(case.query, env)
        if image_id(case.target) in hits:
            found.append(case)
            weak += hits[image_id(case.target)]
        else:
            print(f"  missed: {case.query}")
    outcomes = Counter()
    for case in (case for case in cases(name) if not case.target):
        is_found, hits = search(case.query, env)
        outcome = "only weak guesses" if hits else "nothing"
        if is_found:
            outcome = "a word" if all(hits.values()) else "a wrong hit by meaning"
            print(f"  unrelated, but found {outcome}: {case.query}")
        outcomes[outcome] += 1
    print(f"{len(DESCRIPTIONS)} descriptions, {env['VISION_EMBED_MODEL']}, the {name} queries")
    print(f"in the top five: {len(found)} of {len(related)} (target {TARGET:.0%}), {weak} as a weak guess")
    print(f"of the queries in Chinese: {len(chinese.intersection(found))} of {len(chinese)}")
    print(f"{sum(outcomes.values())} unrelated queries found: {dict(outcomes)}")
    return len(found) >= TARGET * len(related)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", help="an interpreter that has torch and transformers")
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--queries", choices=["test", "tune"], default="test")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, serving(options.python or own_python(), options.model) as env:
        with open_store(home) as store:
            for number, text in enumerate(DESCRIPTIONS):
                store.put_answer([image_id(text)], f"{number}.png", "", "describe", "model-written", text)
        return 0 if measure(options.queries, {**env, "VISION_HOME": home}) else 1


if __name__ == "__main__":
    sys.exit(main())
