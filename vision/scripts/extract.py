#!/usr/bin/env python3
"""Read checked fields from images. Run with --help."""

import os
import sys

sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))

from sight.cli.extract import main

if __name__ == "__main__":
    sys.exit(main())
