"""Judges line items: the rows of several forms against each other, and each row against its line in OCR."""

from __future__ import annotations

import difflib
from collections import Counter

from sight.extract.candidates import Candidate
from sight.extract.evidence import ItemRows, Observation, PrintedValue, Transcript
from sight.extract.finder import CandidateFinder, likeness
from sight.extract.names import Spot, find_similar, find_text
from sight.extract.ocr_lines import observe_spots, observe_value
from sight.extract.schema import FIGURES
from sight.extract.verdicts import ILLEGIBLE, Verdict, check_value, mark_by_rule

Row = dict[str, Verdict]
_Cells = dict[str, list[Candidate]]
_LOOK_AHEAD = 12  # lines in which a misread name is looked for


def judge_rows(finder: CandidateFinder, page: int) -> list[Row]:
    """Takes the rows of a read with the most common row count, and compares the other reads with it."""
    tables = [one for one in finder.evidence.tables if one.read.view.page == page]
    counts = Counter(len(table.rows) for table in tables)
    base = max(reversed(tables), key=lambda table: (counts[len(table.rows)], len(table.rows)))
    versions = [[row] for row in base.rows]
    for table in tables:
        if table is not base:
            for here, there in _pairs(_row_keys(finder, base), _row_keys(finder, table)):
                versions[here].append(table.rows[there])
    fields = finder.schema.item_fields
    cells = [
        {name: finder.group(f, [one[name] for one in row]) for name, f in fields.items()} for row in versions
    ]
    for transcript in finder.ocr_pages:
        if transcript.read.view.page == page:
            _witness_rows(finder, transcript, cells)
    rows = [_judge_row(finder, *pair) for pair in zip(versions, cells)]
    if len(counts) > 1 and counts[len(base.rows)] < 2:
        reason = f"reads disagree on the number of rows: {' or '.join(map(str, counts))}"
        for cell in (cell for row in rows for cell in row.values() if cell.best):
            cell.doubt(reason)
    return rows


def _witness_rows(finder: CandidateFinder, page: Transcript, rows: list[_Cells]) -> None:
    """Finds the rows' names in OCR's lines, in order, and then each row's figures beside its own name."""
    names, first_free = [], 0
    for row in rows:
        names.append(_witness_texts(finder, page, row, first_free))
        first_free = max(names[-1], default=first_free - 1) + 1
    taken = {line for lines in names for line in lines}
    first_free = 0
    for row, lines in zip(rows, names):
        first_free = _witness_figures(finder, page, row, lines, taken, first_free)


def _witness_figures(
    finder: CandidateFinder, page: Transcript, row: _Cells, named: list[int], taken: set[int], first_free: int
) -> int:
    """`named` are the lines of this row's name, and `taken` those of all. Returns the line after the row."""
    fields = finder.schema.item_fields
    figures = [
        (name, one) for name in reversed(row) if fields[name].type in (*FIGURES, "date") for one in row[name]
    ]
    places: dict[Candidate, list[PrintedValue]] = {}
    for name, candidate in figures:
        found = (one for there, one in finder.occurrences(fields[name], candidate.key) if there is page)
        places[candidate] = [
            one for one in found if one.line in named or (one.line >= first_free and one.line not in taken)
        ]
    # The figures may stand beside the name, under it or above it. With no name, the last figure leads.
    anchors = named or [one.line for _, candidate in figures[:1] for one in places[candidate][:1]]
    if not anchors:
        return first_free
    window = list(dict.fromkeys([*anchors, max(anchors) + 1, min(anchors) - 1, max(anchors) + 2]))
    held = {line: sum(any(one.line == line for one in found) for found in places.values()) for line in window}
    window.sort(key=lambda line: -held[line])
    matched: list[PrintedValue] = []
    for name, candidate in figures:
        if near := [one for one in places[candidate] if one.line in window]:
            matched.append(min(near, key=lambda one: (window.index(one.line), one in matched, -one.start)))
            finder.dispute(fields[name], observe_value(page, matched[-1]), candidate, row[name])
    spare = [one for one in page.printed if one.line == window[0] and one not in matched]
    money = finder.total_judges[0].ledger.amounts
    for name, candidate in figures:
        is_last = name == figures[0][0] and fields[name].type == "amount"
        rivals = [
            one for one in spare if likeness(one.text, candidate.text) >= 0.6 or (is_last and one in money)
        ]
        if rivals and not candidate.ocr:
            finder.dispute(fields[name], observe_value(page, rivals[-1]), candidate, row[name])
    return max([*anchors, *(one.line for one in matched[:1])]) + 1


def _witness_texts(finder: CandidateFinder, page: Transcript, row: _Cells, first_free: int) -> list[int]:
    """Returns the lines of the first text that was found. Other texts are looked for near it."""
    used: list[int] = []
    for name, found in row.items():
        field = finder.schema.item_fields[name]
        for candidate in list(found) if field.type == "text" else ():
            first, last = (
                (max(used[0] - 1, first_free), used[-1] + 3) if used else (first_free, len(page.lines))
            )
            lines = range(first, min(last, len(page.lines)))
            spots: list[Spot] | None = next(find_text(page, candidate.text, lines), None)
            if spots:
                finder.add(field, observe_spots(page, spots, candidate.text), found)
            elif spot := find_similar(page, candidate.text, lines[:_LOOK_AHEAD] if first_free else lines):
                spots = [spot]
                finder.dispute(field, observe_spots(page, spots), candidate, found)
            used = used or [one.line for one in spots or ()]
    return used


def _judge_row(finder: CandidateFinder, versions: list[dict[str, Observation]], cells: _Cells) -> Row:
    row = {name: Verdict(field, cells[name]) for name, field in finder.schema.item_fields.items()}
    for rule in finder.schema.item_rules:
        mark_by_rule(rule, row, {}, finder.text)
    for cell in row.values():
        cell.rank()
    unseen = [cell.best for cell in row.values() if cell.best and not cell.best.ocr]
    for name, cell in row.items():
        texts = [one[name].text for one in versions]
        if cell.best:
            # Engines often miss a lone 1. The row's other figures then give it.
            implied = unseen == [cell.best] and cell.best.consistent and cell.best.key == "1"
            if not (implied and len(cell.candidates) == 1):
                check_value(cell, texts.count(None), finder)
        elif any(texts):
            cell.text = next(filter(None, texts))
            cell.doubt(f"{cell.text[:80]!r} is not a valid {cell.field.type}")
        elif any(one[name].illegible for one in versions):
            cell.doubt(ILLEGIBLE)
    return row


def _row_keys(finder: CandidateFinder, table: ItemRows) -> list[tuple[str, ...]]:
    fields = finder.schema.item_fields.values()
    return [tuple(finder.signed_key(f, row[f.name].text or "") for f in fields) for row in table.rows]


def _pairs(first: list[tuple[str, ...]], second: list[tuple[str, ...]]) -> list[tuple[int, int]]:
    """Pairs the indexes of equal rows, and pairs the rows between those in order."""
    blocks = difflib.SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
    return [pair for _, a, b, c, d in blocks for pair in zip(range(a, b), range(c, d))]
