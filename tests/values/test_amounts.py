import random
from decimal import Decimal

import pytest

from sight.errors import UsageError
from sight.values.amounts import GROUPS_ONLY, decimal_mark, parse_amount
from sight.values.currencies import find_currency
from sight.values.locales import parse_locale


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1.234,50", "1234.50"),
        ("1,234.50", "1234.50"),
        ("RM 80,90", "80.90"),
        ("RM80.90", "80.90"),
        ("Rp 60.000", "60000"),
        ("Rp. 60,000", "60000"),
        ("Rp60.000,-", "60000"),
        ("¥1,280.00", "1280.00"),
        ("１，２８０円", "1280"),
        ("￥１２３．４５", "123.45"),
        ("١٢٣٫٤٥", "123.45"),
        ("1\u202f234,50 €", "1234.50"),
        ("CHF 1'234.50", "1234.50"),
        ("1,23,456.78", "123456.78"),
        ("1.234.567", "1234567"),
        ("0.125", "0.125"),
        ("1234.567", "1234.567"),
        ("$.99", "0.99"),
        ("$50,000", "50000"),
        ("12,-", "12"),
        ("-0.01", "-0.01"),
        ("-RM0.01", "-0.01"),
        ("RM-0.01", "-0.01"),
        ("11.60-", "-11.60"),
        ("($12.00)", "-12.00"),
        ("-0.00", "0.00"),
        ("$1.5 million", "1500000"),
        ("12万元", "120000"),
        ("壹仟贰佰叁拾肆圆伍角", "1234.50"),
        ("人民币贰拾万零伍元整", "200005.00"),
        ("玖角捌分", "0.98"),
    ],
)
def test_amounts_as_printed(text, value):
    assert parse_amount(text) == (value, None, ())


@pytest.mark.parametrize("text", ["", "n/a", "12.03.2018", "1,2,3", "2 x 4.50", "1.234.50", "9" * 500])
def test_what_is_not_one_amount(text):
    assert parse_amount(text).value is None


def test_three_digits_after_one_mark_are_in_doubt_until_a_locale_settles_them():
    assert parse_amount("1.234") == ("1234", "1.234 may mean 1234 or 1.234", ("1.234",))
    assert parse_amount("1.234", "de-DE") == ("1234", None, ())
    assert parse_amount("1.234", "en_US.UTF-8") == ("1.234", None, ())
    assert parse_amount("KWD 1.250").value == "1.250"


def test_a_page_settles_its_decimal_mark():
    assert decimal_mark(["1.234", "Tax 12,50"]) == ","
    assert decimal_mark(["1,234,567"]) == "."
    assert decimal_mark(["12,50", "3.40"]) is None
    assert decimal_mark(["19.000", "38.000", "57.000"]) == GROUPS_ONLY
    assert decimal_mark(["19.000", "38,000", "57.000", "57.00"]) == GROUPS_ONLY
    assert decimal_mark(["19.000", "38.000", "57.000", "4.50"]) is None
    assert decimal_mark(["19.000", "19.000", "19.000"]) is None
    assert decimal_mark(["1.659 a litre", "58.26", "9.30"]) == "."


def test_any_amount_survives_each_way_of_writing_it():
    chance = random.Random(1)
    for _ in range(1000):
        amount = Decimal(chance.randrange(-(10 ** chance.randrange(1, 11)), 10**10)).scaleb(-2)
        group, point = chance.choice([(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ","), ("", ".")])
        text = f"{amount:,}".translate({ord(","): group, ord("."): point})
        assert parse_amount(chance.choice(["{}", "EUR {}", "{} zł"]).format(text)) == (str(amount), None, ())


def test_a_code_that_is_also_a_word_counts_only_beside_a_price():
    texts = ("Kedai Sdn Bhd (524463-X)", "Try our tea", "GEL PEN 3.60", "BHD 1.250", "56,00 MAD")
    assert list(map(find_currency, texts)) == [None, None, None, "BHD", "MAD"]


def test_a_shared_sign_needs_a_country():
    assert [find_currency(text) for text in ("RM12", "US$ 4", "$4", "¥4", "FARM 4", "a cup of tea")] == [
        *("MYR", "USD"),
        *[None] * 4,
    ]
    assert (find_currency("$4", "CA"), find_currency("￥4", "JP")) == ("CAD", "JPY")


@pytest.mark.parametrize("tag", ["en", "es", "klingon", ""])
def test_a_locale_must_name_a_country(tag):
    with pytest.raises(UsageError, match="en-US"):
        parse_locale(tag)
