"""Tells a refund or a credit note from a purchase. Both often print their amounts without a sign."""

from __future__ import annotations

import re
from collections.abc import Iterable

from sight.extract.labels import Phrases, words_of

_REFUND = Phrases(
    "refund, refunded, return, returned, credit note, credit memo, credit invoice, gutschrift, "
    "ruckerstattung, erstattung, retoure, storno*, rechnungskorrektur, avoir, remboursement, reembolso, "
    "devolucion, devolucao, estorno, abono, nota de credito, nota di credito, rimborso, reso, creditnota, "
    "creditfactuur, kreditnota, kreditfaktura, retour, retur, zwrot, dobropis, iade, возврат*, "
    "pengembalian, 返品, 返金, 退款, 退货, 退貨, 红字, 환불, 반품".split(", ")
)
_DENIAL = Phrases("no, not, non, kein*, sans, sin, pas, policy, within, days, ticket, trip, 不".split(", "))
_MOST_OTHER_WORDS = 2


def refund_reason(words: str) -> str:
    return f"the page says {words!r}, so this may be money paid back"


def names_a_refund(label: str) -> bool:
    """Whether a heading or a label says so. A sentence on the shop's terms does not."""
    words = words_of(re.sub(r"(?i)\b(no|nr)\b\W*(?=\S*\d)|\S*\d\S*", " ", label))
    spans = _REFUND.spans(words)
    if not spans or _DENIAL.spans(words):
        return False
    others = f"{words[: spans[0][0]]} {words[spans[0][1] :]}"
    return len(others.split()) <= _MOST_OTHER_WORDS and len(others) < 24


def refund_heading(lines: Iterable[str]) -> str | None:
    """The first heading that names a refund. A line with a price is one returned item, not a heading."""
    headings = (line for line in lines if not re.search(r"\d[.,]\d\d(?![.\d])", line))
    return next((cell.strip() for line in headings for cell in line.split("|") if names_a_refund(cell)), None)
