"""Mending values that the first release parsed wrongly, such as 242000 for "242,00 Kč"."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterable
from decimal import Decimal

from sight.files import read_asset
from sight.store.merge import REVIEW, Field, Record, as_decimal, item_path
from sight.store.old_parser import old_amounts, old_dates
from sight.values.amounts import parse_amount, parse_number
from sight.values.currencies import find_currency
from sight.values.dates import parse_date
from sight.values.locales import Locale, Parsed
from sight.values.refunds import names_a_refund, refund_reason

_BUILT_IN = ("receipt", "invoice", "contract")
_FIGURES = ("amount", "number")
_PARSERS = {"amount": parse_amount, "number": parse_number, "date": parse_date}


def corrected(record: Record, heading: str | None = None) -> Record:
    """`record` with its printed texts parsed again. It is the same object if nothing changes.

    A changed field keeps its old value under "corrected". A confirmed one only ever gains a "warning".
    `heading` is a line of the page that names a refund, if there is one.
    """
    if "version" in record:
        return record
    region, schema = region_of(record), str(record.get("schema"))

    def judge(path: str, field: Field) -> Field:
        if not field.get("confirmed"):
            mended = _corrected_field(field, region, _is_unsigned(schema, path))
            return _doubted_if_refund(mended, heading) if path == "total" else mended
        warning = warning_on(field.get("value"), [field], region)
        return {**field, "warning": warning} if warning else field

    changed = {**record, "fields": {name: judge(name, field) for name, field in record["fields"].items()}}
    if record.get("items"):
        changed["items"] = [
            {name: judge(item_path(number, name), field) for name, field in row.items()}
            for number, row in enumerate(record["items"], 1)
        ]
    return record if changed == record else changed


def region_of(record: Record) -> str | None:
    """The locale was not stored, but a currency's code starts with its country's."""
    code = record["fields"].get("currency", {}).get("value")
    code = code or find_currency(str(record["fields"].get("total", {}).get("text") or "")[:200])
    return code[:2] if isinstance(code, str) and len(code) == 3 and code != "EUR" else None


def warning_on(value: object, fields: Iterable[Field], region: str | None) -> str | None:
    """Why a confirmed `value` may not be what the user typed, which was not stored.

    `fields` are the readings that it overrides. Users mostly type a value the way it is printed.
    """
    number = as_decimal(value)
    for field in fields if number is not None else ():
        listed = [one for one in field.get("candidates") or () if isinstance(one, dict)]
        texts = [one["text"] for one in (field, *listed) if isinstance(one.get("text"), str)]
        for text in texts if field.get("type") in _FIGURES else ():
            for typed in _ways_to_type(text, number, region):
                parsed = _parse_again(field["type"], typed, str(value), region, unsigned=False)
                if parsed and parsed.value and as_decimal(parsed.value) != number:
                    return (
                        f"it may have been typed as {typed!r}, which an earlier release took for {value} "
                        f"and which means {parsed.value}. Ask the user, and confirm it again"
                    )
    return None


def _ways_to_type(text: str, number: Decimal | None, region: str | None) -> list[str]:
    """The printed text, and the forms of `number` that were misparsed in this currency."""
    ways, read = [text], as_decimal(parse_amount(text).value)
    if (
        number
        and read
        and (region == "CZ" or find_currency(text) == "CZK")
        and abs(number) >= 100 * abs(read)
    ):
        ways.append(f"{number / 1000:.2f} Kč".replace(".", ","))
    if number and read and number < 0 < read:
        ways.append(text + "-")
    return ways


def _corrected_field(field: Field, region: str | None, unsigned: bool) -> Field:
    kind, text, old = field.get("type"), field.get("text"), field.get("value")
    if kind not in (*_FIGURES, "date") or not isinstance(text, str) or text == old or "corrected" in field:
        return field
    if old is None:
        parsed = _parse_refused(field, region)
    elif kind == "date":
        parsed = _parse_date_again(text, old, region)
    else:
        parsed = _parse_again(kind, text, old, region, unsigned)
    if parsed is None or (parsed.value == old and field["status"] == REVIEW):
        return field
    changed = {**field, "value": parsed.value, "corrected": {"was": old, "status": field["status"]}}
    doubt = parsed.doubt or (None if parsed.value else f"{text[:80]!r} is not a valid {kind}")
    reasons = [field.get("reason")] if field["status"] == REVIEW and old is not None else []
    if doubt:
        changed.update(status=REVIEW, reason="; ".join(map(str, filter(None, [doubt, *reasons]))))
    if field.get("candidates") or parsed.others:
        others = [{"value": value, "text": text} for value in parsed.others]
        listed = [_corrected_candidate(one, field, region, unsigned) for one in field.get("candidates") or ()]
        changed["candidates"] = [*listed, *others]
    return changed


def _doubted_if_refund(total: Field, heading: str | None) -> Field:
    label = str(total.get("label") or "")[:200]
    words = label if label and names_a_refund(label) else heading
    if (
        not words
        or (as_decimal(total.get("value")) or 0) <= 0
        or refund_reason(words) in str(total.get("reason"))
    ):
        return total
    # A failed rule may be cleared later, so a total under review needs this reason as well.
    reasons = [refund_reason(words), *filter(None, [total.get("reason")])]
    before = {"was": total["value"], "status": total["status"]}
    return {"corrected": before, **total, "status": REVIEW, "reason": "; ".join(map(str, reasons))}


def _corrected_candidate(candidate: object, field: Field, region: str | None, unsigned: bool) -> object:
    if not isinstance(candidate, dict):
        return candidate
    like_field = {**candidate, "type": field["type"], "status": REVIEW, "candidates": None}
    return {**candidate, "value": _corrected_field(like_field, region, unsigned).get("value")}


def _parse_refused(field: Field, region: str | None) -> Parsed | None:
    """Text that could not be parsed was never compared with another read, so it stays under review."""
    if field["status"] != REVIEW or "is not a valid" not in str(field.get("reason")):
        return None
    parsed = _PARSERS[field["type"]](field["text"], Locale(region=region))
    doubt = parsed.doubt or "it was parsed after an upgrade, and no second read confirms it"
    return parsed._replace(doubt=doubt) if parsed.value else None


def _parse_again(kind: str, text: str, old: str, region: str | None, unsigned: bool) -> Parsed | None:
    """Today's reading, or None if `old` stands: it is right, or someone edited it by hand."""
    number, readings = as_decimal(old), old_amounts(text)
    if number is None:
        return None
    # A field of the user's own schema shows that it is unsigned only by having lost its sign.
    if number not in readings and number >= 0 and -number in readings:
        if not unsigned and not re.match(r"\W", text):
            return None
        number, unsigned = -number, True
    if number not in readings:
        return None
    parsed = _PARSERS[kind](text, Locale(decimal=readings[number], region=region))
    if parsed.others and set(map(as_decimal, (parsed.value, *parsed.others))) == readings.keys():
        return None  # only the decimal mark is in doubt, and the page or --locale settled that
    if not parsed.doubt and as_decimal(_PARSERS[kind](text, Locale(region=region)).value) == number:
        return None  # two faults cancelled out: 1.234 Kč is 1234 as "1.234 K", too
    if same := next((one for one in parsed.others if as_decimal(one) == number), None):
        others = (one for one in (parsed.value, *parsed.others) if one and one != same)
        parsed = Parsed(same, parsed.doubt, tuple(others))
    if unsigned and parsed.value:
        value = parsed.value.lstrip("-")
        only_the_sign = bool(parsed.others) and all(one.lstrip("-") == value for one in parsed.others)
        parsed = Parsed(value, None if only_the_sign else parsed.doubt)
    return None if as_decimal(parsed.value) == as_decimal(old) and not parsed.doubt else parsed


def _parse_date_again(text: str, old: str, region: str | None) -> Parsed | None:
    order = old_dates(text).get(old)
    if order is None:
        return None
    parsed = parse_date(text, Locale(order=order, region=region))
    if parsed.value == old:
        return None
    doubt = f"{text[:80]!r} was taken for {old}, but may count its year in another era"
    return parsed._replace(doubt=parsed.doubt or doubt) if parsed.value else parsed


@functools.cache
def _is_unsigned(schema: str, path: str) -> bool:
    fields = json.loads(read_asset("schemas", schema + ".json"))["fields"] if schema in _BUILT_IN else {}
    return bool(fields.get(path, {}).get("unsigned"))
