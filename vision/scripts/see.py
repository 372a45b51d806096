#!/usr/bin/env python3
"""Ask a vision model about images. Run with --help."""

import gc
import os
import sys

sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))

gc.disable()  # importing makes many objects and no garbage, so collecting only slows the start
from sight.cli.see import main  # noqa: E402

gc.freeze()
gc.enable()

if __name__ == "__main__":
    sys.exit(main())
