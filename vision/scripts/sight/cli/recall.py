"""recall.py: search, sum and export stored results. Each command imports only what it needs."""

from __future__ import annotations

import contextlib
import os
from argparse import Namespace

from sight.cli.console import emit, emit_json, note, run
from sight.cli.recall_arguments import parse_arguments
from sight.errors import EXIT_DONE, EXIT_NO, UsageError, VisionError
from sight.files import write_atomically
from sight.model.settings import load_settings
from sight.records.times import parse_time
from sight.store.archive import Archive, Scope
from sight.store.database import StoreError
from sight.text import clip, counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sight.records.collection import RecordSet
    from sight.records.meaning import Related
    from sight.records.sums import Sums

MAX_QUERY = 2000
EMBED_SECONDS = 30.0  # without VISION_TIMEOUT; hits by words are waiting


def main() -> int:
    return run(_recall)


def _recall(arguments: list[str]) -> int:
    options = parse_arguments(arguments)
    options.settings = load_settings()
    if options.command == "forget":
        from sight.cli.recall_forget import run_forget

        return run_forget(options.settings.home, options)
    archive = Archive(options.settings.home)
    try:
        return _COMMANDS[options.command](archive, options)
    finally:
        with contextlib.closing(archive.database):
            is_told = getattr(options, "corrected", False)
            if archive.database.migrated_from and not is_told:
                _tell_of_corrections(archive)


def _tell_of_corrections(archive: Archive) -> None:
    from sight.records.corrections import notice, stored_corrections

    if lines := stored_corrections(archive):
        note(notice(lines, "the store") + "\nrecall.py list --corrected shows them again.")


def _search(archive: Archive, options: Namespace) -> int:
    from sight.records.listing import explain_no_match, search_words, show_hits

    query, scope = " ".join(options.words), _scope(options)
    if not query.strip():
        raise UsageError("search needs a word", "To see everything, use recall.py list.")
    if len(query) > MAX_QUERY:
        raise UsageError(f"the query is longer than {MAX_QUERY} characters", "Search for a few of its words.")
    words = list(dict.fromkeys(query.split()))
    count, hits = search_words(archive, words, scope, options.limit)
    related = _search_by_meaning(archive, options, {entry.image for entry in hits})
    if hits or related:
        emit("\n".join(show_hits(words, count, hits, related)))
    if hits or any(one.is_close for one in related):
        return EXIT_DONE
    note(explain_no_match(archive, words, scope))
    return EXIT_NO


def _search_by_meaning(archive: Archive, options: Namespace, found: set[str]) -> list[Related]:
    """Fills the room that the hits by words have left."""
    settings, room = options.settings, options.limit - len(found)
    if options.words_only or not (room and settings.get("VISION_EMBED_MODEL")) or archive.is_empty():
        return []
    from sight.records.meaning import MeaningSearch

    try:
        seconds = settings.timeout if settings.get("VISION_TIMEOUT") else EMBED_SECONDS
        search = MeaningSearch(archive, settings.embedding_endpoint(), seconds, note)
        return search.find(" ".join(options.words), _scope(options), room, found)
    except VisionError as error:
        note(f"warning: searched by words only, not by meaning: {error.one_line}")
        return []


def _list(archive: Archive, options: Namespace) -> int:
    from sight.records.corrections import stored_corrections
    from sight.records.listing import list_images

    if options.corrected:
        lines = stored_corrections(archive)
        part = f"; showing {options.limit} (see --limit)" if len(lines) > options.limit else ""
        emit("\n".join([*lines[: options.limit], counted(len(lines), "value") + part]))
    else:
        emit("\n".join(list_images(archive, _scope(options), options.limit)))
    return EXIT_DONE


def _usage(archive: Archive, options: Namespace) -> int:
    from sight.records.listing import describe_usage
    from sight.store.pictures import DEFAULT_MEGABYTES

    emit(
        "\n".join(describe_usage(archive, options.settings.get("VISION_STORE_MB") or str(DEFAULT_MEGABYTES)))
    )
    return EXIT_DONE


def _show(archive: Archive, options: Namespace) -> int:
    from sight.cli.recall_pictures import find_pictures
    from sight.records.detail import describe_image

    images = find_pictures(archive.database, [options.image])[options.image]
    described = [lines for image in images if (lines := describe_image(archive, image, options.full))]
    if not described:
        note(f"nothing is stored about {images[0]}")
        return EXIT_NO
    others = [lines[0].split()[0] for lines in described[1:]]
    emit("\n".join([*described[0], *(f"a masked copy is stored as {image}" for image in others)]))
    return EXIT_DONE


def _confirm(archive: Archive, options: Namespace) -> int:
    from sight.cli.recall_confirm import parse_choices
    from sight.cli.recall_pictures import find_pictures
    from sight.records.confirm import confirm

    choices, locale = parse_choices(options.words)
    images = find_pictures(archive.database, [choice.picture for choice in choices])
    for image, path, before, decision in confirm(archive, choices, images, locale):
        was, value = before["status"], decision["value"]
        if before.get("value") is not None:
            was = f"{clip(before['value'], 100)}, {was}"
        emit(f"{image} {path}: {'absent' if value is None else value}, confirmed (was {was})")
    return EXIT_DONE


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
    from sight.records.corrections import corrections_in, notice
    from sight.records.jsonl import read_lines

    scope = _scope(options)
    if not options.files:
        return RecordSet([*archive.failures(scope), *archive.records(scope)])
    if options.since or options.until:
        raise UsageError(
            "--since and --until mean when a picture was seen, which a file does not record",
            'For the date on the paper, use --where "date >= 2025-03-01".',
        )
    lines = [line for path in options.files for line in read_lines(path)]
    if wanted := scope.schema:
        lines = [line for line in lines if line.get("schema", wanted).lower() == wanted.lower()]
    try:
        record_set = RecordSet(lines, archive.decisions())
    except StoreError as error:
        note(f"warning: {error.cause}; continuing without its confirmed values and pictures")
        archive.ignore_store()
        record_set = RecordSet(lines)
        record_set.store_error = f"values that the user confirmed are missing: {error.one_line}"
    if changes := corrections_in(record_set.records):
        note(notice(changes, ", ".join(options.files)))
    return record_set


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
    "usage": _usage,
    "sum": _sum,
    "export": _export,
    "report": _report,
}
