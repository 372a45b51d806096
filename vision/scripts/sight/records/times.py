"""Parsing and formatting the store's timestamps, in local time."""

from __future__ import annotations

import datetime
import re
import time

from sight.errors import UsageError

_SECONDS = {"h": 3600, "d": 86400, "w": 7 * 86400}
_DAYS_BACK = {"today": 0, "yesterday": 1}


def show_time(at: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(at // 10**6))


def parse_time(text: str, end_of_day: bool = False) -> int:
    """Microseconds since 1970 for an age (`12h`, `30d`, `2w`) or a day (`today`, `2025-03-05`)."""
    word = text.strip().lower()
    age = re.fullmatch(r"([0-9]{1,5}) ?(h|hours?|d|days?|w|weeks?)", word)
    if age:
        return int((time.time() - int(age[1]) * _SECONDS[age[2][0]]) * 10**6)
    try:
        if word in _DAYS_BACK:
            day = datetime.date.today() - datetime.timedelta(_DAYS_BACK[word])
        else:
            day = datetime.datetime.strptime(re.sub("[/.]", "-", word), "%Y-%m-%d").date()
        start = datetime.datetime.combine(day + datetime.timedelta(end_of_day), datetime.time())
        return int(start.timestamp()) * 10**6
    except (ValueError, OverflowError, OSError):
        raise UsageError(
            f"{text!r} is not a time", "Write today, yesterday, 2025-03-05, or an age such as 12h, 30d or 2w."
        ) from None
