"""What the real engines read. Each test skips for an engine that is not installed."""

import json
import subprocess

import pytest
from PIL import Image, ImageDraw, ImageFont

from sight.ocr.check import check_strings
from sight.ocr.page import unread_warning
from sight.programs import find_program
from sight.raster.boxes import Box
from sight.sources.opening import load
from sight.sources.source import masked
from sight.store.store import Store
from support.paths import CORPUS, EXAMPLES

TEXTS = [(20, 20, "Upload failed"), (20, 60, "Order 48213"), (300, 60, "Retry")]


def font(name, size):
    try:
        return ImageFont.truetype(name, size)
    except OSError:
        pytest.skip(f"the font {name} is not installed")


def texts(page):
    return [line.text for line in page.lines]


def test_the_command_lists_lines_and_words_of_a_dark_theme_with_a_button(run, engine, draw):
    path = draw(TEXTS, paper="#1e1e1e", ink="#b0b0b0")
    with Image.open(path) as image:
        ImageDraw.Draw(image).rectangle((285, 54, 360, 88), fill="#4e73df")
        ImageDraw.Draw(image).text((300, 60), "Retry", fill="white", font=ImageFont.load_default(18))
        image.save(path)
    read = run("pixels", "text", path, "--words", env=engine).json
    assert read["engine"] == engine["VISION_OCR"]
    assert [line["text"] for line in read["lines"]] == ["Upload failed", "Order 48213", "Retry"]
    assert len(read["words"]) == 5 and Box(*read["words"][-1]["box"]).overlap(Box(300, 64, 345, 82)) > 0.5
    part = run("pixels", "text", path, "--region", "0,50,100%,100", "--limit", "1", env=engine)
    assert part.json["line_count"] == 2 and "1 of 2 lines" in part.err
    assert Box(*part.json["lines"][0]["box"]).overlap(Box(*read["lines"][1]["box"])) > 0.6
    matched = run("pixels", "text", path, "--match", "0rder", env=engine).json["lines"]
    assert [(line["text"], line["near"]) for line in matched] == [("Order 48213", True), ("Retry", True)]
    assert run("pixels", "text", path, "--match", "Download", env=engine).code == 1


def test_a_picture_with_no_text_exits_with_1(run, engine, shot):
    done = run("pixels", "text", shot, env=engine)
    assert (done.code, done.json["lines"], done.err) == (1, [], "")


def test_a_slip_is_disputed_and_masked_text_is_not_read(open_reader, engine, draw):
    reader, source = open_reader(engine), load(draw(TEXTS))
    for said, status in (("48213", "confirmed"), ("48218", "disputed")):
        entries = check_strings(
            f"Order {said}", [reader.read(source)], lambda _, box: reader.reread(source, 1, box)
        )
        assert [entry.status for entry in entries] == [status]
    assert texts(reader.read(masked(source, ["10,55,200,90"]))) == ["Upload failed", "Retry"]


def test_a_large_figure_in_a_jpeg_is_read(open_reader, engine, draw):
    path = draw([*TEXTS, (20, 240, "Orders today")], size=(420, 280), font=13, name="tile.jpg")
    with Image.open(path) as image:
        ImageDraw.Draw(image).text((20, 130), "42", fill="black", font=ImageFont.load_default(80))
        image.save(path, quality=70)
    assert "42" in texts(open_reader(engine).read(load(path)))


def test_a_long_page_has_each_line_once(open_reader, engine, draw):
    places = [(20, y, f"Line {y}") for y in (10, 2060, 2090, 2120, 4170)]  # a scan is cut at 2100
    page = open_reader(engine).read(load(draw(places, size=(200, 4200), name="scan.jpg")))
    assert texts(page) == [text for _, _, text in places]
    assert all(abs(line.box[1] - y) < 10 for line, (_, y, _) in zip(page.lines, places))


def test_a_page_on_its_side_is_read_with_boxes_where_it_lies(open_reader, engine, tmp_path):
    with Image.open(EXAMPLES / "receipts" / "taxi.png") as image:
        image.rotate(90, expand=True).save(tmp_path / "side.png")
        width = image.width
    page = open_reader(engine).read(load(str(tmp_path / "side.png")))
    total = next(word for word in page.words if word.text == "TOTAL")
    assert total.box.overlap(Box(247, width - 94, 262, width - 25)) > 0.5


def test_a_script_that_the_engine_lacks_is_unread_and_not_rubbish(open_reader, engine, draw):
    lines = ["Ошибка подключения к серверу", "Не удалось открыть файл отчета", "Повторите попытку позже"]
    path = draw([(20, 20 + 40 * at, line) for at, line in enumerate(lines)], font=font("DejaVuSans.ttf", 17))
    page = open_reader({**engine, "VISION_OCR_LANGUAGES": "en"}).read(load(path))
    assert texts(page) == [] and "another script" in unread_warning(page)


def test_a_page_of_random_keys_is_not_taken_for_another_script(open_reader, engine, draw):
    lines = [
        "$ vault operator init -key-shares=3 -key-threshold=2",
        "Unseal Key 1: Wz683F9s8M3tVOj9JIrDXcJONFkZ6zBYKOL33aKkvVRc",
        "Unseal Key 2: aDuEIdjmFrz71UdsgDIZkz4sz6ZDB80Na4mlr6VWNYRI",
        "Unseal Key 3: tSgUH5OumnM5MB8Bl6CKNw+86Ye3E1usCmNPa5dsbkS3",
        "Initial Root Token: hvs.d0fpwJ4xPseGTn6Ia7sSVi4G",
        "Vault initialized with 3 key shares and a key threshold of 2.",
    ]
    placed = [(10, 10 + 15 * at, line) for at, line in enumerate(lines)]
    page = open_reader(engine).read(load(draw(placed, font=font("DejaVuSansMono.ttf", 12))))
    assert not page.turned and "Unseal" in texts(page)[1]


def test_chinese_needs_no_setting(open_reader, engine, draw):
    if engine["VISION_OCR"] == "tesseract" and b"chi_sim" not in subprocess.check_output(
        [find_program("tesseract"), "--list-langs"]
    ):
        pytest.skip("Tesseract has no Chinese data")
    lines = [(20, 20, "无法连接到服务器"), (20, 60, "请稍后再试")]
    page = open_reader(engine).read(load(draw(lines, font=font("NotoSansCJK-Regular.ttc", 18))))
    assert "han" in page.scripts and texts(page)[0] == "无法连接到服务器"


def test_a_reading_is_cached_unless_that_is_turned_off(open_reader, engine, draw, home):
    source, store = load(draw([(20, 20, "Write to sales@example.com")])), Store(str(home), pytest.fail)
    reader = open_reader(engine, store)

    def is_stored():
        return any(b"sales@" in path.read_bytes() for path in home.glob("*") if path.is_file())

    assert reader.without_cache().read(source).words and not is_stored()
    assert texts(reader.read(source)) == ["Write to sales@example.com"] and is_stored()
    source.decode = pytest.fail
    assert texts(open_reader(engine, store).read(source)) == ["Write to sales@example.com"]
    store.close()


@pytest.mark.corpus
def test_the_words_of_real_web_pages(open_reader, engine):
    reader, right, total = open_reader(engine), 0, 0
    for name, truth in json.loads((CORPUS / "pages" / "truth.json").read_text(encoding="utf-8")).items():
        words = reader.read(load(str(CORPUS / "pages" / f"{name}.png"))).words
        for word in truth["words"]:
            if sum(map(str.isalnum, word["text"])) >= 3:
                right += any(
                    each.text == word["text"] and each.box.overlap(Box(*word["box"])) > 0.25 for each in words
                )
                total += 1
    assert right / total >= {"tesseract": 0.97, "rapidocr": 0.99}[engine["VISION_OCR"]]


@pytest.mark.corpus
def test_small_amounts_raised_cents_and_a_tip_in_pen(open_reader, engine):
    names = "small-amounts", "raised-cents", "pen-tip"
    small, raised, pen = (open_reader(engine).read(load(str(CORPUS / "reports" / f"{n}.png"))) for n in names)
    assert "8.85" in texts(small) and not small.unread_ink
    assert all(raised.is_partial(word.box) for word in raised.words if word.text in ("50", "45", "95"))
    assert "$24 50" in texts(raised)
    assert [ink.kind for ink in pen.unread_ink] == ["pen", "pen"]


@pytest.mark.corpus
def test_a_bookkeepers_ticks_are_no_handwriting(open_reader, engine):
    page = open_reader(engine).read(load(str(CORPUS / "receipts" / "sroie_073.jpg")))
    assert "pen" not in [ink.kind for ink in page.unread_ink]


def test_only_the_lines_at_some_boxes_are_read(open_reader, engine, draw):
    page = open_reader(engine).read_boxes(load(draw(TEXTS)), 1, [Box(100, 65, 105, 75)])
    assert texts(page) == ["Order 48213"]


def test_an_icon_does_not_make_a_dialog_incomplete(open_reader, engine):
    page = open_reader(engine).read(load(str(EXAMPLES / "error-dialog.png")))
    assert "Error 507: disk quota exceeded" in texts(page) and unread_warning(page) is None
