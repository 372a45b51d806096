"""The output of `recall.py show`: everything stored about one picture."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from sight.records.corrections import correction_note, with_rules_judged
from sight.records.duplicates import duplicate_note, find_duplicates, signature
from sight.records.times import show_time
from sight.store.archive import Archive, Scope, SearchEntry, StoredRecord
from sight.store.merge import REVIEW, VERIFIED, Field, Record, candidates_of, each_field
from sight.text import clip, counted

MAX_OUTPUT = 9000  # characters; some agent hosts cut a command's output at 10,000
_ITEMS_SHOWN = 20


def describe_image(archive: Archive, image: str, in_full: bool) -> list[str]:
    """The lines to print, or none if nothing is stored about the image."""
    stored, entries, calls = archive.stored_image(image), archive.entries(image), archive.calls(image)
    failure, memo_bytes = archive.failure(image), archive.memo_bytes(image)
    if not (stored or entries or calls or failure or memo_bytes):
        return []
    kept = "picture kept" if stored and stored.kept_bytes else "picture not kept"
    about = f"{clip(stored.name, 200)}  {stored.width}x{stored.height}  " if stored else ""
    lines = [f"{image}  {about}{kept}, {counted(len(calls), 'call')} traced"]
    if memo_bytes:
        lines[0] += f", {counted(memo_bytes, 'byte')} of cached text"
    if failure:
        lines.append(f"extract.py could not read {clip(failure[0], 200)}: {clip(failure[1])}")
    readings = archive.readings(image)
    answers = sum(entry.schema is None for entry in entries)
    for entry in entries:
        if entry.schema is None:
            lines += _answer(entry, None if in_full else max(400, (MAX_OUTPUT - 2000) // answers))
        else:
            history = [one for one in readings if one.record["schema"] == entry.schema]
            judged = entry._replace(body=with_rules_judged(entry.body))
            lines += _record(judged, history, in_full)
            lines += [f"  note: {duplicate_note(one)}" for one in _duplicates_of(archive, entry.body)[:5]]
    return lines if in_full else _limit_output(lines, len(entries))


def _limit_output(lines: list[str], entry_count: int) -> list[str]:
    limit = MAX_OUTPUT
    for index, line in enumerate(lines):
        limit -= len(line) + 1
        if limit < 0:
            total = counted(entry_count, "entry", "entries")
            return [*lines[:index], f"[cut here; --full prints all {total}]"]
    return lines


def _answer(entry: SearchEntry, limit: int | None) -> Iterator[str]:
    body = entry.body
    mode = f", mode {body['mode']}" if body["mode"] else ""
    images = f", about {' '.join(body['images'])}" if len(body["images"]) > 1 else ""
    yield f"\nanswer  {show_time(entry.at)}  {clip(body['model'], 60)}{mode}{images}"
    if body["question"]:
        yield "Q: " + _clip_with_hint(body["question"], limit and 300)
    yield _clip_with_hint(body["text"], limit)
    for earlier in body["earlier"]:
        yield f"earlier answer, {show_time(earlier['at'])}: {_clip_with_hint(earlier['text'], limit and 300)}"


def _clip_with_hint(text: str, limit: int | None) -> str:
    if limit is None or len(text) <= limit:
        return text
    return f"{clip(text, limit, keep_lines=True)} [{len(text):,} characters in all; --full prints them]"


def _record(entry: SearchEntry, readings: Sequence[StoredRecord], in_full: bool) -> Iterator[str]:
    record = entry.body
    length = 100_000 if in_full else 200
    yield f"\n{entry.schema}  {show_time(entry.at)}  {_reader(record)}"
    history = [(reading, dict(each_field(reading.record))) for reading in readings]

    def field_lines(path: str, field: Field) -> Iterator[str]:
        yield f"  {path}: {_field(field, length)}"
        versions = [(reading, fields[path]) for reading, fields in history if path in fields]
        if any(version.get("value") != field.get("value") for _, version in versions):
            for reading, version in versions[0 if in_full else -5 :]:
                reader = f"{show_time(reading.at)} by {_reader(reading.record)}"
                yield f"    read {reader}: {_value(version, length)} [{version['status']}]"
        for remark in dict.fromkeys(map(correction_note, [field, *(version for _, version in versions)])):
            if remark:
                yield f"    note: {clip(remark, 300)}"

    for name, field in record["fields"].items():
        yield from field_lines(name, field)
    items = record.get("items") or []
    for number, row in enumerate(items if in_full else items[:_ITEMS_SHOWN], 1):
        verified = [f"{name} {_value(one, length)}" for name, one in row.items() if one["status"] == VERIFIED]
        if verified:
            yield f"  items.{number}: {'; '.join(verified)} [verified]"
        for name in (
            name for name, field in row.items() if field["status"] == REVIEW or correction_note(field)
        ):
            yield from field_lines(f"items.{number}.{name}", row[name])
    if len(items) > _ITEMS_SHOWN and not in_full:
        yield f"  [{len(items):,} items in all; --full prints them]"
    if record.get("summary"):
        yield f"  summary (not checked): {clip(record['summary'], length)}"


def _reader(record: Record) -> str:
    return clip(record.get("model") or record.get("ocr") or "", 60)


def _value(field: Field, length: int) -> str:
    return "-" if field.get("value") is None else clip(field["value"], length)


def _field(field: Field, length: int) -> str:
    status = field["status"] + (", confirmed by the user" if field.get("confirmed") else "")
    line = f"{_value(field, length)} [{status}]"
    if field.get("text") and field["text"] != field.get("value") and not field.get("confirmed"):
        line += f' printed "{clip(field["text"], length)}"'
    if field["status"] == REVIEW:
        line += f" why: {clip(field.get('reason') or 'not stated', length)}"
        candidates = candidates_of(field)
        if len(candidates) > 1:
            line += f" (candidates: {' | '.join(clip(value, 60) for value in candidates[:6])})"
    return line


def _duplicates_of(archive: Archive, record: Record) -> list[Record]:
    _, date, total = signature(record)
    if not (date and total):
        return []
    _, entries = archive.search([str(date), str(total).partition(".")[0]], Scope(), 1000)
    others = {entry.image: entry.body for entry in entries if entry.schema and entry.image != record["image"]}
    groups = find_duplicates([record, *others.values()])
    return next((group[1:] for group in groups if group[0] is record), [])
