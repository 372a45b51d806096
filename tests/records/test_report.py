import base64
import io
import random
from html.parser import HTMLParser

from PIL import Image, ImageDraw

from support.records import doubt, field, image_id, keep_answer, open_store, record, row

HOSTILE = '</pre></title>"><script>document.title="run"</script><img src=x onerror=alert(1)>'
TILE, BOX = [0, 100, 400, 200], [100, 120, 300, 160]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def all(self, name, kind=None):
        return [found for tag, found in self.tags if tag == name and kind in (None, found.get("class"))]

    def boxes(self, kind):
        return [[int(one[key]) for key in ("x", "y", "width", "height")] for one in self.all("rect", kind)]


def png(image):
    output = io.BytesIO()
    image.save(output, "PNG", compress_level=1)
    return output.getvalue()


def receipt():
    image = Image.new("RGB", (400, 300), "white")
    ImageDraw.Draw(image).rectangle([BOX[0], BOX[1], BOX[2] - 1, BOX[3] - 1], (255, 0, 255))
    return png(image)


def store_receipt(home, text="plain"):
    data = receipt()
    image = image_id(data)
    view = {"label": text, "box": TILE, "size": [800, 200], "format": "png", "bytes": 2000, "page": 1}
    reply = {
        "text": "80.90",
        "raw": f"raw {text}",
        "model": text,
        "prompt_tokens": 900,
        "completion_tokens": 12,
    }
    call = {
        "stage": text,
        "prompt": f"prompt {text}",
        "views": [view],
        "notes": [f"note {text}"],
        "seconds": 1.5,
    }
    fields = {"merchant": field(text), "total": doubt("80.90", box=BOX, text=text, reason=text), text: None}
    with open_store(home) as store:
        store.put_image(image, text, data, 400, 300)
        store.put_call("a", [image], {**call, "reply": reply, "error": None}, True)
        store.put_call("b", [image], {**call, "reply": None, "error": f"error {text}"}, False)
        store.put_answer([image], text, text, text, text, text)
        store.put_record(record("fine.jpg", total="1.00"), [])
        store.put_record(
            record(text, image=image, summary=text, items=[row(name=doubt(text, reason=text))], **fields),
            [{"check": f"check {text}", "passed": False, "detail": text}],
        )


def test_a_picture_has_its_tiles_boxes_fields_and_trace(run, home, tmp_path):
    store_receipt(home)
    keep_answer(home, "cat.png", "A grey cat.")
    result = run("recall", "report", "-o", "r.html")
    assert "3 pictures, 2 fields to review, 2 pictures not available" in result.out
    page = Page(tmp_path / "r.html")
    assert page.boxes("tile") == [[0, 100, 400, 100]] and page.boxes("box") == [[100, 120, 200, 40]]
    assert page.text.index("Total and item 1 name are in doubt: plain.") < page.text.index("check plain")
    for text in ("prompt plain", "raw plain", "note plain", "error plain", "check plain", "A grey cat."):
        assert text in page.text
    assert "2 calls, 3.0 s, 912 tokens" in page.text
    assert "1 of 3 pictures" in run("recall", "report", "-o", "r.html", "--limit", "1").out


def test_text_stays_text_and_nothing_is_loaded(run, home, tmp_path):
    store_receipt(home, HOSTILE)
    run("recall", "report", "-o", "r.html")
    page = Page(tmp_path / "r.html")
    assert page.text.count(HOSTILE) > 15 and len(page.all("script")) == 1 and not page.all("img")
    for _, attributes in page.tags:
        assert not any(name.startswith("on") or name == "src" for name in attributes)
        assert attributes.get("href", "#").startswith(("#", "data:image/"))
    policy = next(one["content"] for one in page.all("meta") if "http-equiv" in one)
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert "url(" not in page.text and "@import" not in page.text


def test_a_picture_that_left_the_store_is_taken_from_its_file_only_if_unchanged(recall_from, tmp_path):
    for name in ("same.png", "changed.png"):
        (tmp_path / name).write_bytes(receipt())
    sale = {"merchant": "Acme", "date": "2018-03-05", "total": "1.00"}
    lines = [record("same.png", image=image_id(receipt()), **sale), record("changed.png", **sale)]
    recall_from([*lines, {"source": "bad.png", "error": "it is truncated"}], "report", "-o", "r.html")
    page = Page(tmp_path / "r.html")
    assert len(page.all("image")) == len(page.all("p", "missing")) == 1
    assert "it is truncated" in page.text and "the same receipt as changed.png" in page.text


def test_a_large_picture_is_embedded_small(recall_from, tmp_path):
    data = png(Image.frombytes("L", (1500, 1200), random.Random(1).randbytes(1500 * 1200)))
    (tmp_path / "big.png").write_bytes(data)
    recall_from([record("big.png", image=image_id(data), total="1.00")], "report", "-o", "r.html")
    page = Page(tmp_path / "r.html")
    embedded = base64.b64decode(page.all("image")[0]["href"].partition(",")[2])
    assert len(embedded) <= 300_000 < len(data) and Image.open(io.BytesIO(embedded)).width > 400
    assert page.all("svg", "picture")[0]["viewbox"] == "0 0 1500 1200"


def test_it_opens_with_a_summary_the_failures_and_a_line_for_each_receipt(recall_from, tmp_path):
    lines = [record(f"{n}.jpg", merchant=f"Shop {n}", total=f"{n}.00") for n in range(1, 4)]
    lines += [record("odd.jpg", total=doubt("9.00")), {"source": "bad.png", "error": "it is truncated"}]
    result = recall_from(lines, "report", "-o", "r.html", "--limit", "2")
    assert "1 file failed" in result.out
    page = Page(tmp_path / "r.html")
    expected = ["4 receipts read", "1 value to review", "first 2 of 4", "bad.png", "it is truncated"]
    places = [page.text.index(text) for text in [*expected, "odd.jpg", "Shop 1", "Shop 3"]]
    assert places == sorted(places) and len(page.all("article")) == 2


def test_a_file_that_failed_is_listed_from_the_store_too(run, tmp_path):
    (tmp_path / "cut.png").write_bytes(receipt()[:200])
    cause = run("extract", "cut.png", "--schema", "receipt").json["error"]
    run("recall", "report", "-o", "r.html")
    text = Page(tmp_path / "r.html").text
    assert "1 file could not be read" in text and cause.removeprefix("cut.png: ") in text


def test_a_released_records_candidates_are_shown_in_the_views_that_gave_them(run, home, tmp_path):
    data = receipt()
    views = [
        {"label": label, "box": box, "size": [400, 100], "format": "png", "bytes": 1}
        for label, box in (("whole", [0, 0, 400, 300]), ("strip 1", [0, 0, 400, 100]), ("strip 2", TILE))
    ]
    candidates = [
        {"value": "8.00", "text": "8,00", "views": ["whole", "strip 1"]},
        {"value": "3.00", "text": "3,00", "views": ["strip 2"]},
    ]
    with open_store(home) as store:
        store.put_image(image_id(data), "a.png", data, 400, 300)
        for view in views:
            store.put_call(view["label"], [image_id(data)], {"stage": "read", "views": [view]}, False)
        store.put_record(
            record("a.png", image=image_id(data), total=doubt("8.00", candidates=candidates)), []
        )
    run("recall", "report", "-o", "r.html")
    page = Page(tmp_path / "r.html")
    assert [one["viewbox"] for one in page.all("svg", "close")] == ["0 0 400 100", "0 100 400 100"]
    assert page.boxes("box") == [[0, 0, 400, 100], [0, 100, 400, 100]]


def test_a_number_on_the_picture_hides_no_other_value(recall_from, tmp_path):
    (tmp_path / "a.png").write_bytes(receipt())
    fields = {
        "currency": doubt("USD", box=[200, 50, 240, 70]),
        "total": field("5.15", box=[245, 50, 300, 70]),
    }
    recall_from([record("a.png", image=image_id(receipt()), **fields)], "report", "-o", "r.html")
    (circle,) = Page(tmp_path / "r.html").all("circle")
    assert int(circle["cx"]) + int(circle["r"]) <= 200 and circle["cy"] == "60"


def test_a_value_that_an_upgrade_changed_says_so(recall_from, tmp_path):
    total = field("242.00", text="242,00 Kč", corrected={"was": "242000"})
    recall_from([record("a.jpg", total=total)], "report", "-o", "r.html")
    assert "An earlier release read it as 242000." in Page(tmp_path / "r.html").text
