#!/usr/bin/env python3
"""Score extraction on your own labelled images. Run with --help."""

import os
import sys

sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))

from sight.cli.score import main

if __name__ == "__main__":
    sys.exit(main())
