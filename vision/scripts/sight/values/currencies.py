"""Converts currency signs to ISO 4217 codes. A shared sign, such as $, also needs a country."""

from __future__ import annotations

import re
import unicodedata

_CODES = (
    "AED ARS AUD BDT BGN BRL CAD CHF CLP CNY COP CZK DKK DZD EGP EUR GBP GHS HKD HUF IDR ILS INR IQD ISK "
    "JOD JPY KES KHR KRW KWD KZT LKR LYD MMK MXN MYR NGN NOK NPR NZD OMR PHP PKR PLN PYG QAR RON RSD SAR SEK "
    "SGD THB TND TWD TZS UAH UGX USD UYU VND XAF XOF ZAR"
)
# Codes that are also ordinary words (Bhd ends Malaysian company names) count only beside a price.
_BESIDE_A_PRICE = "bhd|mad|rub|try"
# Codes that are also names of goods count only when they are the whole text.
_WORDLIKE_CODES = ("ALL", "BOB", "CUP", "GEL", "MOP", "PEN", "TOP", *_BESIDE_A_PRICE.upper().split("|"))
_SIGNS = {
    **{"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "₫": "VND", "฿": "THB", "₱": "PHP", "₽": "RUB"},
    **{"₺": "TRY", "₪": "ILS", "₴": "UAH", "₦": "NGN", "円": "JPY", "원": "KRW", "人民币": "CNY"},
    **{"rm": "MYR", "rp": "IDR", "rmb": "CNY", "zł": "PLN", "kč": "CZK", "e£": "EGP", "港币": "HKD"},
    **{"us$": "USD", "hk$": "HKD", "nt$": "TWD", "s$": "SGD", "a$": "AUD", "au$": "AUD", "nz$": "NZD"},
    **{"ca$": "CAD", "r$": "BRL", "mx$": "MXN", "euro": "EUR", "euros": "EUR", "新台幣": "TWD"},
    **{"ringgit": "MYR", "rupiah": "IDR", "yuan": "CNY", "yen": "JPY", "baht": "THB", "us dollars": "USD"},
}
_SHARED_SIGNS = {
    "$": {
        **{"US": "USD", "CA": "CAD", "AU": "AUD", "NZ": "NZD", "SG": "SGD", "HK": "HKD", "TW": "TWD"},
        **{"MX": "MXN", "AR": "ARS", "CL": "CLP", "CO": "COP", "UY": "UYU", "EC": "USD", "PR": "USD"},
    },
    "¥": {"CN": "CNY", "JP": "JPY"},
    "元": {"CN": "CNY", "TW": "TWD", "HK": "HKD", "MO": "MOP"},
    "kr": {"SE": "SEK", "NO": "NOK", "DK": "DKK", "IS": "ISK"},
    "rs": {"IN": "INR", "PK": "PKR", "LK": "LKR", "NP": "NPR"},
    "dh": {"MA": "MAD", "AE": "AED"},
}
_WITHOUT_CENTS = ("CLP", "COP", "HUF", "IDR", "ISK", "JPY", "KRW", "PYG", "UGX", "VND", "XAF", "XOF")
_THREE_DECIMALS = ("BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND")
_KNOWN = {**{code.lower(): code for code in _CODES.split()}, **_SIGNS}
_SIGN = re.compile(
    rf"\b(?:{_BESIDE_A_PRICE})(?= ?\d[\d ]*[.,]\d\d)|(?<=\d\d )(?:{_BESIDE_A_PRICE})\b|"
    + "|".join(
        ("(?<![a-z])" if sign[0].isascii() and sign[0].isalpha() else "")
        + re.escape(sign)
        + ("(?![a-z])" if sign[-1].isascii() and sign[-1].isalpha() else "")
        for sign in sorted([*_KNOWN, *_SHARED_SIGNS], key=len, reverse=True)
    )
)


def find_signs(text: str) -> list[str]:
    """Every currency sign or code in `text`, in lower case."""
    return _SIGN.findall(unicodedata.normalize("NFKC", text).lower())


def find_currency(text: str, region: str | None = None) -> str | None:
    """The one currency that `text` names, or None. `region` decides signs such as $ and ¥."""
    if text.strip().upper() in _WORDLIKE_CODES:
        return text.strip().upper()
    signs = find_signs(text)
    codes = {_KNOWN.get(sign, sign.upper()) for sign in signs if sign not in _SHARED_SIGNS}
    codes = codes or {_SHARED_SIGNS[sign].get(region or "", "") for sign in signs} - {""}
    return codes.pop() if len(codes) == 1 else None


def decimals_of(code: str | None) -> int | None:
    """How many decimals prices have in everyday use."""
    if code is None:
        return None
    return 0 if code in _WITHOUT_CENTS else 3 if code in _THREE_DECIMALS else 2
