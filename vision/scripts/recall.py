#!/usr/bin/env python3
"""Search, add up and export what was seen. Run with --help."""

import os
import sys

sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))

from sight.cli.recall import main

if __name__ == "__main__":
    sys.exit(main())
