"""extract.py: checked fields from images, a JSON record a line."""

from __future__ import annotations

import argparse
import contextlib
from typing import Any

from sight.cli.console import Parser, note, positive, run
from sight.errors import EXIT_DONE, EXIT_PARTIAL

_EPILOG = """\
Each field has a status:
  verified  different views gave this value, beside the right label, and every rule holds
  review    see its reason and candidates, and ask the user before acting on it
  absent    it is not printed there

example:
  extract.py receipts/ --schema receipt --locale en-GB > receipts.jsonl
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
    parser.add_argument("--only", metavar="QUESTION", help="skip images whose thumbnail gets a clear no")
    parser.add_argument("--mask", action="append", default=[], metavar="BOX", help="black out before sending")
    parser.add_argument("--no-cache", action="store_true", help="ask again, even what was asked before")
    options = parser.parse_intermixed_args(arguments)

    from sight.cli.batch import run_batch
    from sight.extract.extractor import Extractor
    from sight.extract.schema import load_schema
    from sight.model.settings import load_settings
    from sight.runner.session import Session
    from sight.values.locales import parse_locale
    from sight.views.source import Source

    schema, locale = load_schema(options.schema), parse_locale(options.locale)
    session = Session(load_settings(), note, not options.no_cache, options.max_calls)
    extractor = Extractor(session, schema, locale)

    def work(source: Source) -> tuple[dict[str, Any], int]:
        result = extractor.read(source)
        with session.store.together():
            session.remember(source)
            record = session.store.put_record(result.record, result.checks)
        return record, EXIT_PARTIAL if result.partial else EXIT_DONE

    with contextlib.closing(session.store):
        return run_batch(
            session, options.images, work, jobs=options.jobs, only=options.only, masks=options.mask
        )
