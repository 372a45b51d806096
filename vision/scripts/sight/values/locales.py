"""How a page writes numbers and dates, as given by --locale or detected from the page."""

from __future__ import annotations

import re
from typing import NamedTuple

from sight.errors import UsageError


class Locale(NamedTuple):
    """None stands for not known."""

    decimal: str | None = None  # "." or ","
    order: str | None = None  # "DMY", "MDY" or "YMD"
    region: str | None = None


class Parsed(NamedTuple):
    """`value` is None if the text could not be parsed. With a `doubt`, it is the likeliest reading."""

    value: str | None
    doubt: str | None = None
    others: tuple[str, ...] = ()


_COMMA_REGIONS = (
    "AL AM AO AR AT AZ BA BE BG BO BR BY CL CM CO CR CU CY CZ DE DK DZ EC EE ES FI FR GE GR HR HU ID IS IT "
    "KZ LT LU LV MA MD ME MK MZ NL NO PL PT PY RO RS RU SE SI SK SN TN TR UA UY UZ VE VN ZA"
)
_POINT_REGIONS = (
    "AE AU BD BH CA CH CN DO EG ET GB GH GT HK HN IE IL IN IQ IR JM JO JP KE KH KR KW LB LI LK MM MN MO MT "
    "MX MY NG NI NP NZ OM PA PE PH PK PR QA SA SG SV TH TW TZ UG US ZW"
)
_ORDERS = {
    **dict.fromkeys(("US", "PH", "PR"), "MDY"),
    **dict.fromkeys(("CN", "JP", "KR", "TW", "HU", "LT", "MN", "SE"), "YMD"),
    "CA": None,  # all three are in use
}
_HOME_OF_LANGUAGE = {
    **{code: code.upper() for code in ("de", "fr", "it", "nl", "pl", "pt", "ru", "tr", "id", "fi", "hu")},
    **{"zh": "CN", "ja": "JP", "ko": "KR", "ms": "MY", "vi": "VN", "sv": "SE", "da": "DK", "nb": "NO"},
    **{"cs": "CZ", "el": "GR", "uk": "UA", "he": "IL", "hi": "IN", "th": "TH"},
}


def parse_locale(locale: Locale | str | None) -> Locale:
    """From a tag such as en-US, de_DE.UTF-8, zh-Hans-CN, ja or MY."""
    if not isinstance(locale, str):
        return locale or Locale()
    parts = re.split(r"[-_]", locale.strip().partition(".")[0])
    region = parts[-1].upper()
    if len(parts) == 1 and not parts[0].isupper():
        region = _HOME_OF_LANGUAGE.get(parts[0].lower(), "" if parts[0] in ("es", "ar") else region)
    if region == "UK":
        region = "GB"
    if region not in (_COMMA_REGIONS + " " + _POINT_REGIONS).split():
        raise UsageError(
            f"the locale {locale!r} names no known country",
            "Write it like en-US, en-GB, de-DE or zh-CN; any country with the same formats will do.",
        )
    french_canada = region == "CA" and parts[0].lower() == "fr"
    comma = french_canada or region in _COMMA_REGIONS.split()
    return Locale("," if comma else ".", _ORDERS.get(region, "DMY"), region)
