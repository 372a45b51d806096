"""The command line of recall.py."""

from __future__ import annotations

from argparse import Namespace, RawDescriptionHelpFormatter

from sight.cli.arguments import Parser, positive
from sight.text import clip

_EXAMPLES = """\
examples:
  recall.py search acme invoice --since yesterday
  recall.py confirm img-3f9a1c0b77de total 80.90 img-52c0e1aa9d04 tax --absent
  recall.py sum total --by week --from receipts.jsonl
  recall.py sum total --where "date >= 2025-03-01 and merchant ~ taxi"
  recall.py export -o receipts.xlsx --sort date --by week
  recall.py report -o check.html
"""
_COLUMN = "a field, or day, week, month or year"


def parse_arguments(arguments: list[str]) -> Namespace:
    if arguments[:1] == ["confirm"] and not {"-h", "--help"}.intersection(arguments):
        return Namespace(command="confirm", words=arguments[1:])
    parser = _build_parser()
    options, rest = parser.parse_known_args(arguments)
    # Any text is a query, such as -bash or --force, and words may follow a flag.
    if options.command == "search":
        options.words += rest
    elif options.command == "confirm":
        options.words = arguments[1:]
    elif rest:
        parser.error(f"unrecognized arguments: {clip(' '.join(rest), 100)}")
    return options


def _build_parser() -> Parser:
    parser = Parser(
        prog="recall.py",
        description="Search, add up and export what was seen. No command here calls a vision model.",
        epilog=_EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True, parser_class=Parser)

    def command(name: str, text: str) -> Parser:
        # No abbreviations: `forget --a` must not mean --all.
        return commands.add_parser(name, help=text, description=text, allow_abbrev=False)

    search = command("search", "find past answers and records by their words, or by meaning")
    search.add_argument("words", nargs="*", metavar="WORD")
    search.add_argument("--words-only", action="store_true", help="do not ask VISION_EMBED_MODEL")
    _add_scope(search)
    _add_limit(search, 10)

    listing = command("list", "the pictures seen, newest first")
    listing.add_argument(
        "--corrected", action="store_true", help="instead, the values that an upgrade changed"
    )
    _add_scope(listing)
    _add_limit(listing, 20)

    show = command("show", "the fields, readings and answers of one picture")
    show.add_argument("image", metavar="ID", help="an id, or the picture's file")
    show.add_argument("--full", action="store_true", help="print everything, however long")

    # These only make its --help: recall_confirm.py reads the arguments.
    confirm = command("confirm", "set fields to the user's values, which override any reading")
    confirm.usage = "recall.py confirm ID FIELD VALUE [ID FIELD VALUE]... [--locale TAG]"
    confirm.add_argument("image", metavar="ID", help="an id, or the picture's file")
    confirm.add_argument("field", metavar="FIELD", help="such as total, or items.2.amount")
    confirm.add_argument("words", nargs="*", metavar="VALUE", help="such as 80.90, -12,50 or 2018-03-05")
    confirm.add_argument("--absent", action="store_true", help="in place of a VALUE: the picture has none")
    confirm.add_argument("--value", metavar="TEXT", help="in place of a VALUE that looks like a flag")
    confirm.add_argument("--encoded", action="store_true", help="each FIELD and VALUE is percent-encoded")
    _add_locale(confirm)

    forget = command("forget", "erase pictures and all that is stored about them")
    forget.add_argument("images", nargs="*", metavar="ID", help="an id, or the picture's file")
    forget.add_argument("--older-than", metavar="AGE", help="those last seen before this: 30d, 2025-03-05")
    forget.add_argument("--all", action="store_true", help="everything")
    forget.add_argument("--yes", action="store_true", help="needed with --older-than and --all")

    command("usage", "how much room the store takes")

    total = command("sum", "add up the verified values of a field, as JSON")
    total.add_argument("field", metavar="FIELD", help="such as total, or items.amount")
    _add_arithmetic(total, f"group by {_COLUMN}")
    _add_limit(total, None)

    export = command("export", "write the records as a spreadsheet")
    export.add_argument("-o", "--output", required=True, metavar="OUT", help="a .xlsx or .csv file")
    export.add_argument("--sort", metavar="FIELD", help="order the rows by this field")
    export.add_argument("--sum", metavar="FIELD", help="the field for the sheet of totals (default: total)")
    export.add_argument("--items", action="store_true", help="CSV only: line items in place of records")
    _add_arithmetic(export, f"add a sheet of totals by {_COLUMN}")

    report = command("report", "write one HTML page for checking the readings by eye")
    report.add_argument("-o", "--output", required=True, metavar="OUT", help="a .html file")
    _add_records(report)
    _add_limit(report, 500)
    return parser


def _add_scope(parser: Parser) -> None:
    parser.add_argument("--since", metavar="TIME", help="seen since: today, yesterday, 7d, 12h, 2025-03-05")
    parser.add_argument("--until", metavar="TIME", help="seen up to this time; a date includes that day")
    parser.add_argument("--schema", metavar="NAME", help="only records of this schema")


def _add_records(parser: Parser) -> None:
    parser.add_argument(
        "--from", dest="files", action="append", metavar="FILE", help="read extract.py's output instead"
    )
    _add_scope(parser)


def _add_arithmetic(parser: Parser, by_help: str) -> None:
    parser.add_argument("--by", action="append", default=[], metavar="FIELD", help=by_help)
    parser.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="EXPR",
        help="= != < <= > >= ~ (contains), joined by and",
    )
    parser.add_argument("--currency", metavar="CODE", help="the currency to assume where it is unclear")
    _add_locale(parser)
    _add_records(parser)


def _add_locale(parser: Parser) -> None:
    parser.add_argument(
        "--locale", metavar="TAG", help="how to read a typed 05/03/18 or 1.234, such as en-US"
    )


def _add_limit(parser: Parser, default: int | None) -> None:
    text = "show at most N" + (f" (default {default})" if default else " in each list")
    parser.add_argument("--limit", type=positive, default=default, metavar="N", help=text)
