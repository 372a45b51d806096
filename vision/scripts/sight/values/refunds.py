"""Tells a refund or a credit note from a purchase. Both often print their amounts without a sign."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

# Without accents. The second pattern is for scripts with no spaces between words.
_REFUND = (
    r"\b(?:refund(?:ed)?|return(?:ed)?|credit (?:note|memo|invoice)|gutschrift|(?:ruck)?erstattung|retoure?|"
    r"storno\w*|rechnungskorrektur|avoir|remboursement|reembolso|devolucion|devolucao|estorno|rimborso|reso|"
    r"nota d[ei] credito|rectificativa|credit(?:nota|factuur)|kredit(?:nota|faktura)|retur|zwrot|dobropis|"
    r"iade|возврат\w*|pengembalian)\b|返品|返金|退款|退货|退貨|红字|환불|반품"
)
_DENIAL = r"\b(?:no|not|non|keine?|sans|sin|pas|policy|within|days|trip|address)\b|不"
_MOST_OTHER_WORDS = 2


def refund_reason(words: str) -> str:
    return f"the page says {words!r}, so this may be money paid back"


def names_a_refund(label: str) -> bool:
    """Whether a heading or a label says so. A sentence on the shop's terms does not."""
    plain = "".join(c for c in unicodedata.normalize("NFD", label.casefold()) if not unicodedata.combining(c))
    unnumbered = re.sub(r"\b(no|nr?)\b\W*(?=\S*\d)|\S*\d\S*", " ", unicodedata.normalize("NFC", plain))
    words = " ".join(re.findall(r"[^\W\d_]+", unnumbered))
    others, count = re.subn(_REFUND, " ", words)
    short = len(others.split()) <= _MOST_OTHER_WORDS and len(others) < 24
    return bool(count) and short and not re.search(_DENIAL, words)


def refund_heading(lines: Iterable[str]) -> str | None:
    """The first heading that names a refund. A line with a price is one returned item, not a heading."""
    headings = (line for line in lines if not re.search(r"\d[.,]\d\d(?![.\d])", line))
    return next((cell.strip() for line in headings for cell in line.split("|") if names_a_refund(cell)), None)
