"""Converts printed text to a field's value, and detects how a page writes numbers and dates."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

from sight.extract.labels import words_of
from sight.extract.schema import FIGURES, Field
from sight.values.amounts import GROUPS_ONLY, decimal_mark, parse_amount, parse_number
from sight.values.currencies import decimals_of, find_currency, find_signs
from sight.values.dates import date_order, parse_date
from sight.values.locales import Locale, Parsed

_NOTHING = ("", "null", "none", "n a", "unknown", "absent", "not printed", "not shown", "not found", "无")


def normalise(field: Field, text: str, locale: Locale) -> Parsed:
    if field.type in FIGURES:
        if field.type == "number" and locale.decimal == GROUPS_ONLY:
            locale = locale._replace(decimal=None)  # 1.250 kg may have decimals even where prices have none
        parsed = (parse_number if field.type == "number" else parse_amount)(text, locale)
        return _without_sign(parsed) if field.unsigned else parsed
    if field.type == "date":
        return parse_date(text, locale)
    if field.type == "currency":
        return Parsed(find_currency(text, locale.region))
    if field.type == "choice":
        said = words_of({"true": "yes", "false": "no"}.get(text.lower(), text)) + " "
        chosen = [choice for choice in field.choices if said.startswith(words_of(choice) + " ")]
        return Parsed(max(chosen, key=len, default=None))
    return Parsed(" ".join(text.split()) if squeezed(text) else None)


def _without_sign(parsed: Parsed) -> Parsed:
    """A doubt that is only about the sign goes with it."""
    if parsed.value is None:
        return parsed
    value, *others = dict.fromkeys(one.lstrip("-") for one in (parsed.value, *parsed.others))
    return Parsed(value, parsed.doubt if others or not parsed.others else None, tuple(others))


def key_of(field: Field, value: str) -> str:
    """The form in which values are compared: 80.9 equals 80.90, and "ACME Ltd." equals "Acme Ltd"."""
    if field.type in FIGURES:
        return value.rstrip("0").rstrip(".") if "." in value else value
    return squeezed(value) if field.type == "text" else value


def squeezed(text: str) -> str:
    """Keeps only letters, digits, and a point or comma between two digits."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(re.findall(r"[^\W_]|(?<=\d)[.,](?=\d)", folded))


def as_figure(field: Field, value: str) -> Decimal:
    """The value as a number for rules. A date becomes its digits, such as 20180305."""
    return Decimal(value.replace("-", "") if field.type == "date" else value)


def pattern_error(field: Field, value: str, text: str) -> str | None:
    if field.pattern is None or field.pattern.fullmatch(value) or field.pattern.fullmatch(text):
        return None
    return f"it does not match the pattern {field.pattern.pattern}"


def page_locale(texts: Sequence[str], dates: Sequence[str], given: Locale) -> Locale:
    """The page's own number and date formats. `given` fills in what the page does not show."""
    page = "\n".join(texts)
    region = given.region
    if re.search("[ぁ-ヿ円]", page) and "¥" in find_signs(page):
        region = "JP"
    elif re.search("[计额发价单]", page) and {"¥", "元"}.intersection(find_signs(page)):
        region = "CN"
    decimals = decimals_of(find_currency(page, region))
    mark = decimal_mark(texts)
    if mark in (None, GROUPS_ONLY) and decimals in (0, 3):
        mark = GROUPS_ONLY if decimals == 0 else None
    order = date_order(dates) or given.order
    if order is None and mark == "," and re.search(r"\b\d\d?\.\d\d?\.\d{4}\b", page):
        order = "DMY"  # no country writes both decimal commas and month.day.year
    return given._replace(decimal=given.decimal if mark is None else mark, order=order, region=region)


def says_none(text: str) -> bool:
    return words_of(text) in _NOTHING and not find_signs(text)
