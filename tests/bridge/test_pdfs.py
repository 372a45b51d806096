import json
import shutil

import pytest

from support.bridge import PATHS, assistant, encoded, pdf, post, request_body, save, user
from support.endpoint import failure

LAYER = {"VISION_OCR": "pdf"}
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler")


def pdf_part(wire, data):
    url = f"data:application/pdf;base64,{encoded(data)}"
    source = {"type": "base64", "media_type": "application/pdf", "data": encoded(data)}
    return {
        "messages": {"type": "document", "source": source},
        "chat": {"type": "file", "file": {"filename": "a.pdf", "file_data": url}},
        "responses": {"type": "input_file", "filename": "a.pdf", "file_data": url},
    }[wire]


@needs_poppler
@pytest.mark.parametrize("wire", PATHS)
def test_a_pdf_becomes_its_own_text_with_no_call(start_proxy, send, vision, wire):
    asked = user("sum it", pdf_part(wire, pdf("Total: 1,234.50")), wire=wire)
    (message,) = send(start_proxy(**LAYER), asked, wire=wire)
    words, block = message["content"]
    assert block["type"] == words["type"] and "Total: 1,234.50" in block["text"]
    assert "own text" in block["text"] and "vision model" not in block["text"] and not vision.requests


@needs_poppler
def test_a_page_with_no_text_is_described_and_the_block_stays(start_proxy, send, vision, run):
    vision.reply("A red bar.")
    result = user({"type": "tool_result", "content": [pdf_part("messages", pdf("Paid in full", ""))]})
    (original,) = send(start_proxy(**LAYER), result)
    text = original["content"][0]["content"][0]["text"]
    assert "[page 1 of 2]\nPaid in full\n\n[page 2 of 2]\nA red bar." in text
    assert "page 1: this is the PDF's own text" in text and "page 2: this is a vision model's" in text
    assert send(start_proxy(), result, assistant(), user("thanks"))[0] == original
    assert len(vision.requests) == 1
    assert run("see", text.split('"')[1], "Which colour?", "--pages", 2).out.endswith("A red bar.\n")


@needs_poppler
def test_a_page_that_fails_leaves_a_gap(start_proxy, send, vision):
    vision.reply(failure(401, "no"))
    (message,) = send(start_proxy(**LAYER), user(pdf_part("messages", pdf("", "Paid in full"))))
    text = message["content"][0]["text"]
    assert 'status="partial"' in text and "page 1 not read" in text and "Paid in full" in text


@needs_poppler
def test_a_long_pdf_says_where_it_stops(start_proxy, send):
    document = pdf(*(f"Clause {n} applies" for n in range(1, 23)))
    (message,) = send(start_proxy(**LAYER), user(pdf_part("messages", document)))
    text = message["content"][0]["text"]
    assert "first 20 of its 22 pages" in text and "Clause 20" in text and "Clause 21" not in text


def test_without_poppler_a_pdf_is_a_placeholder_that_names_it(start_proxy, send, tmp_path):
    (message,) = send(start_proxy(PATH=tmp_path), user(pdf_part("messages", pdf("Paid"))))
    assert 'status="not seen"' in message["content"][0]["text"] and "oppler" in message["content"][0]["text"]


def test_other_documents_go_on_untouched(start_proxy, upstream):
    parts = [
        {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": "JVBERi"}},
        {"type": "document", "source": {"type": "file", "file_id": "application/pdf"}},
        {"type": "input_file", "file_data": "data:text/csv;base64,YSxi"},
        {"type": "file", "file": "application/pdf"},
    ]
    body = request_body(user(*parts))
    post(start_proxy(), body)
    assert upstream.requests[0].raw == body


@needs_poppler
def test_the_hook_replaces_a_pdf_that_claude_code_read(hook, tmp_path):
    data = pdf("Paid in full")
    path = save(tmp_path / "a.pdf", data)
    response = {"type": "pdf", "file": {"filePath": path, "base64": encoded(data), "originalSize": len(data)}}
    output = hook(
        "PostToolUse", tool_name="Read", tool_input={"file_path": path}, tool_response=response, env=LAYER
    )
    assert "Paid in full" in json.dumps(output["hookSpecificOutput"]["updatedToolOutput"])
