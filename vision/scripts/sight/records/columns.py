"""What --where, --by and --sort can name: a field, or the day, week, month or year of a date."""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from decimal import Decimal

from sight.errors import UsageError
from sight.records.collection import ITEM, NUMERIC, RecordSet, Row, as_date
from sight.records.money import currency_of
from sight.store.merge import REVIEW, Field, as_decimal, plain

PERIODS = ("day", "week", "month", "year")


@dataclass
class Column:
    title: str
    name: str  # the field that it comes from
    kind: str
    period: str | None = None
    amount: str | None = None  # for a currency column: the amount field that it belongs to
    assumed: str | None = None  # for a currency column: the value of --currency

    @property
    def of_items(self) -> bool:
        return self.name.startswith(ITEM)

    def read(self, row: Row) -> Field:
        if self.name == "currency":
            return currency_of(row, self.amount, self.assumed)
        field = row.field(self.name)
        if field.get("value") is None:
            return field
        if self.kind in NUMERIC and as_decimal(field["value"]) is None:
            return _unusable(field, "a number")
        if self.period or self.kind == "date":
            date = as_date(field["value"])
            if date is None:
                return _unusable(field, "a date")
            return {**field, "value": _period_label(date, self.period or "day")}
        return field

    def key(self, value: object) -> tuple[bool, Decimal | str]:
        """A key for sorting and comparing. Values that mean the same, like 80.9 and 80.90, share one."""
        number = as_decimal(value) if self.kind in NUMERIC else None
        return (True, plain(value)) if number is None else (False, number)


def find_column(
    record_set: RecordSet, text: str, amount: str | None = None, assumed: str | None = None
) -> Column:
    """Parse a name such as `merchant`, `items.amount`, `week` (of `date`) or `due_date:month`."""
    name, _, period = text.strip().rpartition(":")
    period = period.lower()
    if period not in PERIODS or text in record_set.types:
        name = record_set.resolve(text.strip())
        kind = record_set.types.get(name, "currency" if name == "currency" else "text")
        return Column(name, name, kind, None, amount, assumed)
    name = record_set.resolve(name) if name else _main_date(record_set, period)
    return Column(period, name, "date" if period == "day" else "text", period)


def week_start(label: str) -> str:
    year, week = label.split("-W")
    return datetime.date.fromisocalendar(int(year), int(week), 1).isoformat()


def _main_date(record_set: RecordSet, period: str) -> str:
    dates = [name for name, kind in record_set.types.items() if kind == "date"]
    if "date" in record_set.types:
        return "date"
    if len(dates) == 1:
        return dates[0]
    if not dates:
        raise UsageError(f"the records have no date to take the {period} from")
    raise UsageError(
        f"the records have several dates: {', '.join(dates)}", f"Name one, as in {dates[0]}:{period}."
    )


def _period_label(date: datetime.date, period: str) -> str:
    if period == "week":
        year, week, _ = date.isocalendar()
        return f"{year:04}-W{week:02}"
    return date.isoformat()[: {"day": 10, "month": 7, "year": 4}[period]]


def _unusable(field: Field, wanted: str) -> Field:
    return {**field, "status": REVIEW, "reason": field.get("reason") or f"the value is not {wanted}"}
