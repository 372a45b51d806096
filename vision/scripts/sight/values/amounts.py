"""Amounts and numbers as printed, turned into decimal strings."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from sight.values.currencies import decimals_of, find_currency, find_signs
from sight.values.locales import Locale, Parsed, parse_locale

GROUPS_ONLY = ""  # as a decimal mark: prices have no cents, so both marks group thousands
_MAX_LENGTH = 120
# A space or an apostrophe belongs to a number only between groups of three.
_NUMBER = re.compile(
    r"\d{1,3}(?:[ '’]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])[.,]\d+", flags=re.ASCII
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:_\d{3})+|[1-9]\d?(?:_\d\d)+_\d{3}")  # the second is Indian
_MINUS = r"\-−–—△▲"
_WRITTEN_WITH_A_POINT = {"$", "us$", "usd", "£", "gbp", "¥", "元", "cny", "rmb", "₹", "inr", "hk$", "rm"}
_MULTIPLIER = re.compile(
    r" ?(k|rb|ribu|thousand|千|万|萬|mn|mio|million|juta|亿|億|bn|billion)(?![a-z])", re.I
)
_POWERS = {"k": 3, "rb": 3, "ribu": 3, "thousand": 3, "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8}
_POWERS.update({"mn": 6, "mio": 6, "million": 6, "juta": 6, "bn": 9, "billion": 9})
_CAPITAL_DIGITS = {
    char: n for row in ("零壹贰叁肆伍陆柒捌玖", "〇一貳參四五陸七八九") for n, char in enumerate(row)
}
_CAPITAL_DIGITS.update({"二": 2, "三": 3, "六": 6})
_CAPITAL_UNITS = {"拾": 10, "十": 10, "佰": 100, "百": 100, "仟": 1000, "千": 1000}
_CAPITALS = re.compile(f"[{''.join(_CAPITAL_DIGITS)}拾十佰百仟千万萬亿億]+[元圆圓角分][^整正]*")


def plain_digits(text: str) -> str:
    """Full-width, Arabic and other digits and signs as ASCII."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text).replace("٫", ".").replace("٬", ",")
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text)


def parse_amount(text: str, locale: Locale | str | None = None) -> Parsed:
    """Parses the one amount in `text`: "RM 80,90" gives "80.90". An ambiguous "1.234" gets a doubt."""
    text = plain_digits(text).strip()
    if len(text) > _MAX_LENGTH:
        return Parsed(None)
    found = list(_NUMBER.finditer(text))
    if len(found) != 1:
        return Parsed(None if found else _from_capitals(text))
    before, after = text[: found[0].start()], text[found[0].end() :]
    parsed = _read_digits(found[0][0], parse_locale(locale).decimal, before + " " + after)
    if parsed.value is None:
        return parsed
    multiplier = _MULTIPLIER.match(after)
    power = _POWERS[multiplier[1].lower()] if multiplier else 0
    sign = "-" if _is_negative(before, after) else ""
    value, *others = (_finish(sign, reading, power) for reading in (parsed.value, *parsed.others))
    return Parsed(value, parsed.doubt, tuple(others))


def find_numbers(text: str) -> list[re.Match[str]]:
    """Every number in a line that has been through `plain_digits`."""
    return list(_NUMBER.finditer(text))


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The decimal mark that a page's amounts show, or GROUPS_ONLY for a page like 19.000, 38.000, 57.000.

    The few currencies with three decimals look like the latter, so the caller rules those out.
    """
    numbers = {match[0] for text in texts for match in _NUMBER.finditer(plain_digits(text))}
    grouped = {number for number in numbers if re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*", number)}
    figures = {number.replace(",", ".") for number in grouped}
    with_decimals = [
        found[1]
        for number in numbers
        if (found := re.search(r"([.,])\d\d$", number) or re.fullmatch(r"0([.,])\d+", number))
        and number.replace(",", ".") + "0" not in figures  # 57.00 beside 57.000 has lost a digit
        and _read_digits(number, None, "").value
    ]
    if len(figures) >= 3 * (1 + len(with_decimals)):
        return GROUPS_ONLY
    several = ("," if number[-4] == "." else "." for number in grouped if len(number) > 7)
    marks = {*with_decimals, *several}
    if len(marks) != 1:
        return None
    mark = marks.pop()
    # If the mark groups thousands more often than it marks cents, some figures were misread.
    return None if sum(number[-4] == mark for number in grouped) > len(with_decimals) else mark


def _read_digits(number: str, mark: str | None, around: str) -> Parsed:
    separators = re.sub(r"\d", "", number)
    if not separators:
        return Parsed(number)
    whole, last, tail = number.rpartition(separators[-1])
    as_groups = _ungroup(number) if len(set(separators)) == 1 else None
    as_decimal = None
    if last in ".," and last not in whole and len(set(separators[:-1])) <= 1:
        integer = _ungroup(whole) if separators[:-1] else whole
        as_decimal = None if integer is None else f"{integer}.{tail}"
    if as_groups is None or as_decimal is None:
        return Parsed(as_groups or as_decimal)
    decimals = decimals_of(find_currency(around))
    if decimals == 0 or (mark is not None and mark != last):
        return Parsed(as_groups)
    if mark is not None:
        return Parsed(as_decimal)
    if last == "," and _WRITTEN_WITH_A_POINT.intersection(find_signs(around)):
        return Parsed(as_groups)
    doubt = f"{number} may mean {as_groups} or {as_decimal}"
    if decimals == 3:
        return Parsed(as_decimal, doubt, (as_groups,))
    return Parsed(as_groups, doubt, (as_decimal,))


def _ungroup(digits: str) -> str | None:
    marked = re.sub(r"\D", "_", digits)
    return marked.replace("_", "") if _GROUPED.fullmatch(marked) else None


def _is_negative(before: str, after: str) -> bool:
    return bool(
        re.search(rf"(?<![{_MINUS}\w])[{_MINUS}] ?[^\s\d{_MINUS}]{{0,4}} ?$|[^\s{_MINUS}][{_MINUS}]$", before)
        or re.match(rf"[{_MINUS}](?![{_MINUS}\w])| ?CR$", after)
        or (re.fullmatch(r"[^()]{0,4}\([^()]{0,4}", before) and re.fullmatch(r"[^()%]{0,4}\)", after))
    )


def _finish(sign: str, digits: str, power: int) -> str:
    whole, _, fraction = digits.partition(".")
    whole, fraction = whole + fraction[:power].ljust(power, "0"), fraction[power:]
    value = (whole.lstrip("0") or "0") + ("." + fraction if fraction else "")
    return sign + value if value.strip("0.") else value


def _from_capitals(text: str) -> str | None:
    """Chinese amounts in words, as on a fapiao: 壹仟贰佰叁拾肆圆伍角 is 1234.50."""
    found = _CAPITALS.search(text.replace(" ", ""))
    if not found:
        return None
    cents = large = section = digit = 0
    for char in found[0].rstrip("。.)"):
        if char in _CAPITAL_DIGITS:
            digit = _CAPITAL_DIGITS[char]
            continue
        if char in _CAPITAL_UNITS:
            section += (digit or 1) * _CAPITAL_UNITS[char]
        elif char in "万萬":
            large, section = large + (section + digit) * 10**4, 0
        elif char in "亿億":
            large, section = (large + section + digit) * 10**8, 0
        elif char in "元圆圓":
            cents, large, section = (large + section + digit) * 100, 0, 0
        elif char in "角分":
            cents += digit * (10 if char == "角" else 1)
        else:
            return None
        digit = 0
    return f"{'-' if '负' in text else ''}{cents // 100}.{cents % 100:02}"
