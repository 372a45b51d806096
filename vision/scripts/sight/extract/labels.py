"""What the words beside a value say that it is, by assets/schemas/labels.json and words.json."""

from __future__ import annotations

import functools
import itertools
import json
import re
import unicodedata
from collections.abc import Iterable
from enum import Enum
from typing import Any, NamedTuple

from sight.files import read_asset
from sight.ocr.matching import edit_distance


class Kind(str, Enum):
    """A kind of amount. Most are named after the field that they fill."""

    TOTAL, SUBTOTAL, DUE, PAID, CHANGE = "total", "subtotal", "amount_due", "paid", "change"
    TAX, OTHER_TAX, DISCOUNT, ROUNDING = "tax", "other_tax", "discount", "rounding"
    TIP, SERVICE, SHIPPING = "tip", "service", "shipping"
    AMOUNT = "amount"  # its label says no more than that, as on a card slip
    RATED = "rated"  # it gives only a rate: a tax, a discount or a suggested tip
    ASIDE = "aside"  # a count, a saving or a page's running sum: no part of the bill


SUMS = frozenset({Kind.SUBTOTAL, Kind.TOTAL, Kind.DUE})
FINAL = frozenset({Kind.TOTAL, Kind.DUE})
TAXES = frozenset({Kind.TAX, Kind.OTHER_TAX})
CHARGES = TAXES | {Kind.DISCOUNT, Kind.ROUNDING, Kind.TIP, Kind.SERVICE, Kind.SHIPPING}
_QUALIFIERS = ("gross", "net", "net_or_final", "with", "includes", "without", "plus", "count", "filler")

_UNSPACED_LETTER = re.compile("[\u0e00-\u0e7f\u1100-\u11ff\u3040-\u9fff\uac00-\ud7af]")  # no spaces in these
_AS_LETTERS = str.maketrans("01568", "olsgb")
_SHORTEST_MENDED = 6  # shorter words are one letter away from too many others
_SHORTEST_PIECED = 5  # shorter words turn up by chance among the pieces of others
_MOST_PIECES = 20


@functools.lru_cache(maxsize=8192)
def words_of(text: str) -> str:
    """Lower case, without accents or punctuation, one space between words."""
    if text.isascii():
        return " ".join(re.findall("[a-z0-9]+", text.lower()))
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    words = "".join(char if char.isalnum() or _UNSPACED_LETTER.match(char) else " " for char in plain).split()
    joined = ""
    for word in words:
        unspaced = _UNSPACED_LETTER.match(joined[-1:]) and _UNSPACED_LETTER.match(word)
        joined += word if unspaced or not joined else f" {word}"
    return joined


def digits_of(text: str) -> str:
    return re.sub(r"\D", "", text)


def is_wordy(text: str) -> bool:
    """Whether it holds a word, and not only a code, a sign or a stray letter."""
    return any(len(word) > 2 or not word.isascii() for word in words_of(text).split() if word.isalpha())


class Phrases:
    """Phrases to look for as whole words. A final * stands for the rest of a word."""

    def __init__(self, phrases: Iterable[str]) -> None:
        plain = ((words_of(phrase), phrase.endswith("*")) for phrase in phrases)
        self.phrases = [(words, is_open) for words, is_open in plain if words]
        self.spans = functools.lru_cache(maxsize=1024)(self._find_spans)  # a page is judged several times

    def __bool__(self) -> bool:
        return bool(self.phrases)

    def _find_spans(self, text: str) -> tuple[tuple[int, int], ...]:
        """The phrases' positions in `words_of(text)`. Of two that overlap, the first and longest wins."""
        words, found = words_of(text), []
        for phrase, is_open in self.phrases:
            start = words.find(phrase)
            while start >= 0:
                end = start + len(phrase)
                while is_open and words[end : end + 1].isalnum():
                    end += 1
                inside_a_word = _is_letter(words, start - 1) or _is_letter(words, end)
                if not inside_a_word or _UNSPACED_LETTER.search(phrase):
                    found.append((start, end, ""))
                start = words.find(phrase, start + 1)
        return tuple((start, end) for start, end, _ in _without_overlaps(found))

    def fill(self, text: str) -> bool:
        """Whether `text` is one or more of the phrases, and nothing else."""
        spans = self.spans(text)
        return bool(spans) and sum(end - start + 1 for start, end in spans) > len(words_of(text))

    def end(self, text: str) -> bool:
        """Whether `text` ends in one of the phrases."""
        return any(end == len(words_of(text)) for _, end in self.spans(text))


@functools.cache
def usual_labels() -> dict[str, Any]:
    """The type and labels of each field that receipts and invoices usually have."""
    usual: dict[str, Any] = json.loads(read_asset("schemas", "labels.json"))
    return usual


@functools.cache
def vocabulary(group: str) -> Phrases:
    """A group of words.json, or the labels of a usual field."""
    return Phrases(_groups().get(group) or usual_labels()[group]["labels"])


class AmountLabel(NamedTuple):
    """What a label says of its amount. It has two kinds where only the figures can tell which is meant."""

    kinds: frozenset[str]
    strange_words: int = 0  # "Service" has none, and "Service plan for boiler" two
    included: bool = False  # it says that the amount is already part of another
    on_account: bool = False  # an earlier debt, a reminder's fee or a share that is held back
    names_the_invoice: bool = False  # "Invoice amount", as against any other total


@functools.lru_cache(maxsize=4096)
def read_label(label: str, exact: bool = True) -> AmountLabel:
    """Reads an amount's label word by word. Unless it is `exact`, a misread letter is allowed for."""
    words = words_of(
        re.sub(r"(?i)\(s\)|ß\b", "", label)
    )  # "Article(s) total" is no "S/Total", nor "groß" "gross"
    words = " ".join(map(str if exact else _mended, _rejoined(words.split())))
    found = _without_overlaps(
        (*span, group) for group in _amount_groups() for span in vocabulary(group).spans(words)
    )
    said = [group for _, _, group in found if group != "filler"]
    if re.search(r"\d\W*(?:items?|arti|pcs|units|posten|stu)", words):  # "Total (3 items)" is the total
        said = [group for group in said if group != "count"]
    rest = words
    for start, end, _ in found:
        rest = rest[:start] + " " * (end - start) + rest[end:]
    on_account = "account" in said
    return AmountLabel(
        frozenset({Kind.ASIDE} if on_account else _kinds(said, "%" in label)),
        sum(len(word) > 3 and word.isalpha() for word in rest.split()),
        bool({"with", "includes"} & set(said)),
        on_account,
        not on_account and bool(vocabulary("this_invoice").spans(words)),
    )


def is_qualifier(text: str) -> bool:
    """Whether it says only that an amount is with or without tax."""
    if any(vocabulary(group).fill(text) for group in ("net", "gross")):
        return True
    first, _, rest = words_of(text).partition(" ")
    return vocabulary(Kind.TAX).fill(rest) and any(vocabulary(one).fill(first) for one in _QUALIFIERS)


def _kinds(said: list[str], has_rate: bool) -> set[str]:
    if Kind.ASIDE in said or ("count" in said and Kind.SUBTOTAL not in said):
        return {Kind.ASIDE} if {Kind.ASIDE, Kind.TOTAL} & set(said) else set()
    if Kind.CHANGE in said or Kind.SUBTOTAL in said:
        return {Kind.CHANGE if Kind.CHANGE in said else Kind.SUBTOTAL}
    charge = next((group for group in said if group in CHARGES), None)
    before = set(said[: said.index(charge)] if charge else said)
    is_sum = bool(before & {Kind.TOTAL, Kind.DUE, Kind.AMOUNT, "gross"})
    if "includes" in said and charge:
        return {charge}
    if not charge and {Kind.DUE, Kind.PAID} & before:
        before.discard("without")  # "To pay without deduction"
    if before & {"net", "without"} or (is_sum and "plus" in before and charge == Kind.TAX):
        return {Kind.SUBTOTAL}
    if charge in (Kind.TAX, Kind.OTHER_TAX) and "with" in said and (is_sum or not has_rate):
        return {Kind.TOTAL, Kind.TAX}  # "Total VAT included"
    if charge == Kind.TAX and "without" in said:
        return {Kind.SUBTOTAL}
    if charge and not (is_sum and before & {"with", "plus", "gross"}):
        return {Kind.TOTAL} if charge == Kind.ROUNDING and Kind.TOTAL in said else {charge}
    if Kind.DUE in said:
        return {Kind.DUE}
    if Kind.PAID in said:
        return {Kind.PAID, Kind.TOTAL} if Kind.TOTAL in said else {Kind.PAID}
    if "net_or_final" in said or charge == Kind.DISCOUNT:
        return {Kind.TOTAL, Kind.SUBTOTAL}
    if charge or Kind.TOTAL in said or "gross" in said:
        return {Kind.AMOUNT if has_rate and not charge else Kind.TOTAL}  # "Gross 19%" is one rate's share
    return {Kind.AMOUNT} if Kind.AMOUNT in said else {Kind.RATED} if has_rate else set()


@functools.cache
def _groups() -> dict[str, list[str]]:
    groups: dict[str, list[str]] = json.loads(read_asset("schemas", "words.json"))
    return groups


@functools.cache
def _amount_groups() -> list[str]:
    fields = [name for name, spec in usual_labels().items() if spec["type"] == "amount"]
    return [*fields, Kind.AMOUNT, Kind.ASIDE, "account", *_QUALIFIERS]


@functools.cache
def _known_words() -> dict[str, None]:
    phrases = (phrase for group in _amount_groups() for phrase, _ in vocabulary(group).phrases)
    return dict.fromkeys(word for phrase in phrases for word in phrase.split())


def _rejoined(words: list[str]) -> list[str]:
    """With each known word whole again that is spaced out, or that an engine broke: "chan ge"."""
    known = _known_words()
    for start, end in itertools.combinations(range(min(len(words), _MOST_PIECES) + 1), 2):
        pieces, whole = words[start:end], "".join(words[start:end])
        if (
            whole in known
            and len(whole) >= _SHORTEST_PIECED
            and not all(len(one) > 1 and one in known for one in pieces)
        ):
            return [*words[:start], whole, *_rejoined(words[end:])]
    return words


def _split(word: str) -> list[str]:
    """The known words that an engine ran together, as in "totalapayer". Empty if there are none."""
    known = _known_words()
    if word in known:
        return [word]
    heads = (word[:end] for end in range(len(word) - 1, 0, -1) if word[:end] in known)
    return next(([head, *rest] for head in heads if (rest := _split(word[len(head) :]))), [])


@functools.lru_cache(maxsize=4096)
def _mended(word: str) -> str:
    """The known word that an engine misread as `word`, or the words that it ran together."""
    known = _known_words()
    if word in known or sum(map(str.isalpha, word)) < 2:
        return word
    if (lettered := word.translate(_AS_LETTERS)) in known:
        return lettered
    pieces = _split(lettered) if len(word) < 30 else []
    if any(len(one) >= _SHORTEST_PIECED for one in pieces) and len(pieces[-1]) > 1:
        return " ".join(pieces)
    # An engine that has no umlauts reads "ü" as "ii", and may double or drop a letter.
    near = (one for one in known if len(one) >= _SHORTEST_MENDED or one == Kind.TOTAL)
    near = (one for one in near if len(one) == len(word) or len(one) > _SHORTEST_MENDED)
    return next((one for one in near if edit_distance(one, lettered.replace("ii", "u"), 1) < 2), word)


def _without_overlaps(spans: Iterable[tuple[int, int, str]]) -> list[tuple[int, int, str]]:
    kept: list[tuple[int, int, str]] = []
    for span in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not kept or span[0] >= kept[-1][1]:
            kept.append(span)
    return kept


def _is_letter(words: str, place: int) -> bool:
    """Whether a letter of a script that has spaces stands at `place`."""
    return 0 <= place < len(words) and words[place].isalpha() and not _UNSPACED_LETTER.match(words[place])
