#!/usr/bin/env python3
"""Turn pasted and tool images into text for an agent host. Run with --help."""

import os
import sys

sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))


def main() -> int:
    event = b""
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        # A host waits for this on every prompt and tool call, and few of those hold an image.
        from sight.bridge.gate import may_hold_image

        event = sys.stdin.buffer.read() if sys.stdin else b""
        if "--start-proxy" not in sys.argv and not may_hold_image(event):
            return 0
    from sight.cli import bridge

    return bridge.main(event)


if __name__ == "__main__":
    sys.exit(main())
