"""Which currency an amount is in, and how sure that is."""

from __future__ import annotations

from functools import lru_cache

from sight.records.collection import NO_FIELD, Row
from sight.store.merge import ABSENT, REVIEW, VERIFIED, Field, as_decimal
from sight.values.currencies import find_currency, find_signs

_ALL_ZEROS = str.maketrans("123456789", "0" * 9)  # similar amounts then share a cache entry


def currency_of(row: Row, amount: str | None = None, assumed: str | None = None) -> Field:
    """The currency of the field named `amount`, or of the whole record, as a field of its own.

    A sign that several currencies share, such as $, is returned as it is. `assumed` is the value of
    --currency. It is used unless the picture shows a currency or sign that contradicts it.
    """
    stated = row.field("currency")
    if stated.get("confirmed") and stated["value"]:
        return stated
    beside = _printed_currency(row.field(amount)) if amount else None
    printed = {beside} if beside else set(filter(None, map(_printed_currency, row.record["fields"].values())))
    if stated["status"] == ABSENT and not printed:
        printed = set(filter(None, [_currency_in(str(stated.get("text") or "")[:200])]))
    codes = {one for one in printed if _is_code(one)}
    if stated.get("value") is not None:
        named = _currency_in(str(stated["value"])) or str(stated["value"]).upper()
        if _is_code(named) or not codes:
            codes.add(named)
        if stated["status"] == VERIFIED and _is_code(named) and not (beside and _is_code(beside)):
            codes = {named}
    found = sorted(codes or printed)
    if assumed and all(one == assumed or _sign_can_mean(one, assumed) for one in found):
        return {"value": assumed, "status": VERIFIED}
    if len(found) > 1:
        return {"value": "/".join(found), "status": REVIEW, "reason": "the picture shows several currencies"}
    if stated["status"] == REVIEW:
        return {**stated, "value": found[0] if found else None}
    return {"value": found[0], "status": VERIFIED} if found else NO_FIELD


def label_of(currency: Field) -> str | None:
    """`MYR`; `MYR?` or `?` when in doubt; None when the picture shows none."""
    return f"{currency['value'] or ''}?" if currency["status"] == REVIEW else currency["value"]


def is_known_currency(currency: Field) -> bool:
    return currency["status"] == VERIFIED and _is_code(currency["value"])


def _printed_currency(field: Field) -> str | None:
    if field.get("type", "amount") != "amount" or as_decimal(field.get("value")) is None:
        return None
    return _currency_in(str(field.get("text") or "")[:200].translate(_ALL_ZEROS))


@lru_cache(maxsize=1024)
def _currency_in(text: str) -> str | None:
    return find_currency(text) or next(iter(find_signs(text)), None)


def _is_code(name: str) -> bool:
    return len(name) == 3 and name.isascii() and name.isalpha() and name.isupper()


def _sign_can_mean(sign: str, code: str) -> bool:
    """Whether a sign such as $ can mean `code`. A currency code starts with its country's code."""
    return not _is_code(sign) and find_currency(sign, code[:2]) == code
