"""Tells a refund, a void sale or a quote from a purchase. All may print their amounts as a purchase does."""

from __future__ import annotations

import functools
import itertools
import re
import string
import unicodedata
from collections.abc import Iterator, Sequence

# Without accents. The second pattern is for scripts with no spaces between words.
_CREDIT_NOTE = (
    r"credit ?(?:note|memo|invoice|nota|factuur)|gutschrift\w*|storno\w*|rechnungskorrektur|"
    r"korrekturrechnung|(?:facture d )?avoir|not[ae] d[ei] credito?|kredit(?:nota|faktura)"
)
_REFUND = (
    rf"\b(?:{_CREDIT_NOTE}|refund(?:ed)?|return(?:ed)?|total credit|(?:ruck)?erstattung\w*|retour(?:e|bon)?|"
    r"(?:waren)?ruck(?:nahme|gabe)|zu ihren gunsten|rembourse(?:ment|r)?|a deduire|en votre faveur|"
    r"terugbetal\w+|(?:terug )?te ontvangen|reembolso|devolucion|devolucao|estorno|rimborso|reso|"
    r"rectificativa|retur|zwrot|dobropis|iade|возврат\w*|pengembalian)\b|返品|返金|退款|退货|退貨|红字|환불|반품"
)
_VOID = (
    r"\b(?:void(?:ed)?|cancell?ed|declined|not (?:charged|approved|authori[sz]ed)|"
    r"(?:payment|transaction) failed|training mode|storniert|ungultig|abgelehnt|abgebrochen|"
    r"annulee?|refusee?|anulad[ao]|cancelad[ao]|rechazad[ao]|denegad[ao]|annullat[ao]|geannuleerd|"
    r"geweigerd|anulowan[ay]|iptal|(?:di)?batal(?:kan)?|отмена|отклонено)\b|作废|作廢|已取消|取消済|無効|취소"
)
_QUOTE = (
    r"\b(?:pro ?forma|quote|quotation|estimate|draft|angebot|kostenvoranschlag|devis|presupuesto|cotizacion|"
    r"orcamento|preventivo|offerte?)\b|見積|报价|報價|견적"
)
_TITLE = re.compile(f"{_REFUND}|{_VOID}")
_MENDED_LENGTHS = range(8, 20)  # a shorter word is one letter away from too many others
_TITLE_LINES = 8
_PRICE = r"(?<![\d.,])(?!20\d\d\.)\d+(?:[.,]\d{3})*[.,]\d\d(?![.\d])"  # no date, and no 2024.15
_NEGATIVE = rf"(?<!\w)-(?:[^\d\s]{{1,3}} ?)?{_PRICE}|{_PRICE}-"
_DENIAL = (
    r"\b(?:if|unless|where|when|ref|reference|your|per|no|not|non|keine?|"
    r"sans|sin|pas|policy|within|days|trip|address|suivant|selon|gemass|laut|lt|volgens|conform)\b|不"
)
_MOST_OTHER_WORDS = 2


def refund_reason(words: str) -> str:
    return f"the page says {words!r}, so this may be money paid back"


def names_a_refund(label: str) -> bool:
    """Whether a heading or a label says so. A sentence on the shop's terms does not; a title may go on."""
    return bool(re.match(rf"(?:{_CREDIT_NOTE})\b", _words(label))) or _says(_REFUND, label)


def refund_heading(lines: Sequence[str]) -> str | None:
    return next((cell for _, cell in _headings(lines) if names_a_refund(cell)), None)


def void_heading(lines: Sequence[str]) -> str | None:
    """Words that mark the whole page as not charged."""
    for number, cell in _headings(lines):
        title = re.split(r"\d", cell)[0] if re.match(_QUOTE, _words(cell)) else cell
        if _says(_VOID, cell) or (number < _TITLE_LINES and _says(_QUOTE, title)):
            return cell
    return None


def _headings(lines: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Each cell with its line's number. Words beside a price, or above a negative one, are about one item."""
    for number, (line, following) in enumerate(zip(lines, [*lines[1:], ""])):
        if not (re.search(_PRICE, line) or re.search(_NEGATIVE, following)):
            yield from ((number, _mended(cell.strip())) for cell in line.split("|"))


@functools.lru_cache(maxsize=1024)
def _mended(cell: str) -> str:
    """The title that a long word is but for one misread letter. Engines with no "ü" read "ii" or "ti"."""
    word = _words(cell)
    if not (word.isalpha() and word.isascii() and len(word) in _MENDED_LENGTHS) or _TITLE.fullmatch(word):
        return cell
    swaps = itertools.product(re.finditer("[it]i|.", word), string.ascii_lowercase)
    spellings = (word[: found.start()] + letter + word[found.end() :] for found, letter in swaps)
    return next(filter(_TITLE.fullmatch, spellings), cell)


def _words(label: str) -> str:
    plain = "".join(c for c in unicodedata.normalize("NFD", label.casefold()) if not unicodedata.combining(c))
    unnumbered = re.sub(r"\b(no|nr?)\b\W*(?=\S*\d)|\S*\d\S*", " ", unicodedata.normalize("NFC", plain))
    words = " ".join(re.findall(r"[^\W\d_]+", unnumbered))
    return re.sub(r"\b(?:\w ){3,}\w\b", lambda spaced: spaced[0].replace(" ", ""), words)


def _says(pattern: str, label: str) -> bool:
    others, count = re.subn(pattern, " ", _words(label))
    short = len(others.split()) <= _MOST_OTHER_WORDS and len(others) < 24
    return bool(count) and short and not re.search(_DENIAL, others)
