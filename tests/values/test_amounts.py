import random
from decimal import Decimal

import pytest

from sight.errors import UsageError
from sight.values.amounts import (
    GROUPS_ONLY,
    amount_span,
    decimal_mark,
    find_numbers,
    parse_amount,
    parse_number,
)
from sight.values.currencies import find_currency, find_signs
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


def table(text):
    """Rows of `printed | locale | expected`, parted by semicolons or lines."""
    rows = [row.split("|") for line in text.strip().splitlines() for row in line.split(";")]
    return [tuple(cell.strip() or None for cell in row) for row in rows]


@pytest.mark.parametrize(
    ("text", "locale", "value"),
    table("""
        242,00 Kč||242.00; 1 210,00 Kč||1210.00; 242,- Kč||242; 12,50 kr||12.50; 12:- kr||12
        1.250,00 TL||1250.00
        ¥12,000-||12000; ￥3,300－||3300; ¥3,300ー||3300; Rs. 500-||500; ₹1,23,456/-||123456
        Rs.500/- only||500
        金12,000円也||12000; ₩15,000-||15000; Fr. 12.–|de-CH|12; CHF 1’234.--||1234; -¥500-||-500
        ▲500||-500
        1.234,- €||1234; 3千万||30000000; 1,200万円||12000000; 1,5万||15000
        12.00 Cr||-12.00; CR 12.00||-12.00; 12.00CR||-12.00; 12.00 (Cr)||-12.00; 12.00 Dr||12.00
        +12.00||12.00
        (12.00) USD||-12.00; USD (12.00)||-12.00; 12.00 (USD)||12.00; 12,00 €-||-12.00; 12.00 -||-12.00
        <12.00>||-12.00; \u201012.00||-12.00; \u201112.00||-12.00; € -12,50||-12.50; (-) 12.00||-12.00
        € -/- 12,50||-12.50
        $1.5M||1500000; $12k||12000; £2.5bn||2500000000; £1.5m||1500000; ₹2.5 lakh||250000
        Rs 2 crore||20000000
        1,5 Mio. €||1500000; 2 Mrd. EUR||2000000000; 3,5 млн руб.||3500000; 12 tys. zł||12000
        Rp 25rb||25000
        Rp 1,5 jt||1500000; 1,5 triệu đồng|vi|1500000; 1.5万円||15000; 1万2000円||12000; 3만 5천원||35000
        1億2000万円||120000000; 2 mil millones|es-ES|2000000000; 1,2 M€||1200000; 一万二千円||12000
        两百元||200.00
        ๑,๒๓๔.๕๐ บาท||1234.50; ۱۲٬۵۰۰ ریال||12500; ১,২৩,৪৫৬.৫০৳||123456.50; ١٢٫٥٠٠ د.ك||12.500
        KD 1.250|ar-KW|1.250; 12,500 DT|fr-TN|12.500; $12.500|es-CL|12500; 1.234 Ft||1234; 25.000đ||25000
        руб.500||500; S/.500||500; R 1 234,50|en-ZA|1234.50; 12€50||12.50; 12 dollars||12; 100 рублей||100
        $12.00 USD||12.00; US$ 5||5; ***12.00||12.00; Total: 12.00||12.00; 负壹佰元整||-100.00
    """),
)
def test_signs_and_multipliers_of_many_countries(text, locale, value):
    assert parse_amount(text, locale) == (value, None, ())


@pytest.mark.parametrize(
    ("text", "locale", "readings"),
    table("""
        ₹2 Cr||20000000 -2; ₹1,200.00 Cr||-1200.00 12000000000; 500-||-500 500; $5-||-5 5
        ¥12.00-||-12.00 12.00
        $4.99 T||4.99 4990000000000; 4.99B||4.99 4990000000; 60,000|id|60000 60.000; ₹.500||500 0.500
        12.500|ar-TN|12.500 12500; (¥120)|ja|-120 120; 15K|my-MM|15 15000
    """),
)
def test_what_has_two_meanings_gives_both(text, locale, readings):
    parsed = parse_amount(text, locale)
    assert "may mean" in parsed.doubt and [parsed.value, *parsed.others] == readings.split()


@pytest.mark.parametrize(
    "text",
    [
        *("12.00 refund", "Refund: 12.00", "~12", "<12", "12+", "(12.00"),
        *("12.00)", "--12", "12%", "50¢", "99p", "12²"),
        *("1½", "12.00 Haben", "-12.00 Cr", "-12.00 Dr", "€12 $", "1.5 zillion"),
        *("minus 12", "12 dozen", "退款壹佰元", "12.5?", "1?", "±3"),
        *("1e6", "2 mil", "3千500万", "1万2", "一千五元", "12.00 SR"),
    ],
)
def test_what_is_not_understood_is_never_dropped(text):
    parsed = parse_amount(text)
    assert parsed.value is None or parsed.doubt


def test_no_stray_character_goes_unnoticed():
    chance = random.Random(3)
    for _ in range(2000):
        stray = chance.choice("#&?!^~%/\\|[]{}_§¶°±¼²→✓жшλ字xyzqj")
        parts = [chance.choice(["", "-"]), chance.choice(["$", "€ ", "USD ", ""]), "1,234.50"]
        parts.insert(chance.randrange(4), f" {stray} ")
        parsed = parse_amount("".join(parts))
        assert parsed.value is None or parsed.doubt, parts


def test_a_quantity_may_have_a_unit():
    texts = ("2 x", "x2", "1.5 kg", "6%", "5 m", "3 pcs.", "12 m²", "2k", "-2 St")
    assert [parse_number(text) for text in texts] == [
        (value, None, ()) for value in ("2", "2", "1.5", "6", "5", "3", "12", "2000", "-2")
    ]
    assert parse_number("1.250", "ja") == ("1.250", None, ())


@pytest.mark.parametrize(
    ("text", "region", "code"),
    table("""
        TL|TR|TRY; 12,50 TL||TRY; 1 200 Ft||HUF; 25 lei|RO|RON; 25 lei|MD|MDL; 100 руб.|RU|RUB; 12 лв.||BGN
        R 12.00|ZA|ZAR; R 12.00||; 12.50 SR|MY|; 12.50 SR|SA|SAR; S/ 12.00||PEN; £4||GBP; $4|EC|USD; $4|DE|
        PEN 3.60|PE|PEN; PEN 3.60||; 2 KGS||; рублей|RU|RUB; Left 12||; TL Motors|TR|; 12,00 $ US|CA|USD
    """),
)
def test_currencies_of_many_countries(text, region, code):
    assert find_currency(text, region) == code


def test_signs_are_found_in_running_text():
    assert find_signs("BHD") == [] and find_currency("BHD") == "BHD"  # the end of a name, wrapped
    assert find_signs("合计￥12 or 5元, RM3, Kč, farm, трубка 5") == ["¥", "元", "rm", "kč"]


@pytest.mark.parametrize(
    "line",
    [
        *("Balance [12.00 Cr]", "Balance [CR 12.00]", "Rabatt [12,00 €-]", "Raised [$1.5M] today"),
        *("Total [Rs. 2.5 lakh]", "Celkem: [242,00 Kč]", "Net [<12.00>]", "Total [(12.00) USD]"),
        *("合計[¥12,000-]", "Tea ---- [3.50]", "Sub-[3.50]", "Total.... [12.00]", "Total [RM-0.01] paid"),
        *("合計 [1万2000円]", "합계 [3만5천원]", "Prix [12€50]", "Giá [1,5 tr]", "合計 [1.5万円]"),
        *("Discount [‐12.00]", "Total [12.50] SR", "Total [12.50] | Cash"),
    ],
)
def test_an_amount_is_cut_from_its_line_with_all_that_belongs_to_it(line):
    plain = line.replace("[", "").replace("]", "")
    start, end = amount_span(plain, *find_numbers(plain)[0].span())
    assert f"{plain[:start]}[{plain[start:end]}]{plain[end:]}" == line


@pytest.mark.parametrize(("text", "value"), [("644.00 جنيه", "644.00"), ("1 Lek", "1"), ("500 yen", "500")])
def test_a_currencys_name_is_no_multiplier(text, value):
    assert parse_amount(text, parse_locale(None))[:2] == (value, None)
