#!/usr/bin/env python3
"""Exact facts about an image, by code. Run with --help."""

import os
import sys

sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))

from sight.cli.pixels import main

if __name__ == "__main__":
    sys.exit(main())
