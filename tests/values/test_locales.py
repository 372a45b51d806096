import pytest

from sight.values.locales import parse_locale

# The countries and lone languages that --locale has always taken, and what they mean.
COMMA = (
    "AL AM AO AR AT AZ BA BE BG BO BR BY CL CM CO CR CU CY CZ DE DK DZ EC EE ES FI FR GE GR HR HU ID IS IT "
    "KZ LT LU LV MA MD ME MK MZ NL NO PL PT PY RO RS RU SE SI SK SN TN TR UA UY UZ VE VN ZA"
)
POINT = (
    "AE AU BD BH CA CH CN DO EG ET GB GH GT HK HN IE IL IN IQ IR JM JO JP KE KH KR KW LB LI LK MM MN MO MT "
    "MX MY NG NI NP NZ OM PA PE PH PK PR QA SA SG SV TH TW TZ UG US ZW"
)
ORDERS = {
    **dict.fromkeys(("US", "PH", "PR"), "MDY"),
    **dict.fromkeys(("CN", "JP", "KR", "TW", "HU", "LT", "MN", "SE", "IR"), "YMD"),
    "CA": None,
}
LANGUAGES = "zh CN ja JP ko KR ms MY vi VN sv SE da DK nb NO cs CZ el GR uk UA he IL hi IN"


@pytest.mark.parametrize("region", f"{COMMA} {POINT}".split())
def test_each_country_keeps_its_formats(region):
    expected = ("," if region in COMMA else ".", ORDERS.get(region, "DMY"), region)
    tags = [region, f"xx-{region}", f"xx_{region.lower()}.UTF-8", f"xx-Latn-{region}"]
    tags += [] if region in ("AR", "ES", "SV") else [region.lower(), region.title()]
    assert {parse_locale(tag)[:3] for tag in tags} == {expected}


def test_a_language_alone_means_its_country():
    assert [parse_locale(tag).region for tag in LANGUAGES.split()[::2]] == LANGUAGES.split()[1::2]
    assert [parse_locale(tag).region for tag in ("UK", "en-uk", "sl", "de_DE@euro")] == [
        "GB",
        "GB",
        "SI",
        "DE",
    ]


def test_a_language_may_write_otherwise_than_its_country():
    assert [parse_locale(tag)[:2] for tag in ("fr-CA", "en-CA", "es-US")] == [
        (",", None),
        (".", None),
        (".", None),
    ]
