"""What stands before and after the digits of an amount: currency, sign and multiplier.

Each step takes out what it understands. Whatever is left at the end is a doubt.
"""

from __future__ import annotations

import re

from sight.values.cldr import LETTER, facts, meanings, word_key
from sight.values.currencies import (
    currencies_in,
    currencies_named,
    currencies_of_sign,
    is_local_sign,
    sign_pattern,
)
from sight.values.locales import Locale

DASHES = "-‐‑‒–—―−﹣ー⁃"
# Where a dash after a whole amount closes it, so that no digit can be added.
_CLOSED_BY_A_DASH = {"JPY", "INR", "KRW", "TWD", "IDR", "THB"}
_LABEL = re.compile(r"\b(?:total|amount|nett?|each|ea|ttc)\b|税込み?|合[计計]|[大小]写|金")
_FILLER = re.compile(rf"{_LABEL.pattern}|\bonly\b|[整正也*=:@]")
_WORD = re.compile(f"{LETTER}+")
_ONE_DASH = str.maketrans(dict.fromkeys(DASHES, "-"))


class Affixes:
    """`signs` and `powers` list the possible readings, the likeliest first."""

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
            self._take_credit_mark()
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
            if not (set(codes) & set(known) or (codes and not self.currencies and len(found[0]) > 4)):
                return found[0]
            self.currencies = [code for code in known if code in codes] or codes
            return " "

        self._before, self._after = _WORD.sub(take, self._before), _WORD.sub(take, self._after)

    def _take_credit_mark(self) -> None:
        mark = r"\((?:cr|dr)\.?\)|\b(?:cr|dr)\b\.?"
        found = re.findall(mark, f"{self._before} {self._after}")
        if len(found) != 1:
            return
        crore = "cr" in found[0] and "cr" in self._after
        self._before, self._after = re.sub(mark, " ", self._before), re.sub(mark, " ", self._after)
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
        if before in ("-", "△", "▲", "负", "負", "(-)"):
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
