import csv
import datetime
import shutil
import subprocess
import zipfile

import openpyxl
import pytest

from support.records import doubt, field, record, row, write_lines

HOSTILE = ["=1+1", "+1+1", "-1+1", "@SUM(1)", " =1+1", "\t=1+1", "＝1+1", 'a";=1+1', "<b>&amp;\x0b"]
LINES = [
    record(
        "late.jpg",
        merchant="全家便利店",
        number="0012",
        date="2018-03-12",
        total=field("1234.50", text="RM 1.234,50"),
        items=[row(description="茶", amount="4.50"), row(description="Cake", amount=doubt("1230.00"))],
    ),
    record("undated.jpg", merchant="Beta", number=None, date=None, total=field("-2.00", text="RM -2")),
    record("early.jpg", merchant="Acme", number="7", date="2018-03-05", total=doubt("80.90", text="RM80.90")),
    {"image": None, "source": "broken.jpg", "error": "not an image"},
]
needs_office = pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")


def table(sheet):
    header, *rows = sheet.iter_rows()
    return [{title.value: cell for title, cell in zip(header, cells)} for cells in rows]


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_workbook_has_real_types_marks_items_and_totals(recall_from, tmp_path):
    result = recall_from(LINES, "export", "-o", "out.XLSX", "--sort", "date", "--by", "week")
    assert "Records 4 rows (2 marked to review)" in result.out
    book = openpyxl.load_workbook(tmp_path / "out.XLSX")
    assert book.sheetnames == ["Records", "Items", "Totals"]
    assert all(sheet.freeze_panes == "A2" and sheet.auto_filter.ref == sheet.dimensions for sheet in book)
    early, late, undated, broken = rows = table(book["Records"])
    assert [one["status"].value for one in rows] == ["review", "verified", "verified", "failed"]
    values = [late[name].value for name in ("merchant", "number", "date", "total", "currency")]
    assert values == ["全家便利店", "0012", datetime.datetime(2018, 3, 12), 1234.5, "MYR"]
    assert (undated["date"].value, undated["total"].value, broken["notes"].value) == (
        None,
        -2,
        "not an image",
    )
    assert [name for name, cell in early.items() if cell.fill.fill_type] == ["total", "status"]
    assert early["notes"].value == "total: the reads differ"
    items = [
        (one["description"].value, one["amount"].value, one["status"].value) for one in table(book["Items"])
    ]
    assert items == [("茶", 4.5, "verified"), ("Cake", 1230, "review")]
    assert list(book["Totals"].values) == [
        ("week", "monday", "currency", "total", "count"),
        ("2018-W11", datetime.datetime(2018, 3, 12), "MYR", 1234.5, 1),
        ("(absent)", None, "MYR", -2, 1),
        ("all verified", None, "MYR", 1232.5, 2),
        ("not summed: under review", None, None, None, 1),
        ("not summed: could not be read", None, None, None, 1),
    ]


def test_csv_for_excel(recall_from, tmp_path):
    recall_from(LINES, "export", "-o", "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    rows = read_csv(tmp_path / "out.csv")
    assert [one["total"] for one in rows] == ["1234.50", "-2.00", "80.90", ""]
    assert (rows[0]["merchant"], rows[0]["date"], rows[2]["status"]) == ("全家便利店", "2018-03-12", "review")
    recall_from(LINES, "export", "-o", "items.csv", "--items")
    assert [one["description"] for one in read_csv(tmp_path / "items.csv")] == ["茶", "Cake"]


def test_a_row_that_a_filter_cannot_decide_stays_and_is_marked(recall_from, tmp_path):
    recall_from(LINES[:3], "export", "-o", "out.csv", "--where", "date > 2018-03-10")
    late, undated = read_csv(tmp_path / "out.csv")
    assert (late["status"], undated["status"]) == ("verified", "review") and "filter" in undated["notes"]


def test_values_that_a_spreadsheet_would_change_stay_text(recall_from, tmp_path):
    line = record("a", total="12345678901234567890.12", date="1899-01-01", note="x" * 40_000 + "😀")
    recall_from([line], "export", "-o", "out.xlsx")
    cells = table(openpyxl.load_workbook(tmp_path / "out.xlsx")["Records"])[0]
    assert (cells["total"].value, cells["date"].value) == ("12345678901234567890.12", "1899-01-01")
    assert len(cells["note"].value) == 32_767


def hostile_lines():
    return [record(text, **{"=2+2": text}, items=[row(description=text)]) for text in HOSTILE]


def test_text_never_becomes_a_formula(recall_from, tmp_path):
    for name in ("out.xlsx", "out.csv"):
        recall_from(hostile_lines(), "export", "-o", name)
    with zipfile.ZipFile(tmp_path / "out.xlsx") as package:
        assert not any(b"<f>" in package.read(name) for name in package.namelist())
    rows = table(openpyxl.load_workbook(tmp_path / "out.xlsx")["Records"])
    assert [(one["=2+2"].value, one["=2+2"].data_type) for one in rows] == [
        (text.strip("\x0b"), "s") for text in HOSTILE
    ]
    assert [one["'=2+2"] for one in read_csv(tmp_path / "out.csv")][:7] == [
        "'" + text for text in HOSTILE[:7]
    ]


@needs_office
def test_libreoffice_reads_both_formats_and_computes_nothing(recall_from, tmp_path):
    lines = [*LINES, record("_x0041_.jpg", merchant="=1+1", total="1.00")]
    for name in ("book.xlsx", "text.csv"):
        recall_from(lines, "export", "-o", name)
    office = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    command = [*office, "--convert-to", "xlsx", "--outdir", "saved"]
    for arguments in (["book.xlsx"], ["--infilter=CSV:44,34,76", "text.csv"]):
        subprocess.run([*command, *arguments], cwd=tmp_path, check=True, capture_output=True, timeout=180)
    for name in ("book.xlsx", "text.xlsx"):
        rows = table(openpyxl.load_workbook(tmp_path / "saved" / name).worksheets[0])
        values = [rows[0][key].value for key in ("merchant", "date", "total")]
        assert values == ["全家便利店", datetime.datetime(2018, 3, 12), 1234.5]
        assert rows[3]["merchant"].data_type == "s" and rows[3]["merchant"].value.endswith("=1+1")
        assert rows[3]["source"].value == "_x0041_.jpg"


def test_a_wrong_output_loses_nothing(run, tmp_path):
    before = write_lines(tmp_path / "in.csv", *LINES).read_bytes()
    for output, cause in (
        ("in.csv", "never overwritten"),
        ("out.xls", ".xlsx or .csv"),
        ("no/out.csv", "cannot write"),
    ):
        result = run("recall", "export", "--from", "in.csv", "-o", output)
        assert result.code == 2 and cause in result.err
    assert (tmp_path / "in.csv").read_bytes() == before
