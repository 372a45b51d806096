"""Finds a name or other text in a transcript, and tells when it is only a part of what is printed."""

from __future__ import annotations

import difflib
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sight.extract.evidence import Transcript
from sight.extract.labels import Phrases, letters_of, words_of

_LEGAL_FORMS = (
    "sdn bhd|bhd|berhad|plt|pte|pty|pvt|ltd|limited|llc|llp|inc|corp|corporation|co|company|plc|gmbh|mbh|ag|"
    "kg|ohg|ug|e k|sarl|sas|s a|s l|srl|s r l|s p a|bv|b v|nv|n v|ab|oy|aps|a s|s r o|sp z o o|kft|"
    "ltda|lda|ооо|tbk|有限公司|株式会社|有限会社|주식회사"
)
_LEGAL_FORM = Phrases(_LEGAL_FORMS.split("|"))
_HEADINGS = (
    "invoice|receipt|bill|welcome|thank*|copy|duplicate|original|order|rechnung|quittung|kassenbon|facture|"
    "ticket|factura|fattura|scontrino|recibo|refund|tel|phone|www|发票|收据|小票|欢迎|領収|請求書|レシート"
)
_HEADING = Phrases(_HEADINGS.split("|"))
_HEADER_LINES = 10
_PRICED = r"\| \D{0,4}\d+[.,]\d{2,3}\D{0,4}$"
_NEAR_ENOUGH = 0.75
# What may stand between a name and its neighbours: a registration number, a branch, a slogan.
_BREAK = r"[|:,;#·•*/]| [-–] |\((?=[^()]*\d)|\S*\d{3}"


class Spot(NamedTuple):
    """A stretch of one line of a transcript."""

    line: int
    start: int
    end: int


def find_text(transcript: Transcript, text: str, lines: Sequence[int] | None = None) -> Iterator[list[Spot]]:
    """Each place that holds `text`, apart from case, accents, spaces and punctuation. It may wrap."""
    wanted = letters_of(text)[0]
    for number in range(len(transcript.lines)) if lines is None else lines:
        letters, places = letters_of(transcript.lines[number].text)
        start = letters.find(wanted) if wanted else -1
        if start < 0 and len(wanted) > 3 and wanted[:3] in letters:
            start = letters.index(wanted[:3])
            if spots := _wrapped(transcript, wanted, number, start):
                yield spots
            continue
        while start >= 0:
            yield [Spot(number, places[start], places[start + len(wanted) - 1] + 1)]
            start = letters.find(wanted, start + 1)


def find_similar(transcript: Transcript, text: str, lines: Sequence[int] | None = None) -> Spot | None:
    """The run of words most like `text`, if one is near enough to be another reading of it."""
    wanted = letters_of(text)[0]
    matcher, best, found = difflib.SequenceMatcher(None, "", wanted, autojunk=False), _NEAR_ENOUGH, None
    for number in range(len(transcript.lines)) if lines is None else lines:
        line = transcript.lines[number].text
        words = list(re.finditer(r"[^\s|:]+", line))
        for place, first in enumerate(words):
            for last in words[place : place + len(text.split()) + 2]:
                matcher.set_seq1(letters_of(line[first.start() : last.end()])[0])
                if (
                    matcher.real_quick_ratio() > best
                    and matcher.quick_ratio() > best
                    and matcher.ratio() > best
                ):
                    best, found = matcher.ratio(), Spot(number, first.start(), last.end())
    return found


def whole_text(transcript: Transcript, spots: list[Spot], is_name: bool) -> str | None:
    """All that is printed there, if the text at `spots` stops short of it. A name goes on over spaces."""
    first, last = spots[0], spots[-1]
    before, after = transcript.texts[first.line][: first.start], transcript.texts[last.line][last.end :]
    text = " ".join(transcript.texts[one.line][one.start : one.end] for one in spots)
    left = _part(
        r"(?:[A-Za-z0-9]+[-/])+$|\d+$" if text[0].isdigit() else r"(?:[A-Za-z0-9]+[-/])+$|[A-Za-z]+$", before
    )
    right = _part(r"^[A-Za-z0-9]*(?:[-/][A-Za-z0-9]+)*", after)
    if is_name:
        lead, tail = re.split(_BREAK, before)[-1], re.split(_BREAK, after)[0]
        if _is_wordy(lead) and not re.search(r"(?i)\b(to|at|by|from|bei|chez|en|a)\W*$|光临", lead):
            left = lead
        if (
            _is_wordy(tail)
            and not _HEADING.spans(tail)
            and (_LEGAL_FORM.spans(tail) or not ends_in_legal_form(text))
        ):
            right = tail
        elif not re.search(r"\w", after.partition("|")[0]) and _goes_on(transcript, last.line, text + after):
            right = f"{after.partition('|')[0]} {_name_part(transcript.texts[last.line + 1])}"
        if not re.search(r"\w", before) and first.line and _goes_on(transcript, first.line - 1, ""):
            left = f"{_name_part(transcript.texts[first.line - 1])} {before}"
    return " ".join(f"{left}{text}{right}".split()) if left or right else None


def caption_of(transcript: Transcript, spot: Spot) -> str:
    """The words before a text on its line, or else a short heading above it."""
    before = transcript.texts[spot.line][: spot.start]
    if caption := re.search(r"([^|:]+):[ |]*$", before):
        return caption[1].strip()
    above = transcript.texts[spot.line - 1].split("|") if spot.line else []
    heading = above[before.count("|")] if len(above) == transcript.texts[spot.line].count("|") + 1 else ""
    return heading.strip(" :") if len(heading.split()) <= 2 and not re.search(r"\d|:.*\w", heading) else ""


class Letterhead(NamedTuple):
    """The likeliest name of the business at the top of a page. It is a guess, and verifies nothing."""

    text: str
    spots: list[Spot]


def find_letterhead(transcript: Transcript) -> Letterhead | None:
    top = list(
        itertools.takewhile(lambda text: not re.search(_PRICED, text), transcript.texts[:_HEADER_LINES])
    )
    parts = [_name_part(text) for text in top]
    named = [
        number for number, part in enumerate(parts) if _looks_like_a_name(part, transcript.texts[number])
    ]
    if not named:
        return None
    number = max(
        named, key=lambda n: (ends_in_legal_form(parts[n]), not parts[n].islower(), len(parts[n]) > 4, -n)
    )
    numbers = [number]
    if number - 1 in named and _goes_on(transcript, number - 1, ""):
        numbers.insert(0, number - 1)
    elif _goes_on(transcript, number, parts[number]) and number + 1 < len(parts):
        numbers.append(number + 1)
    text = " ".join(parts[n] for n in numbers)
    spots = [Spot(n, start := transcript.texts[n].find(parts[n]), start + len(parts[n])) for n in numbers]
    return Letterhead(text, spots)


def _wrapped(transcript: Transcript, wanted: str, number: int, start: int) -> list[Spot] | None:
    """Follows a text over the next lines. Figures may stand between its pieces."""
    spots = []
    for line in range(number, min(number + 6, len(transcript.lines))):
        letters, places = letters_of(transcript.texts[line])
        start = start if line == number else letters.find(wanted[:3])
        if start >= 0:
            size = sum(
                1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], zip(letters[start:], wanted))
            )
            end = places[start + size - 1] + 1
            if size < len(wanted) and transcript.texts[line][end : end + 1].isalpha():
                return None  # the line goes on with other letters
            spots.append(Spot(line, places[start], end))
            wanted = wanted[size:]
            if not wanted:
                return spots
        elif line > spots[-1].line + 1:
            break
    return None


def _goes_on(transcript: Transcript, number: int, text: str) -> bool:
    """Whether the name on a line runs over into the next: "Smith &", or a next line of "Trading Ltd"."""
    if number + 1 >= len(transcript.lines):
        return False
    this, following = text or transcript.texts[number], _name_part(transcript.texts[number + 1])
    is_closed = ends_in_legal_form(this) and not words_of(this).endswith(" co")
    if is_closed or not _looks_like_a_name(_name_part(this), this):
        return False
    if this.rstrip().endswith("&") or following.startswith("&"):
        return True
    words = words_of(following)
    own = words[: next(iter(_LEGAL_FORM.spans(words)), (0, 0))[0]]
    # "Acme" above "Acme Ltd" is a logo, and the name is whole on the second line.
    own_words = [word for word in own.split() if len(word) > 2]
    repeats = any(word in words_of(this) for word in own_words)
    return ends_in_legal_form(following) and len(own_words) <= 1 and not repeats


def _name_part(line: str) -> str:
    """The line without the registration number or the other columns beside it."""
    cell = max(line.split("|"), key=lambda cell: sum(map(str.isalpha, cell)))
    return re.split(r"\((?=[^()]*\d{3})|\S*\d{4}", cell)[0].strip(" ,*-=:")


def _looks_like_a_name(part: str, line: str) -> bool:
    letters = sum(map(str.isalpha, part.replace("一", "")))  # OCR takes a ruled line for that character
    if letters < (3 if part.isascii() else 2) or letters < 0.6 * len(part):
        return False
    return ends_in_legal_form(part) or not (re.search(r"\d{3}|\d[,/]|:", line) or _HEADING.spans(part))


def ends_in_legal_form(text: str) -> bool:
    return any(end == len(words_of(text)) for _, end in _LEGAL_FORM.spans(text))


def _is_wordy(text: str) -> bool:
    return bool(re.search(r"[^\W\d_]{2}", text))


def _part(pattern: str, text: str) -> str:
    found = re.search(pattern, text)
    return found[0] if found else ""
