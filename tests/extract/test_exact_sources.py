"""What needs no model: a PDF's own text, an invoice's attachment and a payment's code."""

import re
import shutil
from pathlib import Path

import pytest

from sight.extract.document import Page
from sight.extract.embedded import AttachmentError, parse_codes, parse_invoice
from sight.extract.judging import Evidence, judge
from sight.extract.schema import load_schema
from sight.ocr.codes import Code
from sight.ocr.page import PageText
from sight.raster.boxes import Box
from sight.raster.image import PlacedText
from sight.values.locales import Locale
from support.paths import CORPUS

INVOICE = load_schema("invoice")
# Made-up invoices in common layouts. Each starts with its name and its true values.
LAYOUTS = re.split(r"(?m)^#", Path(__file__).with_name("invoices.txt").read_text("utf-8"))[1:]
# Made-up tills and letters: name, schema, the total's status, then true values with ~ between fair readings.
EUROPEAN = re.split(r"(?m)^## ", Path(__file__).with_name("european.txt").read_text("utf-8"))[1:]
BILL = """
Papier Brandt GmbH - Am Markt 3 - 10115 Berlin
Rechnungsnummer:   R-17
Toner              100,00 €
MwSt. 19 %          19,00 €
Gesamtbetrag       119,00 €"""
XML = """<Invoice xmlns="urn:x"><Head><ID>R-17</ID>
<IssueDateTime><DateTimeString>20250317</DateTimeString></IssueDateTime></Head>
<IncludedSupplyChainTradeLineItem><SpecifiedTradeProduct><Name>Toner</Name></SpecifiedTradeProduct>
<LineTotalAmount>100</LineTotalAmount></IncludedSupplyChainTradeLineItem>
<Sums><GrandTotalAmount>119.00</GrandTotalAmount></Sums></Invoice>"""


def judged(text, more=None, schema=INVOICE, exact=True):
    """The judgement on a PDF whose cells stand where they do in `text`."""

    def words(cell, top):
        spans = ((word[0], cell.start() + word.start()) for word in re.finditer(r"\S+", cell[0]))
        sure = 1 if exact else 0.98
        return [PlacedText(w, Box(10 * at, top, 10 * (at + len(w)), top + 18), sure) for w, at in spans]

    lines = enumerate(text.split("\n"))
    rows = [[words(cell, 26 * at) for cell in re.finditer(r"\S+(?: \S+)*", line)] for at, line in lines]
    page = Page(1, PageText("pdf" if exact else "scripted", list(filter(None, rows))))
    return judge(schema, Evidence({1: page}) + (more or Evidence()), Locale())


def state(judgement, name="total"):
    return judgement.fields[name]["value"], judgement.fields[name]["status"]


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.split()[0])
def test_labelled_values_are_verified(layout):
    head, _, text = layout.partition("\n")
    truth = dict(pair.split("=") for pair in head.partition(" ")[2].split("|"))
    found = judged(text)
    assert {name: state(found, name) for name in truth} == {k: (v, "verified") for k, v in truth.items()}
    assert sum(field["status"] == "review" for field in found.fields.values()) <= 1


@pytest.mark.parametrize("layout", EUROPEAN, ids=lambda layout: layout.split()[0])
def test_what_is_verified_with_no_model_is_true(layout):
    head, _, text = layout.partition("\n")
    _, schema, status, pairs = head.split(" ", 3)
    truth = dict(pair.split("=") for pair in pairs.split("|"))
    found = judged(text, schema=load_schema(schema), exact=schema == "invoice")
    assert state(found)[1] == status
    for name, field in found.fields.items():
        assert field["status"] != "verified" or field["value"] in truth[name].split("~"), name


def test_an_attachment_gives_what_the_page_lacks():
    found = judged(BILL, parse_invoice(XML.encode(), INVOICE))
    assert (state(found), state(found, "date")) == (("119.00", "verified"), ("2025-03-17", "verified"))
    assert [(row["description"]["value"], row["amount"]["status"]) for row in found.items] == [
        ("Toner", "verified")
    ]


def test_an_attachment_that_disagrees_with_the_page_is_a_doubt():
    found = judged(BILL, parse_invoice(XML.replace("119.00", "191.00").encode(), INVOICE))
    assert {one["value"] for one in found.fields["total"]["candidates"]} == {"119.00", "191.00"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "document type"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'.encode("utf-16-le"), "document type"),
        (b"<a>" + b" " * (9 << 20) + b"</a>", "larger than"),
        (b"<a>", "not XML"),
        (b"<a/>", "not an invoice"),
    ],
    ids=["entity", "entity in UTF-16", "large", "broken", "other"],
)
def test_an_unusable_attachment_is_refused(data, cause):
    with pytest.raises(AttachmentError, match=cause):
        parse_invoice(data, INVOICE)


@pytest.mark.parametrize(
    "code",
    [
        "BCD\n002\n1\nSCT\n\nPapier Brandt GmbH\nDE00\nEUR{}",
        "SPC\n0200\n1\nCH00\nS\nPapier Brandt GmbH" + "\n" * 13 + "{}\nEUR",
        "01,32,,24332000000000000001,{},20250317,,A1B2",
    ],
    ids=["EPC", "Swiss", "fapiao"],
)
@pytest.mark.parametrize(("amount", "status"), [("119.00", "verified"), ("191.00", "review")])
def test_a_code_is_one_more_witness(code, amount, status):
    codes = [Code("qr", code.format(amount), Box(0, 0, 9, 9))]
    assert state(judged(BILL, parse_codes(codes, INVOICE, 1, None)))[1] == status


def test_a_real_attachment_is_read_with_no_model(run):
    path = CORPUS / "e-invoices" / "ZUGFeRD_1p0_COMFORT_Rabatte.pdf"
    if not (path.exists() and shutil.which("pdfdetach")):
        pytest.skip("needs the corpus and Poppler")
    env = {"VISION_BASE_URL": None, "VISION_MODEL": None, "VISION_OCR": "pdf"}
    record = run("extract", path, "--schema", "invoice", env=env).json
    assert (record["fields"]["total"]["value"], record["fields"]["total"]["status"]) == ("215.14", "verified")
    assert len(record["items"]) == 4


@pytest.mark.corpus
def test_a_fapiao_in_type_3_fonts_is_read_from_its_own_text(run):
    env = {"VISION_BASE_URL": None, "VISION_MODEL": None, "VISION_OCR": "pdf"}
    fields = run("extract", CORPUS / "reports" / "fapiao.pdf", "--schema", "invoice", env=env).json["fields"]
    verified = {name: one["value"] for name, one in fields.items() if one["status"] == "verified"}
    truth = {"merchant": "白鹭样本文具有限公司", "subtotal": "200.00", "tax": "26.00", "total": "226.00"}
    assert truth.items() <= verified.items() and "total_in_words" in verified
