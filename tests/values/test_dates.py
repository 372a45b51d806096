import datetime
import random

import pytest

from sight.values.dates import date_order, find_dates, parse_date


@pytest.mark.parametrize(
    "text",
    [
        "2018-03-05",
        "2018/3/5 14:02",
        "2018-03-05T14:02:00",
        "20180305",
        "2018年3月5日",
        "２０１８年０３月０５日",
        "二〇一八年三月五日",
        "平成30年3月5日",
        "民國107年3月5日",
        "2018년 3월 5일",
        "5 March 2018",
        "Mon, 05-MAR-18 10:22",
        "March 5th, 2018",
        "the 5th day of March, 2018",
        "5. März 2018",
        "5 de marzo de 2018",
    ],
)
def test_dates_as_printed(text):
    assert parse_date(text) == ("2018-03-05", None, ())


@pytest.mark.parametrize(
    "text", ["", "31/02/2018", "2018-13-01", "12.50", "5 Marchers 2018", "03-7352-3888", "05.22.95.66.66"]
)
def test_what_is_not_a_date(text):
    assert parse_date(text).value is None


def test_an_order_in_doubt_gives_every_reading_until_a_locale_settles_it():
    parsed = parse_date("05/03/18")
    assert {parsed.value, *parsed.others} == {"2018-03-05", "2018-05-03", "2005-03-18"}
    assert "may mean" in parsed.doubt
    values = [parse_date("05/03/18", locale) for locale in ("en-GB", "en-US", "ja")]
    assert values == [("2018-03-05", None, ()), ("2018-05-03", None, ()), ("2005-03-18", None, ())]


def test_a_day_above_twelve_settles_the_order():
    assert parse_date("25/12/2018", "en-US") == ("2018-12-25", None, ())
    assert date_order(["Printed 25/12/2018", "05/03/2018"]) == "DMY"
    assert date_order(["25/12/2018", "12/25/2018"]) is None
    assert date_order(["2018-12-25"]) is None


def test_this_year_written_first_is_not_taken_for_a_day():
    assert parse_date(f"{datetime.date.today():%y}/01/01").doubt


def test_any_date_survives_each_way_of_writing_it():
    chance = random.Random(2)
    forms = [
        ("%d/%m/%Y", "fr"),
        ("%m/%d/%y", "US"),
        ("%y.%m.%d", "ko"),
        ("%d %b %Y", None),
        ("%B %d, %Y", None),
    ]
    for _ in range(500):
        day = datetime.date(1990, 1, 1) + datetime.timedelta(chance.randrange(20000))
        form, locale = chance.choice(forms)
        assert parse_date(day.strftime(form), locale) == (day.isoformat(), None, ())


@pytest.mark.parametrize(
    ("text", "locale"),
    [
        *(
            (text, None)
            for text in ("14 marca 2025", "14 марта 2025 г.", "14. března 2025", "14 Μαρτίου 2025")
        ),
        *((text, None) for text in ("2025. március 14.", "14 Mart 2025 Cuma", "2025 m. kovo 14 d.")),
        *((text, None) for text in ("ngày 14 tháng 3 năm 2025", "١٤ آذار ٢٠٢٥", "14 मार्च 2025", "14MAR25")),
        *(
            (text, None)
            for text in ("令和7年3月14日(金)", "R7.3.14", "R07/03/14", "民國114/03/14", "114年3月14日")
        ),
        *((text, None) for text in ("14 มี.ค. 68", "14 มีนาคม พ.ศ. 2568", "14/03/2568", "۲۴ اسفند ۱۴۰۳")),
        *(
            (text, None)
            for text in ("Date: 14/03/2025 10:22 AM", "2025-03-14T10:22:00+08:00", "Date.14/03/2025")
        ),
        *(
            (text, "zh-TW")
            for text in ("114/03/14", "114.3.14", "1140314", "2025/03/14", "中華民國114年03月14日")
        ),
        *((text, "th-TH") for text in ("14/03/68", "14/03/25", "๑๔/๐๓/๒๕๖๘", "14 Mar 2568")),
        ("1403/12/24", "fa-IR"),
        ("14 Mar 2025", "fi-FI"),
        ("le 14 mars 2025 à 2.22pm", None),
        ("05/07/2017 ዓ.ም", "am-ET"),
    ],
)
def test_months_and_eras_of_many_countries(text, locale):
    assert parse_date(text, locale) == ("2025-03-14", None, ())


@pytest.mark.parametrize(
    ("text", "locale"),
    [
        ("114/03/14", None),
        ("7年3月14日", None),
        ("1446/09/14", "ar-SA"),
        ("14/09/1446 هـ", None),
        ("1403/12/24", None),
        ("2081/12/01", "ne-NP"),
        ("before 14 March 2025", None),
        ("14/03/2025 - 31/03/2025", None),
    ],
)
def test_a_date_that_rests_on_a_guess_has_a_doubt(text, locale):
    parsed = parse_date(text, locale)
    assert parsed.doubt and "2025-03-12" <= parsed.value <= "2025-03-16"


@pytest.mark.parametrize("text", ["14/03/68", "S 14/03/25", "R14/03/25", "14/03/25 BE", "14 jui 2025"])
def test_an_unlikely_year_or_an_unclear_month_has_a_doubt(text):
    assert parse_date(text).doubt


def test_this_year_of_reiwa_is_not_taken_for_a_year_long_past():
    year = datetime.date.today().year
    assert f"{year}-01-01" in parse_date(f"{year - 2018:02}/01/01", "ja").others


def test_a_name_that_two_languages_give_to_different_months_needs_a_locale():
    assert parse_date("5 listopada 2024").doubt
    assert [parse_date("5 listopada 2024", tag).value for tag in ("pl", "hr")] == ["2024-11-05", "2024-10-05"]


def test_dates_are_found_among_other_figures():
    lines = (
        "Table 5 on 17 May 2025 at 9",
        "No 4 R7.3.14 12:00",
        "2 LED 12",
        "1 MAR 12.50",
        "Tel 114-22-3456",
    )
    assert [[date[0] for date in find_dates(line)] for line in lines] == [
        ["17 May 2025"],
        ["R7.3.14"],
        [],
        [],
        [],
    ]
