"""How a page writes numbers and dates, as given by --locale or detected from the page."""

from __future__ import annotations

import re
from typing import NamedTuple

from sight.errors import UsageError
from sight.values.cldr import facts


class Locale(NamedTuple):
    """None stands for not known."""

    decimal: str | None = None  # "." or ","
    order: str | None = None  # "DMY", "MDY" or "YMD"
    region: str | None = None
    language: str | None = None

    @property
    def languages(self) -> tuple[str, ...]:
        """The language that was named, then those of the country."""
        spoken = facts()["regions"].get(self.region, {}).get("languages", "") if self.region else ""
        return tuple(dict.fromkeys(filter(None, (self.language, *spoken.split()))))


class Parsed(NamedTuple):
    """`value` is None if the text could not be parsed. With a `doubt`, it is the likeliest reading.

    `others` are the other readings. A doubt without any says that part of the text was not understood.
    """

    value: str | None
    doubt: str | None = None
    others: tuple[str, ...] = ()


# Each is a language's code too, but alone it names the country: "my" is Malaysia, not Burmese.
_COUNTRY_FIRST = "am ba be bo ca cy dz ee et lb my pa sa se sg si sn tn ug ve za"


def parse_locale(locale: Locale | str | None) -> Locale:
    """From a tag such as en-US, de_DE.UTF-8, zh-Hans-CN, ja or MY."""
    if not isinstance(locale, str):
        return locale or Locale()
    first, *rest = re.split(r"[-_]", re.split("[.@]", locale.strip())[0])
    language: str | None = first.lower()
    home = facts()["languages"].get(language, {}).get("home", "")
    if rest:
        region = rest[-1].upper()
    elif first.isupper() or home == "" or language in _COUNTRY_FIRST.split():
        language, region = None, first.upper()
    else:
        region = home or ("" if first.islower() else first.upper())
    region = "GB" if region == "UK" else region
    formats = facts()["locales"].get(f"{language}-{region}") or facts()["regions"].get(region)
    if formats is None:
        raise UsageError(
            f"the locale {locale!r} names no known country",
            "Write it like en-US, en-GB, de-DE or zh-CN; any country with the same formats will do.",
        )
    return Locale(formats["decimal"], formats["order"], region, language)
