"""--mode check: pass, fail or cannot tell for each expectation. Only a clear pass is a pass."""

from __future__ import annotations

import re
from typing import NamedTuple

from sight.errors import EXIT_DONE, EXIT_NO
from sight.model.json_reply import whole_objects
from sight.model.json_schema import INTEGER, TEXT, record, records
from sight.prompts import paragraphs, prompt
from sight.see.page_reader import PageReader
from sight.see.query import Answer
from sight.text import clip

PASS, FAIL, UNSURE = "pass", "fail", "cannot tell"
_SCHEMA = record(checks=records(number=INTEGER, seen=TEXT, verdict={**TEXT, "enum": [PASS, FAIL, UNSURE]}))


class Finding(NamedTuple):
    verdict: str
    seen: str


def read(reader: PageReader) -> Answer:
    expectations = split_expectations(reader.query.question)
    numbered = "\n".join(f"{number}. {text}" for number, text in enumerate(expectations, 1))
    task = paragraphs(prompt("honesty"), prompt("check", expectations=numbered))
    plan = reader.plan()
    if reader.tiled:
        parts = reader.read_parts(
            [*plan.tiles, plan.overview],
            lambda view: task if view is plan.overview else paragraphs(prompt("check-part"), task),
            schema=_SCHEMA,
        )
        replies = [read_findings(part.reply.text if part.reply else "", len(expectations)) for part in parts]
        findings = [_weigh(tiles, overview, bool(reader.flaws)) for *tiles, overview in zip(*replies)]
    else:
        findings = read_findings(reader.read_whole(task, schema=_SCHEMA).text, len(expectations))
    checks = [{"expectation": text, **finding._asdict()} for text, finding in zip(expectations, findings)]
    lines = [
        f"{check['verdict'].upper()}: {check['expectation']}\n  seen: {check['seen']}" for check in checks
    ]
    passed = all(finding.verdict == PASS for finding in findings)
    return Answer("\n".join(lines), {"checks": checks}, verdict=EXIT_DONE if passed else EXIT_NO)


def split_expectations(text: str) -> list[str]:
    """One a line, or separated by semicolons outside quotes."""
    pieces = re.findall(r'(?:"[^"\n]*"|“[^”\n]*”|[^;；\r\n])+', text)
    stripped = (re.sub(r"^(?:[-*•]|\d{1,2}[.)、])\s+", "", piece.strip()) for piece in pieces)
    return [piece for piece in stripped if piece] or [text]


def read_findings(text: str, count: int) -> list[Finding]:
    given: dict[str, set[Finding]] = {}
    for position, item in enumerate(whole_objects(text, "verdict"), 1):
        verdict = str(item["verdict"]).strip().lower()
        seen = " ".join(str(item.get("seen") or "").split()).removeprefix("...")
        # A pass with nothing seen to back it is a guess.
        sure = verdict == FAIL or (verdict == PASS and seen)
        finding = Finding(verdict if sure else UNSURE, seen or "the model did not say")
        given.setdefault(str(item.get("number", position)), set()).add(finding)
    silence = "the model gave no verdict" + (f"; it said: {clip(text)}" if text and not given else "")
    return [
        _agreed(sorted(given.get(str(number), ()))) or Finding(UNSURE, silence)
        for number in range(1, count + 1)
    ]


def _agreed(findings: list[Finding]) -> Finding | None:
    if len({finding.verdict for finding in findings}) > 1:
        sides = {finding.verdict: finding.seen for finding in findings}
        return Finding(
            UNSURE, "readings disagree: " + "; ".join(f"{side}: {seen}" for side, seen in sides.items())
        )
    return findings[0] if findings else None


def _weigh(tiles: list[Finding], overview: Finding, has_gaps: bool) -> Finding:
    """A tile's verdict wins over the overview's. Only the overview can tell that something is absent."""
    decided = _agreed([finding for finding in tiles if finding.verdict != UNSURE])
    if decided is None and has_gaps:
        return Finding(UNSURE, "a part of the picture could not be read")
    return decided or overview
