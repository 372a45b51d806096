"""One run of extract.py: skips what is finished, reads the rest, and stores and writes each record."""

from __future__ import annotations

import argparse
import contextlib
import json
from typing import Any

from sight.cli.batch import LinePrinter, read_all, read_one
from sight.cli.console import emit_json, harmless, note
from sight.cli.output_file import OutputFile
from sight.errors import EXIT_DONE, EXIT_PARTIAL
from sight.extract.extractor import NO_MODEL, Extraction, Extractor
from sight.extract.jobs import FinishedJobs
from sight.extract.rechecking import UNDER_REVIEW, judge_rules_again, under_review
from sight.extract.schema import load_schema
from sight.model.settings import load_settings
from sight.runner.batch import expand
from sight.runner.session import Session
from sight.store.merge import ABSENT, each_field
from sight.text import counted
from sight.values.locales import parse_locale
from sight.views.source import Source

_MOST_LISTED = 10
_Outcome = tuple[dict[str, Any], int]


def extract_all(options: argparse.Namespace) -> int:
    with contextlib.closing(
        Session(load_settings(), note, not options.no_cache, options.max_calls)
    ) as session:
        return _Run(session, options).run()


class _Run:
    def __init__(self, session: Session, options: argparse.Namespace) -> None:
        self._session = session
        self._options = options
        self._schema, locale = load_schema(options.schema), parse_locale(options.locale)
        self._extractor = Extractor(session, self._schema, locale)
        if options.only:
            session.endpoints()
        self._jobs = FinishedJobs(session, [self._schema.digest, locale, options.mask, options.only])
        self._names = expand(options.images, note, videos=False)
        self._extractor.check_can_read(self._names)
        self._printer = LinePrinter()
        self._file = OutputFile(options.output, [*self._names, options.schema]) if options.output else None
        self._already_done = 0
        self._to_review: list[str] = []

    def run(self) -> int:
        if not self._extractor.has_model:
            note(f"note: {NO_MODEL}")
        try:
            return read_all(self._session, self._names, self._read, self._options.jobs, self._put)
        except KeyboardInterrupt:
            self._printer.flush()
            for record in self._extractor.unfinished():
                if self._file is None:
                    emit_json(self._shown(record))
                elif not self._file.has_record(record["source"], record["schema"]):
                    self._file.add(len(self._names), record, _as_text(record))
            raise
        finally:
            if self._to_review:
                more = len(self._to_review) - _MOST_LISTED
                listed = "; ".join(self._to_review[:_MOST_LISTED]) + f"; and {more} more files" * (more > 0)
                note(f"to review: {listed}")
            if self._file:
                self._file.close()
                note(f"wrote {self._file.path}; {counted(self._already_done, 'file')} done by an earlier run")

    def _read(self, name: str) -> _Outcome:
        key = self._jobs.key(name)
        if key and self._session.use_cache:
            if self._file and (kept := self._file.line_of(key)):
                return kept, EXIT_DONE
            if result := self._jobs.get(key):
                return self._with_job(self._store(result), key), EXIT_DONE

        def work(source: Source) -> _Outcome:
            result = self._extractor.read(source)
            with self._session.store.together():
                self._session.remember(source)
                record = self._store(result)
                if key and result.final:
                    self._jobs.put(key, result)
            return self._with_job(
                record, key if result.final else None
            ), EXIT_PARTIAL if result.partial else EXIT_DONE

        line, code = read_one(self._session, name, work, self._options.only, self._options.mask)
        return self._with_job(line, key) if "skipped" in line else line, code

    def _store(self, result: Extraction) -> dict[str, Any]:
        record = self._session.store.put_record(result.record, result.checks)
        is_changed = any(field.get("confirmed") or field.get("corrected") for _, field in each_field(record))
        return judge_rules_again(record) if is_changed else record

    def _with_job(self, line: dict[str, Any], key: str | None) -> dict[str, Any]:
        return {**line, "job": key} if key and self._file else line

    def _shown(self, line: dict[str, Any]) -> dict[str, Any]:
        if not (self._options.brief and "fields" in line):
            return line
        fields = {
            name: {
                key: field[key] for key in ("value", "status", "reason") if key == "value" or field.get(key)
            }
            for name, field in line["fields"].items()
            if field["status"] != ABSENT
        }
        brief = {
            "image": line["image"],
            "source": line["source"],
            "values": fields,
            "item_count": len(line["items"]),
        }
        return {**brief, "uncertainty": line["uncertainty"]}

    def _put(self, place: int, line: dict[str, Any]) -> None:
        if "error" in line:
            self._session.store.put_failure(line, self._schema.name)
        for doubts in under_review(line.get("fields") or {}, line.get("items") or []):
            self._to_review.append(f"{line['source']} ({doubts.removeprefix(UNDER_REVIEW)})")
        if self._file is None or self._options.brief:
            self._printer.put(place, self._shown(line))
        elif "error" in line:
            note(f"error: {line['error']}")
        if self._file is None:
            return
        if self._session.use_cache and self._file.keep(place, line.get("job")):
            self._already_done += 1
        else:
            self._file.add(place, line, _as_text(line))


def _as_text(line: dict[str, Any]) -> str:
    return harmless(json.dumps(line, ensure_ascii=False))
