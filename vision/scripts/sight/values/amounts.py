"""Amounts and numbers as printed, turned into decimal strings."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable

from sight.values.currencies import (
    currencies_in,
    currencies_named,
    currencies_of_sign,
    decimals_of,
    is_local_sign,
    sign_pattern,
)
from sight.values.locales import LETTER, Locale, Parsed, facts, meanings, parse_locale, word_key
from sight.values.numerals import AMOUNT_IN_WORDS, amount_in_words, plain_digits

GROUPS_ONLY = ""  # as a decimal mark: prices have no cents, so both marks group thousands
_MAX_LENGTH = 120  # well above the longest amount in words; it bounds the work on one text
# A space or an apostrophe belongs to a number only between groups of three. The point of "Rs.5" does not.
_NUMBER = re.compile(
    rf"\d{{1,3}}(?:[ '’]\d{{3}}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w./])(?<!{LETTER})[.,]\d+",
    flags=re.ASCII,
)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:_\d{3})+|[1-9]\d?(?:_\d\d)+_\d{3}")  # the second is Indian
_WRITTEN_WITH_A_POINT = frozenset(
    ["$", "us$", "usd", "£", "gbp", "¥", "元", "cny", "rmb", "₹", "rs", "inr", "hk$", "rm"]
)
_SHORT_CURRENCY_NAME = re.compile(  # these are no ordinary words
    "leke?|leu|leva?|yen|yuan|won|baht|dong|rand|lira|lari|peso|rial|taka|kuna|birr|dram|kyat|riel|cedi|pula"
)
_TOKEN = re.compile(rf"{LETTER}+|\S")
_SIGN_AS_POINT = re.compile(r"(?<=\d)([€$])(\d\d)$")  # 12€50
_MYRIAD_UNIT = "[千百]?[万萬亿億]|[천백]?[만억]|[千천百백]"
_MYRIADS = re.compile(
    rf"(?<![\d.,])(?:\d+ ?(?:{_MYRIAD_UNIT}) ?|\d,\d{{3}} ?(?:{_MYRIAD_UNIT}) ?)+"
    r"(?:\d,\d{3}|\d{2,4})?(?![\d万萬亿億만억])"
)
_DASHES = "-‐‑‒–—―−﹣ー⁃"
# Where a dash after a whole amount closes it, so that no digit can be added.
_CLOSED_BY_A_DASH = {"JPY", "INR", "KRW", "TWD", "IDR", "THB"}
_LABEL = re.compile(r"\b(?:total|amount|nett?|each|ea|ttc)\b|税込み?|合[计計]|[大小]写|金")
_FILLER = re.compile(rf"{_LABEL.pattern}|\bonly\b|[整正也*=:@]")
_WORD = re.compile(f"{LETTER}+")
_ONE_DASH = str.maketrans(dict.fromkeys(_DASHES, "-"))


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


@functools.lru_cache(maxsize=4096)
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
    starts = [at for at in starts if not (at and line[at - 1].isalnum() and line[at] in _DASHES + "(")]
    starts = [at for at in starts if not re.match(f"[{_DASHES}]{{2}}", line[max(at - 1, 0) : at + 1])]
    starts = [at for at in starts if line[at] not in ".,;*=@"]
    ends = [at for at in ends if line[at - 1] not in ",;*=@"]
    spans = sorted(((a, b) for a in [*starts, start] for b in [*ends, end]), key=lambda s: s[0] - s[1])
    for a, b in spans[:-1]:
        affixes = _Affixes(line[a:start], number, line[end:b], locale)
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


@functools.lru_cache(maxsize=4096)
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
    if re.match(f"[.,][{_DASHES}]", after) and after[0] not in number:  # the comma of 1.234,- is decimal
        locale = locale._replace(decimal=after[0])
    affixes = _Affixes(before, number, after, locale, units)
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


def _choose(number: str, affixes: _Affixes, locale: Locale, units: bool) -> list[str]:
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


class _Affixes:
    """The currency, sign and multiplier that stand before and after an amount's digits.

    Each step takes out what it understands, and `rest` is what is left. `signs` and `powers` list the
    possible readings, the likeliest first.
    """

    def __init__(self, before: str, number: str, after: str, locale: Locale, units: bool = False) -> None:
        self._before, self._after = (side.lower().translate(_ONE_DASH) for side in (before, after))
        self._after = re.sub("^:-", ",-", self._after)  # Swedish
        self._apart = after.startswith(" ")
        self._number, self._locale = number, locale
        self._has_cents = bool(re.search(r"[.,]\d\d$", number))
        self.currency_signs: list[str] = []
        self.currencies: list[str] = []  # all that the signs can mean
        self.signs, self.powers = [""], [0]
        self._debit = False
        if re.search(rf"{LETTER}|[^\x00-\x7f]|\$", self._before + self._after):
            self._take_currency_signs()
            self._take_credit_or_debit()
            self._take_multiplier(units)
            self._take_currency_words()
        if units:
            self._before = re.sub(r"^ ?[x×] ?$", "", self._before)
            self._after = re.sub(
                rf"^ ?(?:[%×]|(?:{LETTER}+[²³.]?)?(?:/?{LETTER}+[²³.]?))$", "", self._after.rstrip()
            )
        self.has_label = bool(_LABEL.search(self._before + " " + self._after))
        self._before, self._after = _FILLER.sub(" ", self._before), _FILLER.sub(" ", self._after)
        self._take_sign()
        self.rest = " ".join(f"{self._before} {self._after}".strip(" .,;。").split())

    def _take_currency_signs(self) -> None:
        def take(found: re.Match[str]) -> str:
            codes = currencies_of_sign(found[0])
            at_home = [code for code in currencies_in(self._locale.region) if code in codes]
            if is_local_sign(found[0]) and not at_home:
                return found[0]
            if is_local_sign(found[0]) and self._after.rstrip(".") == found[0] and found[0].isascii():
                self.powers += meanings("multipliers", found[0], ("en",))  # 15K is kyats or thousands
            usual = facts()["usual_currency"].get(found[0])
            meant = at_home[:1] or ([usual] if usual else codes)
            if self.currencies and not set(meant) & set(self.currencies):
                if not set(codes) & {c for sign in self.currency_signs for c in currencies_of_sign(sign)}:
                    return found[0]  # a second currency
                meant = codes if len(codes) == 1 else self.currencies
            elif self.currencies:
                meant = [code for code in self.currencies if code in meant]
            self.currency_signs.append(found[0])
            self.currencies = meant
            return "\0"

        self._before, self._after = (
            re.sub(r"\( ?\0 ?\)|\0\.?", " ", sign_pattern().sub(take, side.replace("\0", "?")))
            for side in (self._before, self._after)
        )

    def _take_currency_words(self) -> None:
        def take(found: re.Match[str]) -> str:
            codes = currencies_named(found[0])
            known = self.currencies or currencies_in(self._locale.region)
            # A short word, such as "new" or "sum", is a currency only where that currency is expected.
            is_clear = len(found[0]) > 4 or not found[0].isascii() or _SHORT_CURRENCY_NAME.fullmatch(found[0])
            if not (set(codes) & set(known) or (codes and not self.currencies and is_clear)):
                return found[0]
            self.currencies = [code for code in known if code in codes] or codes
            return " "

        self._before, self._after = _WORD.sub(take, self._before), _WORD.sub(take, self._after)

    def _take_credit_or_debit(self) -> None:
        letters = r"\((?:cr|dr)\.?\)|\b(?:cr|dr)\b\.?"
        found = re.findall(letters, f"{self._before} {self._after}")
        if len(found) != 1:
            return
        crore = "cr" in found[0] and "cr" in self._after
        self._before, self._after = re.sub(letters, " ", self._before), re.sub(letters, " ", self._after)
        self._debit = "dr" in found[0]
        if self._debit:
            return
        self.signs = ["-"]
        rupees = "INR" in (self.currencies or currencies_in(self._locale.region))
        if crore and (rupees or not (self._has_cents or self.currencies)):
            # Credit or crore. Statements print cents, and nobody writes thousands of crores with them.
            self.signs, self.powers = (["-", ""], [0, 7]) if self._has_cents else (["", "-"], [7, 0])

    def _take_multiplier(self, units: bool) -> None:
        words = list(_WORD.finditer(self._after))
        if self.powers != [0] or self.signs != [""]:
            return
        for count in (2, 1):  # "mil millones" is one multiplier
            if len(words) >= count and not self._after[: words[0].start()].strip():
                end = words[count - 1].end()
                if self._multiply(word_key(self._after[:end]), units):
                    self._after = re.sub(r"^\.?(?: (?:de|of)\b)?", "", self._after[end:])
                    return
        if "sw" in self._locale.languages:  # Swahili puts it first
            first = _WORD.search(self._before)
            if first and self._multiply(word_key(first[0]), units):
                self._before = self._before.replace(first[0], " ", 1)

    def _multiply(self, word: str, units: bool) -> bool:
        letter = len(word) == 1 and word.isascii()
        if not word or (units and len(word) < 3 and word.isascii() and word != "k"):
            return False  # 5 m and 2 t are lengths and weights
        homes = tuple(
            language
            for code in self.currencies[:1] * (len(self.currencies) == 1)
            for language in Locale(region=code[:2]).languages[:1]
        )
        local = self._locale.languages
        powers = meanings("multipliers", word, local[:1] + homes) or meanings("multipliers", word, local)
        expected = bool(powers)
        powers = powers or meanings("multipliers", word, ("en",))
        if not powers and (len(word) > 2 or not word.isascii() or word in ("rb", "jt")):
            powers = meanings("multipliers", word)
        elif not powers and len(word) == 2 and not self._has_cents and meanings("multipliers", word):
            powers = [0, *meanings("multipliers", word)]  # such as the Vietnamese "tr"
        if not powers:
            return False
        # A letter after a price with cents is more often a tax class, and 5 m or 2 L may be a size.
        if letter and (
            (self._has_cents and (self._apart or word not in "km"))
            or not (self.currencies or (word in "km" if expected else word == "k" and not self._apart))
        ):
            powers = [0, *powers] if self._has_cents or word not in "km" else [*powers, 0]
        elif word in ("mm", "g") and not self.currencies:
            powers = [0, *powers]
        self.powers = powers
        return True

    def _take_sign(self) -> None:
        before, after = self._before.replace(" ", ""), self._after.replace(" ", "").rstrip(".。")
        negative = []
        for opening, closing in ("()", "<>", "〈〉"):
            if before.count(opening) == 1 == after.count(closing):
                before, after = before.replace(opening, ""), after.replace(closing, "")
                negative.append("brackets")
        if before in ("-", "△", "▲", "负", "負", "(-)", "-/-"):
            before = ""
            negative.append("minus")
        closed = re.fullmatch(r"/[-=]|(?P<no_cents>[.,]-{1,2}|,|--)", after)
        if closed and not (closed["no_cents"] and self._has_cents):
            after = ""
        elif after in ("-", "(-)"):
            negative += [] if after == "-" and self._dash_closes(bool(negative)) else ["dash"]
            after = ""
        if before == "+" and not negative:
            before = ""
        if negative and (self.signs != [""] or self._debit):
            before += " -"  # two signs that may cancel out
        elif negative == ["brackets"] and self.currencies == ["JPY"] and self._locale.region == "JP":
            self.signs = ["-", ""]  # Japanese receipts put the tax that is included in brackets
        elif negative == ["dash"] and not self._dash_is_minus():
            self.signs = ["-", ""]
        elif negative:
            self.signs = ["-"]
        self._before, self._after = before and self._before, after and self._after

    def _dash_closes(self, negative: bool) -> bool:
        whole = not re.search(r"[.,]\d\d?$", self._number)
        return whole and (negative or self._closing_is_usual())

    def _dash_is_minus(self) -> bool:
        return bool(re.search(r"[.,]\d\d?$", self._number)) and not self._closing_is_usual()

    def _closing_is_usual(self) -> bool:
        closed, region = _CLOSED_BY_A_DASH.intersection(self.currencies), self._locale.region
        if region and self._locale.decimal == ",":  # there a final dash is a minus, on foreign money too
            closed.intersection_update(currencies_in(region))
        return bool(closed) and "USD" not in self.currencies
