"""Dates as printed, turned into ISO dates."""

from __future__ import annotations

import datetime
import re
import unicodedata
from collections.abc import Iterable

from sight.values.amounts import plain_digits
from sight.values.locales import Locale, Parsed, parse_locale

# English, German, French, Spanish, Portuguese, Italian, Dutch, Indonesian and Malay, without accents.
_MONTH_NAMES = (
    "january januar janner janvier enero janeiro gennaio januari",
    "february februar fevrier febrero fevereiro febbraio februari",
    "march marz maerz mrz mars marzo marco maart mrt maret mac",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio julai",
    "august aout agosto augustus agustus agt ogos",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dezembro dicembre desember disember",
)
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "民國": 1911, "民国": 1911}
_WORD = r"[^\W\d_]{3,10}"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th|er|º|o)?"
_YEAR = r"'?(?P<year>\d{4}|\d\d)(?![\d:])"
_GAP = r"(?:[-/., ]{0,3}| de | del | of | day of )"
_FORMS = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"(?P<era>{'|'.join(_ERAS)})? ?(?<!\d)(?P<year>\d{{1,4}}|元) ?[年년] ?"
        rf"(?P<month>\d\d?) ?[月월] ?{_DAY}",
        rf"(?<!\d){_DAY}{_GAP}(?P<month>{_WORD}){_GAP}{_YEAR}",
        rf"(?P<month>{_WORD})[-/. ]{{0,2}}{_DAY}[-/., ]{{1,3}}{_YEAR}",
        rf"(?<!\d)(?P<year>\d{{4}})[-/. ](?P<month>{_WORD})[-/. ]{_DAY}(?!\d)",
        r"(?<![\d.,/-])(?P<a>\d{1,4}) ?(?P<mark>[-/.]) ?(?P<b>\d\d?) ?"
        r"(?P=mark) ?(?P<c>\d{1,4})(?![\d/]|\.\d)",
        r"^(?P<a>\d{1,4}) (?P<b>\d\d?) (?P<c>\d{1,4})$",
        r"^(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)$",
    )
]
_NUMERALS = dict(zip("〇○零一二三四五六七八九", "000123456789"))


def parse_date(text: str, locale: Locale | str | None = None) -> Parsed:
    """The first real date in `text`. "05/03/18" has a doubt unless the locale gives the order."""
    order = parse_locale(locale).order
    for match in find_dates(text):
        readings = _readings(match)
        values = list(dict.fromkeys(readings.values()))
        if order in readings:
            return Parsed(readings[order])
        if len(values) == 1:
            return Parsed(values[0])
        # Year first with two digits is rare outside the locales that write so.
        usual = list(dict.fromkeys(value for name, value in readings.items() if name != "YMD"))
        if len(usual) == 1 and not _could_be_recent(readings["YMD"], usual[0]):
            return Parsed(usual[0])
        return Parsed(values[0], f"{match[0].strip()} may mean {' or '.join(values)}", tuple(values[1:]))
    return Parsed(None)


def find_dates(text: str) -> list[re.Match[str]]:
    """The real dates in a line, from left to right."""
    text = re.sub(r"\s+", " ", plain_digits(text[:2000])).strip()
    if "年" in text:
        text = re.sub(r"[〇○零一二三四五六七八九十]+(?=[年月日])", _from_numerals, text)
    found: list[re.Match[str]] = []
    for form in _FORMS:
        for match in form.finditer(text):
            if _readings(match) and not any(
                m.start() < match.end() and match.start() < m.end() for m in found
            ):
                found.append(match)
    return sorted(found, key=lambda match: match.start())


def date_order(texts: Iterable[str]) -> str | None:
    """The day and month order that a page shows: 25/12/2018 on it means that 05/03/2018 is in March."""
    orders = set()
    for match in (match for text in texts for match in find_dates(text)):
        if match.groupdict().get("a") and len(match["a"]) < 3:
            possible = set(_readings(match)) - {"YMD"}
            if len(possible) == 1 and parse_date(match[0]).doubt is None:
                orders |= possible
    return orders.pop() if len(orders) == 1 else None


def _readings(match: re.Match[str]) -> dict[str, str]:
    """The real dates that a match can mean, by the order of their parts."""
    parts = match.groupdict()
    if "a" in parts:
        a, b, c = parts["a"], parts["b"], parts["c"]
        options = {"DMY": _iso(c, b, a), "MDY": _iso(c, a, b), "YMD": _iso(a, b, c)}
        return {order: value for order, value in options.items() if value}
    year = parts["year"].replace("元", "1")
    if parts.get("era") or (len(year) == 3 and "era" in parts):
        year = str(int(year) + _ERAS[parts["era"] or "民國"])
    month = parts["month"] if parts["month"].isdigit() else _month(parts["month"])
    value = _iso(year, month, parts["day"])
    return {"named": value} if value else {}


def _iso(year: str, month: str, day: str) -> str | None:
    if len(year) not in (2, 4) or len(day) > 2 or len(month) > 2:
        return None
    full = int(year) if len(year) == 4 else int(year) + (2000 if int(year) < 70 else 1900)
    try:
        return datetime.date(full, int(month), int(day)).isoformat() if 1900 <= full < 2200 else None
    except ValueError:
        return None


def _could_be_recent(year_first: str, usual: str) -> bool:
    """Whether the year-first reading is plausible: 26/03/18 may be 2026, but 19/05/16 is old anyway."""
    today = datetime.date.today()
    return usual > today.isoformat() >= year_first or (
        usual < year_first <= today.isoformat() and int(year_first[:4]) >= today.year - 1
    )


def _month(word: str) -> str:
    plain = unicodedata.normalize("NFKD", word.lower()).encode("ascii", "ignore").decode()
    months = [n for n, names in enumerate(_MONTH_NAMES, 1) if len(plain) > 2 and f" {plain}" in f" {names}"]
    return str(months[0]) if len(months) == 1 else "0"


def _from_numerals(match: re.Match[str]) -> str:
    tens, ten, ones = (
        "".join(_NUMERALS.get(char, char) for char in part) for part in match[0].partition("十")
    )
    return f"{tens or 1}{ones or 0}" if ten and "十" not in ones else tens
