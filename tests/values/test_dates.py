import datetime
import random

import pytest

from sight.values.dates import date_order, parse_date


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
