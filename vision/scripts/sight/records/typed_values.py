"""Converting a value that the user typed to the normalised form used in records."""

from __future__ import annotations

from sight.errors import UsageError
from sight.records.collection import NUMERIC
from sight.values.amounts import parse_amount, parse_number
from sight.values.currencies import find_currency
from sight.values.dates import parse_date


def normalise(text: str, kind: str, locale: str | None = None) -> str:
    """Never guesses: `05/03/18` and `1.234` are refused unless `locale` says how to read them."""
    text = text.strip()
    if kind == "currency":
        code = find_currency(text) or text.upper()
        if not (len(code) == 3 and code.isascii() and code.isalpha()):
            raise UsageError(f"{text!r} does not name one currency", "Write its code, such as USD or CNY.")
        return code
    if kind != "date" and kind not in NUMERIC:
        return text
    parsed = {"date": parse_date, "number": parse_number}.get(kind, parse_amount)(text, locale)
    example = "2025-03-05" if kind == "date" else "1234.50"
    if parsed.value is None:
        raise UsageError(
            f"{text!r} is not a {'date' if kind == 'date' else 'number'}", f"Write it like {example}."
        )
    if parsed.doubt:
        raise UsageError(parsed.doubt, f"Write it like {example}, or give a --locale such as en-US.")
    return parsed.value
