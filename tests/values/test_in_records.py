"""Values from other countries, through extract.py, as a model that reads them rightly gives them."""

import pytest

from support.forms import draw, page, strong, weak


@pytest.mark.parametrize("reader", ["strong", "weak"])
@pytest.mark.parametrize(
    ("locale", "date", "total", "value", "currency"),
    [
        (None, "14. března 2025", "1 210,00 Kč", "1210.00", "CZK"),
        ("ja-JP", "R7.3.14", "¥12,000-", "12000", "JPY"),
        ("zh-TW", "114/03/14", "NT$1,200", "1200", "TWD"),
        ("tr-TR", "14 Mart 2025", "1.250,00 TL", "1250.00", "TRY"),
        ("th-TH", "14/03/68", "๑๒๐.๕๐ บาท", "120.50", "THB"),
        (None, "14 марта 2025 г.", "12,00 €-", "-12.00", "EUR"),
        (None, "14 Mar 2025", "₹2.5 lakh", "250000", "INR"),
    ],
)
def test_a_record_holds_the_whole_value(
    run, endpoint, tmp_path, reader, locale, date, total, value, currency
):
    sign = total.strip("0123456789๐๑๒๕,.- lakh")
    lines = ("Corner Shop", f"Date: {date}", f"Total {total}")
    document = page(*lines, date=("Date", date), total=("Total", total), currency=(None, sign))
    endpoint.reply(strong(document) if reader == "strong" else weak(document, total=total, date=date))
    draw().save(tmp_path / "a.png")
    options = ["--locale", locale] if locale else []
    fields = run("extract", "a.png", "--schema", "receipt", *options).json["fields"]
    assert [fields[name]["value"] for name in ("date", "total", "currency")] == [
        "2025-03-14",
        value,
        currency,
    ]


@pytest.mark.parametrize("total", ["₹2 Cr", "500-", "12.00 Haben"])
def test_what_is_not_understood_goes_to_review(run, endpoint, tmp_path, total):
    endpoint.reply(strong(page("Corner Shop", f"Total {total}", total=("Total", total))))
    draw().save(tmp_path / "a.png")
    assert run("extract", "a.png", "--schema", "receipt").json["fields"]["total"]["status"] == "review"
