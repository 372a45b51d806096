"""Finds the rows of a form's line items on the page, so that each cell has a place to be checked against."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sight.extract.claims import Claim, Place, Tie, doubt_at
from sight.extract.document import Printed, Row
from sight.extract.labels import SUMS, is_wordy, vocabulary
from sight.extract.roles import Roles
from sight.extract.rules import as_figure, weigh
from sight.values.currencies import find_signs

Item = dict[str, Claim]  # one row as one witness gives it
Places = dict[str, list[Place]]
_REACH = 3  # rows from an item's name to its figures
_MOST_SLIPS = 3
_TIMES = r"(?i:[ |]*(?:[a-z]{1,3}\.?[ |]+)?[x×*@à](?![a-z]))"  # after a count, with any unit: "0,8 kg x"
_COUNT_LINE = re.compile(rf"[\d.,]+{_TIMES}")


def aligned(tables: Sequence[Sequence[Item]]) -> list[list[Item]]:
    """The versions of each row in several readings of one page. The longest reading gives the rows."""
    base = max(reversed(tables), key=len)
    rows: list[list[Item]] = [[] for _ in base]
    for table in tables:
        first, second = (
            [tuple(one.text for one in item.values()) for item in rows] for rows in (base, table)
        )
        blocks = difflib.SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
        for here, there in (pair for _, a, b, c, d in blocks for pair in zip(range(a, b), range(c, d))):
            rows[here].append(table[there])
    return rows


def item_places(items: Sequence[Item], roles: Roles) -> list[Places]:
    """For each item of one page, the places of its cells: its name in order, then the figures beside it."""
    names, start = [], 0
    for item in items:
        names.append(_name(item, roles, start))
        start = max((roles.document.position[one.row] + 1 for one in _pieces(names[-1][1])), default=start)
    # The figures stand beside all the names, below them all or above them all.
    layouts = [_with_figures(items, names, roles, step) for step in (1, -1)]
    # The one that gives more names an amount is the page's, even if the form agrees better with the other.
    amount = _row_total(roles)
    priced = [sum(bool(row.get(name)) for row in rows for name in amount) for rows in layouts]
    fullest = (rows for rows, count in zip(layouts, priced) if count == max(priced))
    best = max(fullest, key=lambda rows: sum(place.tie for place in _all(rows)))
    # On a skewed page each amount may have slipped to the next name, which leaves one with no name at all.
    taken = {place.printed.row for place in _all(best) if place.tie}
    bare = (one.row for one in (roles.bill.parts if roles.bill else ()) if not (one.kinds or one.label))
    pages = {row.page for row in taken}
    if any(row not in taken and row.page in pages and len(row.cells) == 1 for row in bare):
        texts = [name for name, field in roles.schema.item_fields.items() if field.type == "text"]
        for row in best:
            row.update(
                (name, [replace(one, tie=Tie.GUESS) for one in row[name]]) for name in row.keys() - texts
            )
    return best


def _row_total(roles: Roles) -> list[str]:
    """The name of an item's last amount, if it has one."""
    return [name for name, field in roles.schema.item_fields.items() if field.type == "amount"][-1:]


def _all(rows: Sequence[Places]) -> Iterator[Place]:
    return (place for row in rows for found in row.values() for place in found)


def _pieces(printed: Printed | None) -> list[Printed]:
    return [printed, *_pieces(printed.rest)] if printed else []


def _name(item: Item, roles: Roles, start: int) -> tuple[str, Printed | None]:
    """The item's first text, and the first place from row `start` on that holds it or nearly so."""
    fields, document = roles.schema.item_fields, roles.document
    name = next((name for name, claim in item.items() if claim.text and fields[name].type == "text"), "")
    text, page = (item[name].text or "", item[name].page) if name else ("", 0)
    priced = [document.position[one.row] for one in roles.ledger.entries if one.row.page.number == page]
    found = (
        one
        for slips in dict.fromkeys((0, min(len(text) // 5, _MOST_SLIPS)))
        for one in document.find(text, slips)
        if one.page.number == page
        and document.position[one.row] >= max(start, min(priced, default=0) - _REACH)
    )
    return name, next(found, None)


def _with_figures(
    items: Sequence[Item], names: Sequence[tuple[str, Printed | None]], roles: Roles, step: int
) -> list[Places]:
    document = roles.document
    taken = {piece.row for _, printed in names for piece in _pieces(printed)}
    priced = {entry.row for entry in roles.ledger.entries}
    # Where its name was not read, only a sum shows that a row is an item's.
    summed = {one.row for one in (roles.bill.parts if roles.bill else ()) if not one.kinds & SUMS}
    found, start = [], 0
    for item, (name, printed) in zip(items, names):
        rows = list(dict.fromkeys(piece.row for piece in _pieces(printed)))
        if printed:
            at = document.position[rows[-1] if step > 0 else rows[0]]
            for near in range(at + step, at + step * (_REACH + 1), step):
                if not 0 <= near < len(document.rows) or document.rows[near] in taken:
                    break
                is_complete = not priced.isdisjoint(rows) or any(len(row.cells) > 1 for row in rows[1:])
                text = document.rows[near].text
                is_count = bool(not is_wordy(text) or _COUNT_LINE.match(text)) and not priced.isdisjoint(rows)
                rows += [document.rows[near]] * (not is_complete or is_count)
                if is_complete:
                    break
        else:  # with no name to go by, the next free row that has the item's last figure
            last = next((claim.text for claim in reversed(item.values()) if claim.text), "")
            allowed = summed if name else priced
            free = (one.row for one in document.find(last) if one.row not in taken and one.row in allowed)
            rows = [row for row in free if document.position[row] >= start][:1]
        start = max((document.position[row] + 1 for row in rows), default=start)
        found.append({**_cells(item, rows, roles), **({name: [_name_place(printed)]} if printed else {})})
    return found


def _name_place(printed: Printed) -> Place:
    last = _pieces(printed)[-1]
    rest = re.sub(r"\S*\d\S*(?: ?(?:kg|pcs?|stk|st|x)\b)?", "", f"{printed.before} {last.after}", flags=re.I)
    partial = doubt_at("unexplained", f'it is only a part of "{printed.cell.printed}"', printed.cell.printed)
    return Place(printed, Tie.ALLOWS, doubts=(partial,) * bool(re.search(r"[^\W\d]{4}", rest)))


def _cells(item: Item, rows: Sequence[Row], roles: Roles) -> Places:
    """A row's own total is its last amount. Its other figures are told apart by heading or by shape."""
    fields, locale = roles.schema.item_fields, roles.document.locale
    values = {
        name: as_figure(fields[name].parse(claim.text or "", locale).value) for name, claim in item.items()
    }
    printed = [part for row in rows for one in (*row.figures, *row.dates) for part in _readings(one)]

    keys = {name: roles.key(fields[name], claim.text) for name, claim in item.items() if claim.text}
    found = {
        name: [one for one in printed if roles.key(fields[name], one.text) == keys.get(name)] for name in item
    }

    # Another row's figures agree with each other too. Only a count of 1 goes without saying.
    figures = {
        name: value
        for name, value in values.items()
        if value is not None and fields[name].type != "text" and (value == 1 or found[name])
    }
    outcomes = weigh(roles.schema.item_rules, figures).outcomes
    agreeing = {name for _, outcome in outcomes if outcome.passed for name in outcome.names}
    amounts = [entry.printed for entry in roles.ledger.entries if entry.row in rows]
    others = [one for one in printed if one not in amounts]
    last_name = _row_total(roles)
    places: Places = {}
    for name, claim in item.items():
        field, text = fields[name], claim.text or ""
        if field.type == "text":
            places[name] = [Place(one, Tie.ALLOWS) for one in roles.document.find(text) if one.row in rows]
            continue
        same = found[name]
        if name in last_name:
            # A count of 5 is no 5.00, and one figure is not both the price for one and the row's total.
            prices = [one for one in same if name in agreeing and not _is_count(one)]
            twins = [one for one in keys if fields[one].type == "amount" and keys[one] == keys.get(name)]
            prices = prices[len(twins) - 1 :]
            ends = amounts if name in agreeing else amounts[-1:] + amounts[:1]
            fitting = [one for one in same if one in prices or any(map(one.overlaps, ends))]
            fitting = fitting[-1:] if amounts or name in agreeing else []
        elif field.type == "date":
            fitting = same
        else:
            # "2 Tea"; an invoice numbers its rows.
            is_first = field.type == "number" and not roles.ledger.is_invoice
            fitting = [
                one
                for one in same
                if name in agreeing or [one] == others or (is_first and not one.start) or _column(one) == name
            ]
            fitting = [one for one in fitting if _is_count(one) is (field.type == "number")]
            if field.type == "amount" and not all(
                map(_is_count, others)
            ):  # the row prints a price of its own
                fitting = [one for one in fitting if not any(map(one.overlaps, amounts[-1:]))]
        places[name] = [Place(one, Tie.ALLOWS if fitting else Tie.GUESS) for one in (fitting or same)[:1]]
        if name in last_name and text and not same:
            places[name] = [Place(one, Tie.FITS) for one in amounts[-1:]]
    return places


def _is_count(figure: Printed) -> bool:
    """Whether a figure is a quantity and no price. A product cannot tell, as either order gives it."""
    if re.match(_TIMES, figure.row.text[figure.end :]) and not find_signs(figure.text):
        return True
    if column := _column(figure):
        return column == "quantity"
    if find_signs(figure.text) or re.search(r"(?i)[x×*@à] ?$", figure.before):
        return figure.text.isdigit() and len(figure.text) < 3
    has_unit = re.match(r"(?i) ?(?:kg|l|ltr|st|stk|pcs?|h)\b", figure.after)
    return bool(has_unit or re.fullmatch(r"-?\d{1,3}", figure.text))


def _column(figure: Printed) -> str | None:
    """ "quantity" or "price", if its column's heading says one of them only."""
    heading = figure.cell.heading if not is_wordy(figure.before) else None
    groups = [one for one in ("price", "quantity") if heading and vocabulary(one).spans(heading.text)]
    return groups[0] if len(groups) == 1 else None


def _readings(figure: Printed) -> list[Printed]:
    """ "2 100,00" is one amount, or a count and a price."""
    space = re.search(r"(?<=\d) (?=\d)", figure.text)
    return [figure, figure.part(0, space.start()), figure.part(space.end())] if space else [figure]
