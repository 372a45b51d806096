import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SKILL = ROOT / "vision"
SCRIPTS = SKILL / "scripts"
EXAMPLES = ROOT / "examples"
CORPUS = Path(os.environ.get("CORPUS") or ROOT.parent / "shared" / "corpus").resolve()
