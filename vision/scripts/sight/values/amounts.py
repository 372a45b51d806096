"""Amounts and numbers as printed, turned into decimal strings."""

from __future__ import annotations

import re
from collections.abc import Iterable

from sight.values.affixes import DASHES, Affixes
from sight.values.cldr import LETTER, meanings, word_key
from sight.values.currencies import currencies_in, decimals_of
from sight.values.locales import Locale, Parsed, parse_locale
from sight.values.numerals import AMOUNT_IN_WORDS, amount_in_words
from sight.values.numerals import plain_digits as plain_digits

GROUPS_ONLY = ""  # as a decimal mark: prices have no cents, so both marks group thousands
_MAX_LENGTH = 120
# A space or an apostrophe belongs to a number only between groups of three. The point of "Rs.5" does not.
_NUMBER = re.compile(
    rf"\d{{1,3}}(?:[ '’]\d{{3}}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w./])(?<!{LETTER})[.,]\d+",
    flags=re.ASCII,
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:_\d{3})+|[1-9]\d?(?:_\d\d)+_\d{3}")  # the second is Indian
_WRITTEN_WITH_A_POINT = {
    "$",
    "us$",
    "usd",
    "£",
    "gbp",
    "¥",
    "元",
    "cny",
    "rmb",
    "₹",
    "rs",
    "inr",
    "hk$",
    "rm",
}
_TOKEN = re.compile(rf"{LETTER}+|\S")
_SIGN_AS_POINT = re.compile(r"(?<=\d)([€$])(\d\d)$")  # 12€50
_MYRIAD_UNIT = "[千百]?[万萬亿億]|[천백]?[만억]|[千천百백]"
_MYRIADS = re.compile(
    rf"(?<![\d.,])(?:\d+ ?(?:{_MYRIAD_UNIT}) ?|\d,\d{{3}} ?(?:{_MYRIAD_UNIT}) ?)+"
    r"(?:\d,\d{3}|\d{2,4})?(?![\d万萬亿億만억])"
)


def parse_amount(text: str, locale: Locale | str | None = None) -> Parsed:
    """Parses the one amount in `text`: "RM 80,90" gives "80.90".

    An ambiguous "1.234" gets a doubt. So does any sign or word whose meaning for the amount is unknown.
    """
    return _parse(text, parse_locale(locale), units=False)


def parse_number(text: str, locale: Locale | str | None = None) -> Parsed:
    """As `parse_amount`, for a quantity or a rate: it may have a unit, as in "2 x", "1.5 kg" or "6%"."""
    return _parse(text, parse_locale(locale), units=True)


def find_numbers(text: str) -> list[re.Match[str]]:
    """Every number in a line that has been through `plain_digits`. 1万2000 and 12€50 are one each."""
    if text.isascii():
        return list(_NUMBER.finditer(text))
    joined = rf"(?:\d[\d,.]*(?:{_MYRIAD_UNIT}|[元角])(?=\d))+\d[\d,]*(?:{_MYRIAD_UNIT})?|\d+€\d\d(?![\d.,])"
    return list(re.finditer(f"{joined}|{_NUMBER.pattern}", text, re.ASCII))


def amount_span(line: str, start: int, end: int, locale: Locale | str | None = None) -> tuple[int, int]:
    """Widens a match of `find_numbers` over the currency, sign and multiplier that stand beside it."""
    locale = parse_locale(locale)
    number = line[start:end]
    left = re.split(r"[\d|:]", line[max(start - 20, 0) : start])[-1]
    right = re.match(r"(?::-)?[^\d|:]{0,20}", line[end:])
    assert right
    starts = [start - len(left) + token.start() for token in _TOKEN.finditer(left)][-4:]
    ends = [end + token.end() for token in _TOKEN.finditer(right[0])][:4]
    # A dash or letters that touch the next figure belong to that one, and a row of dashes is a leader.
    ends = [at for at in ends if not line[at : at + 1].isdigit()]
    starts = [at for at in starts if not (at and line[at - 1].isalnum() and line[at] in DASHES + "(")]
    starts = [at for at in starts if not re.match(f"[{DASHES}]{{2}}", line[max(at - 1, 0) : at + 1])]
    starts = [at for at in starts if line[at] not in ".,;*=@"]
    ends = [at for at in ends if line[at - 1] not in ",;*=@"]
    spans = sorted(((a, b) for a in [*starts, start] for b in [*ends, end]), key=lambda s: s[0] - s[1])
    for a, b in spans[:-1]:
        affixes = Affixes(line[a:start], number, line[end:b], locale)
        if not affixes.rest and not affixes.has_label:
            return a, b
    return start, end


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
        and any(_readings(number))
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


def _parse(printed: str, locale: Locale, units: bool) -> Parsed:
    if len(printed.strip()) > _MAX_LENGTH:
        return Parsed(None)
    if re.search("[٫٬]", printed):  # unlike the point and the comma, these have one meaning each
        locale = locale._replace(decimal=".")
    shown = " ".join(plain_digits(printed).split())
    text = _SIGN_AS_POINT.sub(r".\2\1", shown)
    if not text.isascii():
        text = _MYRIADS.sub(_add_myriads, text)
    found = list(_NUMBER.finditer(text))
    if len(found) == 1:
        number, before, after = found[0][0], text[: found[0].start()], text[found[0].end() :]
    elif not found and (words := AMOUNT_IN_WORDS.search(text := text.replace(" ", ""))):
        number, before, after = amount_in_words(words) or "", text[: words.start()], text[words.end() :]
    else:
        return Parsed(None)
    if not any(_readings(number)):
        return Parsed(None)
    if re.match(f"[.,][{DASHES}]", after) and after[0] not in number:  # the comma of 1.234,- is decimal
        locale = locale._replace(decimal=after[0])
    affixes = Affixes(before, number, after, locale, units)
    figures = _choose(number, affixes, locale, units)
    scales = zip(affixes.signs, affixes.powers) if len(affixes.signs) == len(affixes.powers) else None
    pairs = list(scales or ((sign, power) for sign in affixes.signs for power in affixes.powers))
    value, *others = dict.fromkeys(_finish(sign, one, power) for sign, power in pairs for one in figures)
    if affixes.rest:
        return Parsed(value, f'"{affixes.rest}" in "{shown}" is not understood, and may change the amount')
    if others:
        subject = number if len(pairs) == 1 else shown
        return Parsed(value, f"{subject} may mean {' or '.join([value, *others])}", tuple(others))
    return Parsed(value)


def _readings(number: str) -> tuple[str | None, str | None]:
    """The digits if every mark groups thousands, and if the last is the decimal mark. None if it cannot."""
    separators = re.sub(r"\d", "", number)
    if not separators:
        return number, None
    whole, last, tail = number.rpartition(separators[-1])
    as_groups = _ungroup(number) if len(set(separators)) == 1 else None
    if last not in ".," or last in whole or len(set(separators[:-1])) > 1:
        return as_groups, None
    integer = _ungroup(whole) if separators[:-1] else whole
    return as_groups, None if integer is None else f"{integer}.{tail}"


def _choose(number: str, affixes: Affixes, locale: Locale, units: bool) -> list[str]:
    """The readings of the digits that the currency and the locale leave open, the likeliest first."""
    as_groups, as_decimal = _readings(number)
    if number[0] in ".," and affixes.currencies and (len(number) > 3 or "INR" in affixes.currencies):
        return [number[1:], f".{number[1:]}"]  # the point of "₹.500" belongs to the sign
    if as_groups is None or as_decimal is None:
        return [as_groups or as_decimal or ""]
    last, mark = number[-4], locale.decimal
    scaled = any(affixes.powers)  # 1.250 million has decimals in any currency
    expected = affixes.currencies or ([] if units else currencies_in(locale.region)[:1])
    decimals = set() if scaled else set(map(decimals_of, expected))
    if decimals == {3}:
        return [as_decimal] if mark == last else [as_decimal, as_groups]
    if decimals == {0} and (affixes.currencies or mark != last):
        return [as_groups]
    point_sign = _WRITTEN_WITH_A_POINT.intersection(affixes.currency_signs)
    if mark == last:
        return [as_groups, as_decimal] if decimals == {0} or (last == "," and point_sign) else [as_decimal]
    if (mark is not None and not (scaled and mark == GROUPS_ONLY)) or (last == "," and point_sign):
        return [as_groups]
    return [as_decimal, as_groups] if scaled else [as_groups, as_decimal]


def _ungroup(digits: str) -> str | None:
    marked = re.sub(r"\D", "_", digits)
    return marked.replace("_", "") if _GROUPED.fullmatch(marked) else None


def _add_myriads(found: re.Match[str]) -> str:
    """1万2000 is 12000. Parts that overlap are left as they are."""
    total, room = 0, 10**30
    for digits, unit in re.findall(rf"([\d,]+) ?({_MYRIAD_UNIT})?", found[0]):
        size = 10 ** sum(2 if char in "百백" else meanings("multipliers", word_key(char))[0] for char in unit)
        part = int(digits.replace(",", "")) * size
        if part >= room:
            return found[0]
        total, room = total + part, size
    return str(total)


def _finish(sign: str, digits: str, power: int) -> str:
    whole, _, fraction = digits.partition(".")
    whole, fraction = whole + fraction[:power].ljust(power, "0"), fraction[power:]
    value = (whole.lstrip("0") or "0") + ("." + fraction if fraction else "")
    return sign + value if value.strip("0.") else value
