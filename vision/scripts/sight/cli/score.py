"""score.py: how well a model reads the user's own labelled images."""

from __future__ import annotations

import argparse
import contextlib
import os
import tempfile
from collections import Counter
from typing import Any

from sight.cli.batch import running
from sight.cli.console import Parser, emit_json, note, positive, run
from sight.cli.extract import add_reading_options
from sight.errors import EXIT_DONE, EXIT_PARTIAL, UsageError, VisionError
from sight.extract.extractor import Extractor
from sight.extract.schema import Schema, load_schema
from sight.model.settings import load_settings
from sight.runner.batch import in_order
from sight.runner.session import Session
from sight.scoring.metrics import Metrics
from sight.scoring.rows import read_rows
from sight.scoring.truth import Truth, TruthReader
from sight.store.store import Store
from sight.values.locales import Locale, parse_locale

MAX_REPEAT = 100
_EPILOG = """\
TRUTH is CSV or JSON, with a row for each image:
  file,merchant,date,total
  taxi.jpg,City Cabs,2024-03-05,18.40
An empty cell means that the image has no such value; ? means that it is not labelled.
"""


def main() -> int:
    return run(_score)


def _score(arguments: list[str]) -> int:
    parser = Parser(
        prog="score.py",
        description="Read labelled images afresh, and print how often the values were right, as JSON.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("truth", metavar="TRUTH")
    add_reading_options(parser)
    add("--repeat", type=positive, default=1, metavar="N", help="read each image N times, for stability")
    add("--images", metavar="FOLDER", help="where the images are (default: beside TRUTH)")
    add("--column", action="append", default=[], metavar="COLUMN=FIELD", help="a column with another name")
    add("--from", dest="records", metavar="RECORDS.jsonl", help="score extract.py's output, with no calls")
    options = parser.parse_args(arguments)
    if options.repeat > (1 if options.records else MAX_REPEAT):
        parser.error(f"--repeat is at most {MAX_REPEAT}, and does not go with --from")
    if not all("=" in pair for pair in options.column):
        parser.error("--column takes COLUMN=FIELD, such as Betrag=total")

    schema, locale = load_schema(options.schema), parse_locale(options.locale)
    columns = dict(pair.rsplit("=", 1) for pair in options.column)
    truths = TruthReader(schema, locale, columns).read(options.truth, options.images, note)
    runs = _Runs(Metrics(schema))
    if options.records:
        _take_records(runs, truths, options.records)
    else:
        _read_afresh(runs, truths * options.repeat, schema, locale, options)
    report = runs.tally.report()
    emit_json(
        {
            **{"schema": schema.name, "model": ", ".join(runs.models), "images": len(truths)},
            **{"repeat": options.repeat, "failed": runs.failed, "calls_per_image": runs.calls_per_image},
            **report,
        }
    )
    note(f"{report['verified_wrong']} of {report['verified']} verified values were wrong")
    return EXIT_PARTIAL if runs.failed else EXIT_DONE


class _Runs:
    def __init__(self, tally: Metrics) -> None:
        self.tally = tally
        self.models: dict[str, None] = {}
        self.failed = 0
        self._calls: list[int] = []

    @property
    def calls_per_image(self) -> float | None:
        return round(sum(self._calls) / len(self._calls), 1) if self._calls else None

    def add(self, truth: Truth, record: dict[str, Any] | None, failure: str | None = None) -> None:
        self.tally.add(truth, record)
        if failure:
            self.failed += 1
            note(f"{truth.path}: {failure}")
        if record:
            self.models[str(record.get("model"))] = None
            self._calls += [record["calls"]] if isinstance(record.get("calls"), int) else []


def _read_afresh(
    runs: _Runs, truths: list[Truth], schema: Schema, locale: Locale, options: argparse.Namespace
) -> None:
    session = Session(load_settings(), note, use_cache=False, max_calls=options.max_calls)
    session.endpoints()
    reader = Extractor(session, schema, locale)
    errors = []
    with contextlib.ExitStack() as stack:
        # A trial must leave nothing among the user's own records and cached replies.
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="vision-score-"))
        session.store = stack.enter_context(contextlib.closing(Store(home, note)))
        advance = stack.enter_context(running(session, len(truths), Counter()))
        for truth, result in in_order(truths, lambda one: reader.read(session.open(one.path)), options.jobs):
            if isinstance(result, VisionError):
                errors.append(result)
                runs.add(truth, None, result.one_line)
            else:
                runs.add(truth, result.record, "a call failed" if result.partial else None)
            advance("failed" if isinstance(result, VisionError) else "read")
    if len(errors) == len(truths):
        raise errors[0]


def _take_records(runs: _Runs, truths: list[Truth], path: str) -> None:
    """A record is of an image if it has its id, so the folder may have moved since."""
    from sight.views.source import load

    records = {}
    for place, row in read_rows(path):
        if "fields" in row:
            if not _is_record(row):
                raise UsageError(f"{path}, {place}: not a record of extract.py")
            records[str(row.get("image"))] = row
    if not records:
        raise UsageError(f"{path} holds no records of extract.py")
    for truth in truths:
        try:
            record = records.get(load(os.path.abspath(truth.path)).id)
        except VisionError:
            record = None
        runs.add(truth, record, None if record else f"no record in {path}")


def _is_record(row: dict[str, Any]) -> bool:
    items = row.get("items") or []
    return isinstance(items, list) and all(
        isinstance(cells, dict) and all(isinstance(cell, dict) for cell in cells.values())
        for cells in (row["fields"], *items)
    )
