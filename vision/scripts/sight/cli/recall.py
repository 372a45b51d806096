"""recall.py: search, sum and export stored results. Each command imports only what it needs."""

from __future__ import annotations

import os
from argparse import Namespace

from sight.cli.console import emit, emit_json, note, run
from sight.cli.recall_arguments import parse_arguments
from sight.errors import EXIT_DONE, EXIT_NO, UsageError
from sight.files import write_atomically
from sight.model.settings import load_settings
from sight.records.times import parse_time
from sight.store.archive import Archive, Scope
from sight.store.database import StoreError
from sight.text import clip, counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sight.records.collection import RecordSet
    from sight.records.sums import Sums

MAX_QUERY = 2000


def main() -> int:
    return run(_recall)


def _recall(arguments: list[str]) -> int:
    options = parse_arguments(arguments)
    archive = Archive(load_settings().home)
    try:
        return _COMMANDS[options.command](archive, options)
    finally:
        archive.database.close()


def _search(archive: Archive, options: Namespace) -> int:
    from sight.records.listing import explain_no_match, search

    query, scope = " ".join(options.words), _scope(options)
    if not query.strip():
        raise UsageError("search needs a word", "To see everything, use recall.py list.")
    if len(query) > MAX_QUERY:
        raise UsageError(f"the query is longer than {MAX_QUERY} characters", "Search for a few of its words.")
    words = list(dict.fromkeys(query.split()))
    lines = search(archive, words, scope, options.limit)
    if not lines:
        note(explain_no_match(archive, words, scope))
        return EXIT_NO
    emit("\n".join(lines))
    return EXIT_DONE


def _list(archive: Archive, options: Namespace) -> int:
    from sight.records.listing import list_images

    emit("\n".join(list_images(archive, _scope(options), options.limit)))
    return EXIT_DONE


def _show(archive: Archive, options: Namespace) -> int:
    from sight.records.detail import describe_image

    image = _image_id(options.image)
    lines = describe_image(archive, image, options.full)
    if not lines:
        note(f"nothing is stored about {image}")
        return EXIT_NO
    emit("\n".join(lines))
    return EXIT_DONE


def _confirm(archive: Archive, options: Namespace) -> int:
    from sight.cli.recall_confirm import parse_choices
    from sight.records.confirm import confirm

    choices, locale = parse_choices(options.words)
    images = {choice.picture: [_image_id(choice.picture)] for choice in choices}
    for image, path, before, decision in confirm(archive, choices, images, locale):
        was, value = before["status"], decision["value"]
        if before.get("value") is not None:
            was = f"{clip(before['value'], 100)}, {was}"
        emit(f"{image} {path}: {'absent' if value is None else value}, confirmed (was {was})")
    return EXIT_DONE


def _forget(archive: Archive, options: Namespace) -> int:
    from sight.store.forget import forget, images_from_same_files, last_seen

    if [bool(options.images), options.older_than is not None, options.all].count(True) != 1:
        raise UsageError("forget takes exactly one of: ids, --older-than AGE, --all")
    named = list(dict.fromkeys(map(_image_id, options.images)))
    cutoff = Scope().until if options.older_than is None else parse_time(options.older_than)
    known = last_seen(archive.database)
    if named:
        targets = [image for image in named if image in known]
    else:
        targets = [image for image, at in known.items() if at < cutoff]
        if not options.yes:
            raise UsageError(
                f"this would erase {len(targets):,} of {counted(len(known), 'picture')}, with their answers, "
                "records and confirmed values; nothing was erased",
                "Add --yes if the user wants that.",
            )
    related = images_from_same_files(archive.database, targets) if named else []
    forget(archive.database, targets, before=0 if named else cutoff)
    emit(f"forgot {counted(len(targets), 'picture')}; {len(known) - len(targets):,} left")
    if related:
        note(f"masked or other versions are still stored: {clip(' '.join(related), 300)}")
    unknown = [image for image in named if image not in known]
    if unknown:
        note(f"nothing is stored about {clip(', '.join(unknown), 300)}")
    return EXIT_NO if unknown else EXIT_DONE


def _sum(archive: Archive, options: Namespace) -> int:
    from sight.records.sums import to_json

    record_set = _load_records(archive, options)
    if not record_set.records:
        return _no_records(record_set, options)
    sums = _add_up(record_set, options.field, options)
    emit_json(to_json(sums, options.limit))
    return EXIT_DONE if sums.considered > sums.excluded else EXIT_NO


def _export(archive: Archive, options: Namespace) -> int:
    from sight.records.columns import find_column
    from sight.records.export import Export, totals_sheet
    from sight.records.filters import parse_conditions
    from sight.records.worksheet import to_csv
    from sight.records.xlsx import to_xlsx

    is_csv = _output_kind(options.output, ".xlsx", ".csv") == ".csv"
    has_totals = bool(options.by or options.sum)
    if is_csv and has_totals:
        raise UsageError("a CSV file cannot hold a sheet of totals", "Write a .xlsx, or use recall.py sum.")
    record_set = _load_records(archive, options)
    if not record_set.records:
        return _no_records(record_set, options)
    assumed = _assumed_currency(options)
    conditions = parse_conditions(record_set, options.where, options.locale, assumed=assumed)
    order = find_column(record_set, options.sort) if options.sort else None
    export = Export(record_set, conditions, order, assumed)
    sheets = [export.records(), export.items()]
    if has_totals:
        sheets.append(totals_sheet(_add_up(record_set, options.sum or "total", options)))
    if is_csv:
        sheets = [sheets[options.items]]
    write_atomically(options.output, to_csv(sheets[0]) if is_csv else to_xlsx(sheets), options.files or ())
    parts = []
    for sheet in sheets:
        marked = sum(any(cell.doubtful for cell in row) for row in sheet.rows)
        remark = f" ({marked:,} marked to review)" if marked else ""
        parts.append(f"{sheet.name} {counted(len(sheet.rows), 'row')}{remark}")
    emit(f"wrote {options.output}: {', '.join(parts)}")
    return EXIT_DONE


def _report(archive: Archive, options: Namespace) -> int:
    from sight.records.report.page import build_report

    _output_kind(options.output, ".html", ".htm")
    record_set = _load_records(archive, options)
    others = [] if options.files else [image for image, _ in archive.images(_scope(options))]
    if not (record_set.records or record_set.failed or others):
        return _no_records(record_set, options)
    page, sources, summary = build_report(archive, record_set, others, options.limit, note)
    write_atomically(options.output, page, [*(options.files or ()), *sources])
    emit(f"wrote {options.output}: {summary}")
    return EXIT_DONE


def _add_up(record_set: RecordSet, field: str, options: Namespace) -> Sums:
    from sight.records.columns import find_column
    from sight.records.filters import parse_conditions
    from sight.records.sums import add_up

    summed, assumed = find_column(record_set, field), _assumed_currency(options)
    by = [find_column(record_set, name, summed.name, assumed) for name in options.by]
    conditions = parse_conditions(record_set, options.where, options.locale, summed.name, assumed)
    return add_up(record_set, summed, by, conditions, assumed)


def _load_records(archive: Archive, options: Namespace) -> RecordSet:
    from sight.records.collection import RecordSet
    from sight.records.jsonl import read_lines

    if not options.files:
        return RecordSet(archive.records(_scope(options)))
    if options.since or options.until:
        raise UsageError(
            "--since and --until mean when a picture was seen, which a file does not record",
            'For the date on the paper, use --where "date >= 2025-03-01".',
        )
    try:
        decisions = archive.decisions()
    except StoreError as error:
        note(f"warning: {error.cause}; continuing without its confirmed values and pictures")
        archive.ignore_store()
        decisions = {}
    lines = (line for path in options.files for line in read_lines(path))
    wanted = _scope(options).schema
    if wanted:
        lines = (line for line in lines if line.get("schema", wanted).lower() == wanted.lower())
    return RecordSet(lines, decisions)


def _no_records(record_set: RecordSet, options: Namespace) -> int:
    failed = f"; {counted(len(record_set.failed), 'image')} failed" if record_set.failed else ""
    place = ", ".join(options.files or ["the store"])
    filtered = " match" if options.schema or options.since or options.until else ""
    note(f"no records in {place}{filtered}{failed}. Records come from extract.py.")
    return EXIT_NO


def _scope(options: Namespace) -> Scope:
    scope = Scope(schema=options.schema or None)
    if options.since is not None:
        scope = scope._replace(since=parse_time(options.since))
    if options.until is not None:
        scope = scope._replace(until=parse_time(options.until, end_of_day=True))
    return scope


def _assumed_currency(options: Namespace) -> str | None:
    from sight.records.typed_values import normalise

    return normalise(options.currency, "currency") if options.currency else None


def _image_id(argument: str) -> str:
    from sight.views.source import is_id, load

    if is_id(argument.strip()):
        return argument.strip().lower()
    if os.path.isfile(argument):
        return load(os.path.abspath(argument)).id
    raise UsageError(
        f"{clip(argument, 100)!r} is neither an id nor a file",
        "An id looks like img-3f9a1c0b77de; see recall.py list.",
    )


def _output_kind(path: str, *endings: str) -> str:
    ending = os.path.splitext(path)[1].lower()
    if ending not in endings:
        raise UsageError(f"unknown output format: {path}", f"End its name in {' or '.join(endings)}.")
    return ending


_COMMANDS = {
    "search": _search,
    "list": _list,
    "show": _show,
    "confirm": _confirm,
    "forget": _forget,
    "sum": _sum,
    "export": _export,
    "report": _report,
}
