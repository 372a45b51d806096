"""What the first release could make of a printed text, faults included. This file must not change.

It tells a value that the old parser produced from one that a person edited, and shows which decimal
mark or date order was in force, as neither was stored.
"""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal

_NUMBER = re.compile(r"\d{1,3}(?:[ '’]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])[.,]\d+", re.ASCII)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:\D\d{3})+|[1-9]\d?(?:\D\d\d)+\D\d{3}")
_MINUS = r"\-−–—△▲"
_POWERS = {"k": 3, "rb": 3, "ribu": 3, "thousand": 3, "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8}
_POWERS.update({"mn": 6, "mio": 6, "million": 6, "juta": 6, "bn": 9, "billion": 9})
_MULTIPLIER = re.compile(rf" ?({'|'.join(_POWERS)})(?![a-z])")


def old_amounts(text: str) -> dict[Decimal, str | None]:
    """Each amount that `text` could give, with the decimal mark that chose it if there was a choice."""
    text = _plain(text)
    found = list(_NUMBER.finditer(text))
    if len(found) != 1:
        return {}
    number, before, after = found[0][0], text[: found[0].start()], text[found[0].end() :]
    marks, digits = re.sub(r"\d", "", number), re.sub(r"\D", "", number)
    readings: dict[Decimal, str | None] = {}
    if not marks or (len(set(marks)) == 1 and _GROUPED.fullmatch(number)):
        readings[Decimal(digits)] = {".": ",", ",": "."}.get(marks)
    if marks.endswith((".", ",")) and marks.count(marks[-1]) == 1:
        readings[Decimal(digits).scaleb(-len(number.rpartition(marks[-1])[2]))] = marks[-1]
    multiplier = _MULTIPLIER.match(after.lower())
    factor = 10 ** _POWERS[multiplier[1]] if multiplier else 1
    factor *= -1 if _is_negative(before, after) else 1
    return {amount * factor: mark for amount, mark in readings.items()}


def old_dates(text: str) -> dict[str, str]:
    """Each date that a text of three numbers could give, with the order of its parts."""
    found = re.search(r"(?<![\d.,/-])(\d{1,4}) ?([-/.]) ?(\d\d?) ?\2 ?(\d{1,4})", _plain(text))
    if not found:
        return {}
    a, b, c = int(found[1]), int(found[3]), int(found[4])
    return {
        f"{year if year > 99 else year + (2000 if year < 70 else 1900)}-{month:02}-{day:02}": order
        for order, (year, month, day) in {"YMD": (a, b, c), "MDY": (c, a, b), "DMY": (c, b, a)}.items()
    }


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", text[:2000]).replace("٫", ".").replace("٬", ",").strip()
    return text if text.isascii() else re.sub(r"\d", lambda digit: str(int(digit[0])), text)


def _is_negative(before: str, after: str) -> bool:
    return bool(
        re.search(rf"(?<![{_MINUS}\w])[{_MINUS}] ?[^\s\d{_MINUS}]{{0,4}} ?$|[^\s{_MINUS}][{_MINUS}]$", before)
        or re.match(rf"[{_MINUS}](?![{_MINUS}\w])| ?CR$", after)
        or (re.fullmatch(r"[^()]{0,4}\([^()]{0,4}", before) and re.fullmatch(r"[^()%]{0,4}\)", after))
    )
