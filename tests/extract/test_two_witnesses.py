"""A model's form checked against OCR, and OCR alone. Both are scripted, so this shows the logic only."""

import random
import threading

import pytest

from sight.ocr.page import PageText
from sight.raster.image import PlacedText
from sight.store.merge import each_field
from support.bills import BILLS, ocr_page
from support.endpoint import failure
from support.forms import candidates, misread, page, save_pages, state, statuses, strong, weak, with_fields

CAFE = BILLS["cash and change"]
BARE = ["Corner Cafe", "12 High Street, 40150 Springfield", "Date: | 25/12/2018", "Total | 21.20"]
FORM = page(*BARE, merchant=(None, "Corner Cafe"), date=("Date", "25/12/2018"), total=("Total", "21.20"))


def seen_as(old, new, lines=BARE, confidence=0.99):
    return ocr_page([line.replace(old, new) for line in lines], confidence)


def box_of(word, lines):
    return next(list(one.box) for one in ocr_page(lines).words if one.text == word)


def test_a_verified_value_has_the_box_that_ocr_gave(read, endpoint):
    record = read(CAFE.document, ocr=ocr_page(CAFE.lines))
    assert record["fields"]["change"]["box"] == box_of("28.80", CAFE.lines)
    assert record["items"][1]["description"]["box"] == box_of("Cake", CAFE.lines)
    assert (record["ocr"], record["uncertainty"], len(endpoint.requests)) == ("scripted", [], 1)


def test_a_disagreement_costs_one_closer_look_that_is_not_told_what_ocr_read(read, endpoint):
    record = read(misread(FORM, "21.20", "27.20"), FORM, ocr=ocr_page(BARE))
    assert (state(record), record["calls"]) == (("21.20", "verified"), 2)
    assert "- merchant" not in endpoint.requests[1].prompt
    assert not any("21.20" in request.prompt for request in endpoint.requests)


def test_a_model_that_repeats_itself_does_not_outvote_a_sure_engine(read):
    record = read(misread(FORM, "21.20", "27.20"), ocr=ocr_page(BARE))
    total = record["fields"]["total"]
    assert (total["status"], candidates(record)) == ("review", {"21.20", "27.20"})
    assert (
        total["reason"].startswith("it was read in different ways") and total["reason"] == total["reasons"][0]
    )
    places = [(one["text"], one["box"], one["page"]) for one in total["candidates"]]
    assert sorted(places) == [(text, box_of("21.20", BARE), 1) for text in ("21.20", "27.20")]


def test_two_looks_by_one_model_do_not_outweigh_even_an_unsure_engine(read):
    record = read(FORM, ocr=seen_as("21.20", "27.20", confidence=0.6))
    assert (state(record), record["calls"]) == (("21.20", "review"), 2)


def test_ocr_reads_a_disputed_spot_again_before_the_model_is_asked(read):
    def again(box):
        return PageText("scripted", [[[PlacedText("21.20", box, 0.99)]]])

    record = read(FORM, ocr=seen_as("21.20", "27.20"), again=again)
    assert (state(record), record["calls"]) == (("21.20", "verified"), 1)


def test_a_sum_settles_a_dispute_for_either_witness(read):
    assert state(read(misread(CAFE.document, "21.20", "27.20"), ocr=ocr_page(CAFE.lines)))[0] == "21.20"
    assert state(read(CAFE.document, ocr=seen_as("21.20", "27.20", CAFE.lines))) == ("21.20", "verified")


def test_a_sign_that_only_one_witness_saw_is_a_dispute(read):
    assert state(read(FORM, ocr=seen_as("21.20", "-21.20")))[1] == "review"
    assert state(read(FORM, ocr=seen_as("21.20", "21.20 CR")))[1] == "review"


def test_a_model_that_rewrites_an_ambiguous_date_does_not_settle_it(read):
    record = read(misread(FORM, "25/12/2018", "2018-03-05"), ocr=seen_as("25/12", "05/03"))
    assert (state(record, "date")[1], candidates(record, "date")) == ("review", {"2018-03-05", "2018-05-03"})


@pytest.mark.parametrize(
    ("top", "whole"),
    [
        (["Corner Cafe and Bakery"], "Corner Cafe and Bakery"),
        (["Old Corner Cafe"], "Old Corner Cafe"),
        (["Corner Cafe", "Trading Sdn Bhd"], "Corner Cafe Trading Sdn Bhd"),
        (["Smith &", "Corner Cafe"], "Smith & Corner Cafe"),
    ],
)
def test_a_name_that_is_cut_short_is_not_verified(read, top, whole):
    record = read(FORM, ocr=ocr_page([*top, *BARE[1:]]))
    assert state(record, "merchant")[1] == "review"
    assert whole in candidates(record, "merchant")


@pytest.mark.parametrize(
    "top", ["Welcome to Corner Cafe", "CORNER CAFÉ (41794-M)", "Corner Cafe #212", "Corner Cafe | Receipt"]
)
def test_what_stands_beside_a_whole_name_is_no_doubt(read, top):
    record = read(FORM, ocr=ocr_page([top, *BARE[1:]]))
    assert (state(record, "merchant"), record["calls"]) == (("Corner Cafe", "verified"), 1)


def test_a_number_that_is_cut_short_is_not_verified(read):
    bill = BILLS["a deposit and a balance"]
    form = with_fields(bill.document, invoice_number=("Invoice no", "INV-2025"))
    assert state(read(form, schema="invoice", ocr=ocr_page(bill.lines)), "invoice_number")[1] == "review"


def test_what_is_printed_but_unreadable_is_illegible_and_not_absent(read):
    lines = [line.replace("25/12/2018", "") for line in BARE]
    blurred = with_fields(page(*lines, **FORM["fields"]), date=("Date", "illegible"))
    for ocr in (None, ocr_page(lines)):
        date = read(blurred, ocr=ocr)["fields"]["date"]
        assert (date["value"], date["status"], date["reason"].split(":")[0]) == (None, "review", "illegible")
    assert date["box"] == box_of("Date:", lines)


@pytest.mark.parametrize("has_ocr", [True, False])
def test_an_items_name_may_wrap_inside_a_word(read, has_ocr):
    lines = ["Nasi Cap Cay Porsi B | 1 | 6.50 | 6.50", "esar", "Teh | 2 | 1.00 | 2.00", "Total | 8.50"]
    lines = ["Receipt", *lines]
    rows = [("Nasi Cap Cay Porsi Besar", "1", "6.50", "6.50"), ("Teh", "2", "1.00", "2.00")]
    items = [dict(zip(("description", "quantity", "unit_price", "amount"), row)) for row in rows]
    record = read(page(*lines, items=items, total=("Total", "8.50")), ocr=has_ocr and ocr_page(lines))
    assert record["uncertainty"] == []


def test_amounts_that_the_model_put_in_the_wrong_rows_are_not_verified(read):
    bill = BILLS["suggested tips"]
    swapped = {
        **bill.document,
        "items": [{"description": "Trout", "amount": "8.00"}, {"description": "Lemonade", "amount": "22.00"}],
    }
    record = read(swapped, ocr=ocr_page(bill.lines))
    assert [row["amount"]["status"] for row in record["items"]] == ["review", "review"]


@pytest.mark.parametrize("has_ocr", [True, False])
def test_a_pages_running_subtotal_does_not_compete_with_the_last(read, tmp_path, has_ocr):
    save_pages(tmp_path, 2)
    first = ["Desks | 700.00", "Lamps | 64.00", "Subtotal this page | 764.00"]
    second = ["Chairs | 116.00", "Subtotal | 880.00", "VAT 20% | 176.00", "Total | 1,056.00"]
    rows = [dict(zip(("description", "amount"), line.split(" | "))) for line in (*first[:2], second[0])]
    forms = [
        page(*first, items=rows[:2], subtotal=first[2].split(" | ")),
        page(
            *second,
            items=rows[2:],
            **dict(zip(("subtotal", "tax", "total"), (one.split(" | ") for one in second[1:]))),
        ),
    ]
    replies = forms if has_ocr else [forms[0], forms[0], forms[1], forms[1], *forms]
    record = read(
        *replies, schema="invoice", name="pages.pdf", ocr=has_ocr and [ocr_page(first), ocr_page(second)]
    )
    assert (state(record, "subtotal"), record["uncertainty"]) == (("880.00", "verified"), [])


def test_where_ocr_cannot_read_the_script_the_model_looks_twice(read):
    record = read(CAFE.document, ocr=ocr_page(["lorem ipsum", "dolor sit"]))
    assert (record["uncertainty"], record["calls"]) == ([], 2)


def test_a_server_that_ignores_the_picture_verifies_nothing(read):
    record = read(BILLS["a tip after a first total"].document, ocr=ocr_page(BILLS["cash rounding"].lines))
    assert not any(
        state(record, name) == (value, "verified")
        for name, value in (("total", "64.13"), ("tip", "10.00"), ("merchant", "Maple Street Diner"))
    )


def test_a_model_that_cannot_write_json_reads_close_ups(read):
    record = read("It is a receipt.", "25/12/2018", "Total 21.20", ocr=ocr_page(BARE))
    assert [state(record, name)[1] for name in ("merchant", "date", "total")] == [
        "review",
        "verified",
        "verified",
    ]
    assert record["calls"] == 3


def test_with_no_form_a_label_alone_does_not_show_the_total(read):
    lines = ["Tea | 4.00", "Total | 21.20"]
    assert state(read(weak(page(*lines)), ocr=ocr_page(lines))) == ("21.20", "review")


def test_ocr_alone_verifies_only_what_a_sum_proves_and_says_that_no_model_looked(read):
    record = read(ocr=ocr_page(CAFE.lines))
    verified = {name for name, status in statuses(record).items() if status == "verified"}
    assert verified == {"subtotal", "tax", "total", "paid", "change"}
    assert [state(record, name) for name in ("merchant", "date")] == [
        ("Corner Cafe", "review"),
        ("2018-12-25", "review"),
    ]
    assert (record["model"], record["calls"]) == (None, 0)
    assert any("no model looked" in line for line in record["uncertainty"])


@pytest.mark.parametrize(
    "lines",
    [
        ["Total | 21.20"],
        ["Total | 21.20", "Cash | 21.20"],
        ["Subtotal | 21.21", "Rounding | -0.01", "Total | 21.20"],
    ],
)
def test_the_same_digits_printed_twice_are_no_proof(read, lines):
    assert state(read(ocr=ocr_page(lines))) == ("21.20", "review")


@pytest.mark.parametrize(("model", "has_failed"), [(weak(FORM), False), (strong(FORM), True)])
def test_a_form_that_times_out_is_a_loss_only_if_the_model_can_fill_in_a_short_one(read, model, has_failed):
    released = threading.Event()
    record = read(lambda request: released.wait(30) and "", model, ocr=ocr_page(BARE), VISION_TIMEOUT="2")
    released.set()
    assert state(record)[0] == "21.20"
    assert any("a read failed" in line for line in record["uncertainty"]) == has_failed


def test_a_small_model_is_not_asked_for_a_date_that_ocr_did_not_find(read):
    lines = [line for line in BARE if "Date" not in line]
    record = read(weak(page(*lines), date="01-01-2023"), ocr=ocr_page(lines))
    assert (state(record, "date"), candidates(record, "date")) == ((None, "review"), set())


def test_a_tax_class_after_an_items_amount_is_no_multiplier(read):
    lines = ["Bananas | 1,68 B", "Cheese | 2,49 B", "Total | 4,17"]
    items = [dict(zip(("description", "amount"), line.split(" | "))) for line in lines[:2]]
    record = read(page(*lines, items=items, total=("Total", "4,17")), ocr=ocr_page(lines))
    amounts = [(row["amount"]["value"], row["amount"]["status"]) for row in record["items"]]
    assert amounts == [("1.68", "verified"), ("2.49", "verified")]


def test_a_failed_model_costs_only_its_own_part(read):
    record = read(failure(422, "the picture was refused"), ocr=ocr_page(CAFE.lines))
    assert (state(record), state(record, "date")[1]) == (("21.20", "verified"), "review")
    assert any("the picture was refused" in line for line in record["uncertainty"])


def test_an_illegible_total_has_its_own_row(read):
    lines = ["Subtotal", "Total"]
    total = read(page(total=("Total", "illegible")), ocr=ocr_page(lines))["fields"]["total"]
    assert total["box"] == box_of("Total", lines)


def test_a_date_or_a_name_from_the_wrong_line_is_not_verified(read):
    lines = [*BARE, "Offer ends | 31/01/2019", "Bill to:", "Pine Holdings"]
    record = read(
        with_fields(FORM, date=(None, "31/01/2019"), merchant=(None, "Pine Holdings")), ocr=ocr_page(lines)
    )
    assert "2018-12-25" in candidates(record, "date")
    assert (state(record, "merchant"), state(record, "date")[1]) == (("Corner Cafe", "review"), "review")


def test_two_receipts_in_one_file_have_no_one_total(read, tmp_path):
    save_pages(tmp_path, 2)
    pages = [ocr_page(["Tea | 4.00", "Total | 4.00"]), ocr_page(CAFE.lines)]
    assert state(read(name="pages.pdf", ocr=pages))[1] == "review"


@pytest.mark.parametrize("schema", ["receipt", "invoice", "contract"])
def test_scrambled_pages_give_whole_records(read, schema):
    chance = random.Random(schema)
    cells = [cell for bill in BILLS.values() for line in bill.lines for cell in line.split(" | ")]
    cells += [
        "-",
        "(",
        "ﬁ½",
        "二〇一八年三月五日",
        "&",
        "0",
        "%",
        "İ",
        "Ltd",
        "**1.00**",
        "x: y",
        "１２．５０",
    ]
    for _ in range(8):
        bill = chance.choice(list(BILLS.values()))
        lines = [
            " | ".join(chance.sample(cells, chance.randint(1, 3))) if chance.random() < 0.4 else line
            for line in bill.lines
        ]
        for replies in ([], [bill.document], [weak(bill.document, store="Ltd", total="1.00")]):
            record = read(*replies, schema=schema, ocr=ocr_page(lines))
            for _, field in each_field(record):
                assert (field["status"] == "review") == bool(field["reason"])
                assert field["status"] != "verified" or field["value"] is not None
