"""Languages as users name them, and the scripts (writing systems) that they and a text use."""

from __future__ import annotations

import re
import unicodedata

from sight.errors import UsageError

# Each language's Tesseract name and English name, by script.
_BY_SCRIPT = {
    "latin": "en eng english, de deu german, fr fra french, es spa spanish, it ita italian, "
    "pt por portuguese, nl nld dutch, sv swe swedish, da dan danish, no nor norwegian, fi fin finnish, "
    "pl pol polish, cs ces czech, sk slk slovak, hu hun hungarian, ro ron romanian, hr hrv croatian, "
    "tr tur turkish, id ind indonesian, ms msa malay, vi vie vietnamese, ca cat catalan, "
    "sl slv slovenian, et est estonian, lv lav latvian, lt lit lithuanian",
    "han": "zh chi_sim chinese, zh-hant chi_tra traditional-chinese",
    "kana": "ja jpn japanese",
    "hangul": "ko kor korean",
    "cyrillic": "ru rus russian, uk ukr ukrainian, bg bul bulgarian, sr srp serbian",
    "greek": "el ell greek",
    "arabic": "ar ara arabic, fa fas persian, ur urd urdu",
    "hebrew": "he heb hebrew",
    "thai": "th tha thai",
    "devanagari": "hi hin hindi, mr mar marathi, ne nep nepali",
    "bengali": "bn ben bengali",
    "tamil": "ta tam tamil",
    "telugu": "te tel telugu",
}
_ROWS = [(script, *entry.split()) for script, entries in _BY_SCRIPT.items() for entry in entries.split(", ")]
SCRIPT_OF = {code: script for script, code, _, _ in _ROWS}
TESSERACT_NAME = {code: name for _, code, name, _ in _ROWS}
_CODES = {name.replace("_", "-"): row[1] for row in _ROWS for name in row[1:]}
_CODES.update({"zh-tw": "zh-hant", "zh-hk": "zh-hant", "ch": "zh", "cn": "zh", "jp": "ja", "nb": "no"})
_SCRIPT_NAMES = {"cjk": "han", "ideographic": "han", "hiragana": "kana", "katakana": "kana"}

ACCENTED = "accented"  # Latin letters beyond a to z. An engine for English alone misreads them

# Characters of the scripts that are written with no spaces between words.
UNSPACED = "\u3001-\u30ff\u3400-\u9fff\uff01-\uff0f\uff1a-\uff1f\u0e00-\u0e7f"


def language_code(name: str) -> str | None:
    """The code for a name such as `en`, `en_US.UTF-8`, `eng`, `English` or `zh-Hant-TW`."""
    parts = name.lower().partition(".")[0].replace("_", "-").split("-")
    return _CODES.get("-".join(parts[:2])) or _CODES.get(parts[0])


def parse_languages(setting: str | None) -> list[str]:
    codes = []
    for name in re.findall(r"[\w.-]+", setting or ""):
        code = language_code(name)
        if code is None:
            raise UsageError(
                f"VISION_OCR_LANGUAGES has {name!r}, which is not a known language",
                f"Use codes from {', '.join(sorted(SCRIPT_OF))}.",
            )
        codes.append(code)
    return list(dict.fromkeys(codes))


def scripts_of_languages(codes: list[str]) -> set[str]:
    scripts = {SCRIPT_OF[code] for code in codes}
    if any(SCRIPT_OF[code] == "latin" and code != "en" for code in codes):
        scripts.add(ACCENTED)
    return scripts | {"han"} if "kana" in scripts else scripts


def scripts_in(text: str) -> set[str]:
    """The scripts of the letters in `text`. Digits and punctuation belong to none."""
    scripts = set()
    for char in filter(str.isalpha, set(unicodedata.normalize("NFKC", text))):
        name = re.split("[ -]", unicodedata.name(char, "unknown"))[0].lower()
        scripts.add(ACCENTED if name == "latin" and not char.isascii() else _SCRIPT_NAMES.get(name, name))
    return scripts
