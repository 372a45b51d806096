"""The flags of see.py."""

from __future__ import annotations

import argparse

from sight.cli.arguments import Parser, positive
from sight.cli.see_options import DEFAULT_MAX_CALLS, SeeOptions
from sight.see.modes.registry import MODES

MOST_PAGES = 1_000_000  # a recording's frames count too
# Abbreviations that were released, and that newer flags would make ambiguous.
_ABBREVIATIONS = {"--mo": "--mode", "--mod": "--mode", "--mas": "--mask", "--o": "--only"}


def parse_flags(arguments: list[str]) -> SeeOptions:
    return _parser().parse_intermixed_args(_spelled_out(arguments), SeeOptions())


def _parser() -> Parser:
    parser = Parser(
        usage="%(prog)s IMAGE... [QUESTION] [options]",
        description="Ask a vision model about images, or have them described. An IMAGE is a path, "
        "a URL, - for stdin, clipboard:, screenshot: (the newest), or an img-... id. "
        "A BOX is x1,y1,x2,y2 in pixels, or like 0,0,50%,25%.",
        epilog="Exit: 0 done, 1 the answer is no, 2 wrong call or setting, 3 unreadable image, "
        "4 the endpoint failed, 5 partial answer.",
    )
    add = parser.add_argument
    add("words", nargs="*", help=argparse.SUPPRESS)
    add("-q", "--question", help="the question, if it could be taken for a file name")
    modes = "; ".join(f"{name}: {mode.summary}" for name, mode in MODES.items())
    add(
        "--mode",
        type=str.lower,
        choices=MODES,
        help=f"a ready-made task, which a question may focus. {modes}",
    )
    add("--find", metavar="WHAT", help="print the box of each match")
    add("-o", "--output", metavar="OUT.png", help="with --find or --mode ui: draw the boxes for a person")
    add("--tree", metavar="FILE", help="with --mode ui: HTML or an accessibility snapshot to check against")
    add("--region", metavar="BOX", help="look closely at this part only")
    add("--mask", metavar="BOX", action="append", help="black this out first; may be repeated")
    add(
        "--mask-text",
        metavar="PATTERN",
        action="append",
        help="black out text that OCR finds: keys, emails, cards, or a regular expression; may be repeated",
    )
    add("--pages", metavar="LIST", type=_page_list, help="pages or frames, like 1,4-6 (default: all)")
    add("--raw", action="store_true", help="send the file as it is, metadata and all")
    add(
        "--each", action="store_true", help="ask about each file, or each image in a folder: a JSON line each"
    )
    add("--jobs", metavar="N", type=positive, help="images (with --each) or tiles read at once")
    add("--only", metavar="QUESTION", help="with --each: read only images whose thumbnail may answer yes")
    add("--max-calls", metavar="N", type=positive, help=f"default {DEFAULT_MAX_CALLS}; with --each, no limit")
    add("--no-cache", action="store_true", help="ask again")
    add("--json", action="store_true", help="print one JSON object")
    add("--dry-run", action="store_true", help="print the request, and send nothing")
    add("--doctor", action="store_true", help="show the settings, and test that the model sees")
    add("--setup", metavar="PROVIDER", nargs="?", const="", help="list what is at hand, or set a provider up")
    add("--model", metavar="NAME", help="with --setup: the model to use")
    return parser


def _spelled_out(arguments: list[str]) -> list[str]:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    pieces = (argument.partition("=") for argument in arguments[:end])
    return [_ABBREVIATIONS.get(flag, flag) + sign + value for flag, sign, value in pieces] + arguments[end:]


def _page_list(text: str) -> list[int]:
    pages: set[int] = set()
    for span in text.split(","):
        first, dash, last = span.partition("-")
        start = positive(first.strip())
        end = positive(last.strip()) if dash else start
        if not start <= end <= MOST_PAGES:
            raise argparse.ArgumentTypeError(f"{span!r} is not a range of pages")
        pages.update(range(start, end + 1))
    return sorted(pages)
