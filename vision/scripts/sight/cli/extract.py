"""extract.py: checked fields from images, a JSON record a line."""

from __future__ import annotations

import argparse

from sight.cli.arguments import Parser, positive
from sight.cli.console import run

_EPILOG = """\
Each field has a status:
  verified  two witnesses read it or a sum proves it, it is on the right line, and every rule holds
  review    see its reason and candidates, and ask the user before acting on it
  absent    it is not printed there

With no model set, it reads with a local OCR engine alone.

example:
  extract.py receipts/ --schema receipt --locale en-GB -o receipts.jsonl
"""


def main() -> int:
    return run(_extract)


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """Adds the options that extract.py and score.py share."""
    add = parser.add_argument
    schemas = "receipt, invoice, contract, or your JSON file"
    add("--schema", required=True, metavar="NAME_OR_FILE", help=schemas)
    add("--locale", help="such as en-US or de-DE: how to read 05/03/18, 1.234 and $ if the page is unclear")
    add("--jobs", type=positive, metavar="N", help="images read at once (default 4)")
    add("--max-calls", type=positive, metavar="N", help="send at most N requests")


def _extract(arguments: list[str]) -> int:
    parser = Parser(
        prog="extract.py",
        description="Read fields from images, check them, and print a JSON record for each image.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("images", nargs="+", metavar="FILE_OR_FOLDER")
    add_reading_options(parser)
    parser.add_argument(
        "-o", dest="output", metavar="OUT.jsonl", help="write here; a rerun skips finished files"
    )
    parser.add_argument("--brief", action="store_true", help="print only values, statuses and reasons")
    parser.add_argument("--only", metavar="QUESTION", help="skip images whose thumbnail gets a clear no")
    parser.add_argument("--mask", action="append", default=[], metavar="BOX", help="black out before sending")
    parser.add_argument("--no-cache", action="store_true", help="ask again, even what was asked before")
    options = parser.parse_intermixed_args(arguments)

    from sight.cli.extract_batch import extract_all

    return extract_all(options)
