"""The line finder and the audit, on drawn pictures and with readings that are given. No engine runs."""

import random

import pytest
from PIL import Image, ImageDraw, ImageFont

from sight.ocr.audit import Audit
from sight.ocr.lines import find_ink, line_pictures
from sight.ocr.page import InkKind, PageText
from sight.raster.boxes import Box
from sight.raster.image import Image as Raster
from sight.raster.image import PlacedText
from sight.raster.rows import cut_rows


class Sheet:
    """A picture with a few lines of ordinary print, and the words that an engine is said to have read."""

    def __init__(self, size=20):
        self.image = Image.new("RGB", (520, 400), "white")
        self.draw, self.size, self.words = ImageDraw.Draw(self.image), size, []
        for at, text in enumerate(["Harbour", "Subtotal", "Delivery", "Payment"]):
            self.put((20, 20 + 36 * at), text)

    def put(self, place, text, read=None, size=None, ink="black"):
        font = ImageFont.load_default(size or self.size)
        self.draw.text(place, text, ink, font)
        box = Box.rounded(self.draw.textbbox(place, text, font))
        if read != "":
            self.words.append(PlacedText(read or text, box, 0.95))
        return box

    def raster(self):
        return Raster(*self.image.size, "RGB", cut_rows(self.image.tobytes(), 3 * self.image.width))

    def page(self):
        audit = Audit(self.raster(), find_ink(self.raster()))
        lines = [audit.fitted([word]) for word in self.words]
        return PageText("drawn", [lines], unread_ink=audit.unread_ink([w for line in lines for w in line]))

    def has_line(self, box):
        return any(line.box.overlap(box) > 0.6 for line in find_ink(self.raster()).lines)


def kinds(page):
    return {ink.kind for ink in page.unread_ink}


def test_a_page_that_was_read_has_no_unread_ink_for_its_rules_and_icons():
    sheet = Sheet()
    sheet.put((300, 56), "-1,207.15")
    sheet.draw.rectangle((8, 8, 500, 170), outline="black")
    sheet.draw.ellipse((130, 96, 146, 112), "green")
    sheet.draw.line([(20, 380), (150, 250), (300, 330), (480, 220)], "blue", 2)
    assert sheet.page().unread_ink == []


def test_a_repeated_line_is_one_picture_with_several_places():
    sheet = Sheet()
    for y, text in ((200, "18.30"), (240, "18.80"), (280, "18.30")):
        sheet.put((300, y), text)
    pictures = line_pictures([line for line in find_ink(sheet.raster()).lines if line.box.left > 200])
    assert sorted([box.top // 40 for box in each.places] for each in pictures) == [[5, 7], [6]]


def test_a_word_that_was_dropped_is_unread():
    sheet = Sheet()
    box = sheet.put((300, 200), "Overdue", read="")
    (ink,) = sheet.page().unread_ink
    assert ink.kind is InkKind.TEXT and ink.box.overlap(box) > 0.7


@pytest.mark.parametrize(("start", "rest"), [("8.", "85"), ("1", "250"), ("-", "318.42"), (".", "75")])
def test_a_figure_with_unread_ink_beside_it_is_partial(start, rest):
    sheet = Sheet(26)
    box = sheet.put((sheet.put((300, 56), start, read="").right, 56), rest)
    page = sheet.page()
    assert page.is_partial(box) and not page.is_partial(sheet.words[1].box)


def test_a_point_that_the_reading_lacks_is_noticed():
    sheet = Sheet()
    box = sheet.put((300, 56), "3.141", read="3141")
    assert [ink.kind for ink in sheet.page().ink_at(box)] == [InkKind.DOT]


@pytest.mark.parametrize("printed", ["__main__", "card_name", "a_c", "_id"])
def test_underscores_that_touch_no_letter_are_counted_from_the_ink(printed):
    sheet = Sheet()
    sheet.put((300, 56), printed, read=printed.replace("__", "_"))
    assert sheet.page().words[-1].text == printed


def test_raised_digits_become_a_word_of_their_own():
    sheet = Sheet()
    large = sheet.put((300, 200), "$24", read="", size=40)
    small = sheet.put((large.right + 2, 205), "50", read="")
    sheet.words.append(PlacedText("$2450", Box.around([large, small]), 0.99))
    page = sheet.page()
    assert [word.text for word in page.words[-2:]] == ["$24", "50"] and kinds(page) == {InkKind.RAISED}


@pytest.mark.parametrize(("level", "found"), [(0.5, {InkKind.STRIKE}), (1.15, set())])
def test_a_line_through_a_price_is_a_strike_and_one_under_it_is_not(level, found):
    sheet = Sheet()
    box = sheet.put((300, 56), "$49.90")
    y = box.top + level * box.height
    sheet.draw.line((box.left - 2, y, box.right + 2, y), "black", 2)
    assert kinds(sheet.page()) == found


def test_handwriting_is_told_from_large_print_of_the_same_colour():
    sheet = Sheet()
    sheet.put((20, 300), "7.40", size=50, ink="navy")
    sheet.draw.line([(310, 200), (332, 202), (306, 244)], "navy", 2)
    sheet.draw.line([(358, 198), (344, 214), (338, 240), (350, 242), (364, 214), (358, 198)], "navy", 2)
    (ink,) = sheet.page().unread_ink
    assert ink.kind is InkKind.PEN and ink.box.overlap(Box(306, 198, 365, 245)) > 0.8


def on_paper(sheet):
    grain = Image.frombytes("L", sheet.image.size, random.Random(1).randbytes(520 * 400)).convert("RGB")
    sheet.image = Image.blend(sheet.image, grain, 0.04)
    return sheet


def test_a_wide_seven_is_not_taken_for_a_tick():
    sheet = Sheet()
    sheet.draw.line([(304, 200), (340, 202), (314, 244)], "navy", 2)
    assert InkKind.PEN in kinds(on_paper(sheet).page())


def test_a_tills_double_height_letter_is_no_handwriting():
    sheet, letter = Sheet(), Image.new("L", (90, 40), 255)
    ImageDraw.Draw(letter).text((4, 0), "B", 0, ImageFont.load_default(30))
    sheet.image.paste(letter.resize((60, 90)), (300, 220))
    assert InkKind.PEN not in kinds(on_paper(sheet).page())


@pytest.mark.parametrize(("paper", "ink"), [("#36d", "white"), ("yellow", "black"), ("#eee", "#333")])
def test_print_on_a_tight_highlight_is_found(paper, ink):
    sheet = Sheet(14)
    box = sheet.put((200, 200), "sk_live_9xQpg7", read="")
    sheet.draw.rectangle(box.padded(1), paper)
    sheet.put((200, 200), "sk_live_9xQpg7", ink=ink)
    assert sheet.has_line(box)


def test_each_cell_of_a_tightly_ruled_table_is_a_line():
    sheet, cells = Sheet(12), []
    for x in range(200, 440, 60):
        for y in range(200, 290, 15):
            sheet.draw.rectangle((x, y, x + 60, y + 15), outline="black")
            cells.append(sheet.put((x + 2, y), "5,718.82"))
    assert all(map(sheet.has_line, cells))


def test_a_chart_does_not_swallow_its_labels():
    sheet = Sheet(13)
    sheet.draw.line([(60, 190), (60, 380), (480, 380)], "black")
    sheet.draw.line([(60, 370), (180, 210), (300, 340), (430, 230)], "red", 2)
    labels = [sheet.put((34, y), "400") for y in (200, 260, 320)] + [sheet.put((436, 222), "Spain")]
    assert all(map(sheet.has_line, labels))


def test_any_picture_can_be_audited():
    rng = random.Random(1)
    for _ in range(40):
        sheet = Sheet(rng.randint(6, 40))
        for _ in range(rng.randrange(30)):
            x, y = rng.randrange(200), rng.randrange(200)
            box = x, y, x + rng.randrange(150), y + rng.randrange(40)
            rng.choice([sheet.draw.rectangle, sheet.draw.ellipse, sheet.draw.line])(
                box, rng.randrange(1 << 24)
            )
            sheet.put((y, x), "-12.50", read=rng.choice(["", "1250"]), ink=rng.randrange(1 << 24))
        sheet.image = sheet.image.crop((0, 0, rng.randint(1, 260), rng.randint(1, 260)))
        whole = Box(0, 0, *sheet.image.size)
        sheet.words = [word for word in sheet.words if word.box.share_inside(whole) == 1]
        assert all(ink.box.share_inside(whole) == 1 for ink in sheet.page().unread_ink)
