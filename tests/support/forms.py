"""A scripted model for extract.py: it knows one page, and answers whatever it is asked about it."""

import copy
import json
import re
import shutil

import pytest
from PIL import Image, ImageDraw

RECEIPT = {
    "lines": [
        "Corner Cafe",
        "Date: 25/12/2018",
        "Coffee 2 x 3.50 7.00",
        "Cake 1 x 13.00 13.00",
        "Subtotal 20.00",
        "Tax 6% 1.20",
        "TOTAL RM 21.20",
        "Cash 50.00",
        "Change 28.80",
    ],
    "fields": {
        "merchant": (None, "Corner Cafe"),
        "date": ("Date", "25/12/2018"),
        "currency": (None, "RM"),
        "subtotal": ("Subtotal", "20.00"),
        "tax": ("Tax 6%", "1.20"),
        "total": ("TOTAL", "RM 21.20"),
        "paid": ("Cash", "50.00"),
        "change": ("Change", "28.80"),
    },
    "items": [
        {"description": "Coffee", "quantity": "2", "unit_price": "3.50", "amount": "7.00"},
        {"description": "Cake", "quantity": "1", "unit_price": "13.00", "amount": "13.00"},
    ],
}


def page(*lines, items=(), **fields):
    return {"lines": list(lines), "fields": fields, "items": list(items)}


def misread(document, old, new):
    """`document` as a model that takes `old` for `new` sees it."""
    return json.loads(json.dumps(document).replace(old, new))


def with_fields(document, **fields):
    changed = copy.deepcopy(document)
    changed["fields"].update(fields)
    return changed


def form(document, prompt):
    """What a careful model gives for a form's prompt."""
    head, _, items = prompt.partition("\nitems:")
    reply = {"lines": document["lines"]} if "\nlines:" in prompt else {}
    reply["fields"] = {
        name: dict(zip(("label", "text", "box"), document["fields"].get(name) or (None, None)))
        for name in re.findall(r"^- (.+?) \(", head, re.MULTILINE)
    }
    if items:
        reply["items"] = document["items"]
    if '"summary"' in prompt:
        reply["summary"] = "A test page."
    return reply


def strong(document):
    def reply(request):
        if request.prompt.startswith("Transcribe"):
            return "\n".join(document["lines"])
        return json.dumps(form(document, request.prompt), ensure_ascii=False)

    return reply


def weak(document, **answers):
    """Cannot write JSON. Each strip's transcript differs a little, as a real model's does."""

    def reply(request):
        if "JSON" in request.prompt:
            return "It is a receipt."
        if request.prompt.startswith("Transcribe"):
            return "\n".join([*document["lines"], "Thank you" + "!" * (len(request.raw) % 97)])
        return next((text for word, text in answers.items() if word in request.prompt), "None.")

    return reply


def draw(lines=RECEIPT["lines"], size=(260, 400)):
    picture = Image.new("L", size, 255)
    for number, line in enumerate(lines):
        ImageDraw.Draw(picture).text((40, 50 + 32 * number), line, fill=0, font_size=16)
    return picture


def statuses(record):
    return {name: field["status"] for name, field in record["fields"].items()}


def state(record, name="total"):
    return record["fields"][name]["value"], record["fields"][name]["status"]


def candidates(record, name="total"):
    return {one["value"] for one in record["fields"][name]["candidates"]}


def save_pages(tmp_path, count):
    if not shutil.which("pdftoppm"):
        pytest.skip("needs pdftoppm")
    first, *rest = (draw([f"Page {number}", *RECEIPT["lines"]]) for number in range(count))
    first.save(tmp_path / "pages.pdf", save_all=True, append_images=rest, resolution=300)
