"""A PDF's own text is taken only where the drawn page shows it."""

import pytest

from sight.programs import find_program
from sight.raster.boxes import Box
from sight.sources.source import from_bytes, masked

pytestmark = pytest.mark.skipif(not find_program("pdftotext"), reason="Poppler is not installed")
LAYER_ONLY = {"VISION_OCR": "pdf"}
SCAN = "q 576 0 0 144 0 0 cm /Scan Do Q "
# Maps each small letter to the next one, as a damaged font does, and code AE to the ligature "fi".
WRONG_MAP = (
    "/CIDInit /ProcSet findresource begin 12 dict begin begincmap 1 begincodespacerange <00> <ff> "
    "endcodespacerange 1 beginbfrange <61> <79> <0062> endbfrange "
    "1 beginbfchar <ae> <fb01> endbfchar endcmap end end"
)
# One letter, a square H of 12 points. A browser prints many fonts as Type 3, which has no height of its own.
TYPE_3 = (
    "<< /Type /Font /Subtype /Type3 /FontBBox [0 0 1000 750] /FontMatrix [0.001 0 0 0.001 0 0] "
    "/CharProcs << /H 8 0 R >> /Encoding << /Differences [72 /H] >> "
    "/FirstChar 72 /LastChar 72 /Widths [1000] >>"
)
GLYPH = "1000 0 0 0 1000 750 d1 100 0 120 750 re 780 0 120 750 re 100 320 800 110 re f"


def text(x, y, words, style="", font="F"):
    return f"q BT {style} /{font} 12 Tf {x} {y} Td ({words}) Tj ET Q "


def pdf(content, turn=0):
    """Two like pages of 576 by 144 points, which are drawn at 1600 by 400 pixels."""

    def stream(data, keys=""):
        return f"<< {keys} /Length {len(data)} >>\nstream\n{data}\nendstream"

    font = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica"
    page = (
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 576 144] /Rotate {turn} /Contents 5 0 R /Resources "
        f"<< /Font << /F {font} >> /Bad {font} /ToUnicode 6 0 R >> /Type3 {TYPE_3} >> "
        "/XObject << /Scan 7 0 R >> >> >>"
    )
    picture = "/Subtype /Image /Width 576 /Height 144 /ColorSpace /DeviceGray /BitsPerComponent 8"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R 4 0 R] /Count 2 >>",
        page,
        page,
    ]
    objects += [stream(content), stream(WRONG_MAP), stream("\xff" * 576 * 144, picture), stream(GLYPH)]
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    end = f"xref\n0 9\n{table}trailer\n<< /Size 9 /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return from_bytes((body + end).encode("latin-1"), "a.pdf")


def texts(page):
    return [line.text for line in page.lines]


def test_the_layer_needs_no_engine_and_has_true_boxes(open_reader):
    reader, source = (
        open_reader(LAYER_ONLY),
        pdf(text(36, 108, "Total: 1,234.50 <R&D> - ill.") + text(36, 72, "Paid")),
    )
    page = reader.read(source, 2)
    assert not reader.available and reader.can_read(source) and not reader.notes
    assert (page.engine, texts(page)) == ("pdf", ["Total: 1,234.50 <R&D> - ill.", "Paid"])
    assert page.lines[1].box.overlap(Box(100, 176, 167, 207)) > 0.7
    assert texts(reader.read(source, 1, Box(0, 150, 800, 400))) == ["Paid"]


def spelt(glyphs, letters, font="F"):
    """Glyphs that the layer gives as other letters."""
    return f") Tj /Span << /ActualText ({letters}) >> BDC /{font} 12 Tf ({glyphs}) Tj /F 12 Tf EMC ("


def test_a_word_with_a_ligature_is_kept(open_reader):
    page = open_reader(LAYER_ONLY).read(pdf(text(36, 108, "Head of" + spelt("\\256", "fi", "Bad") + "ce")))
    assert texts(page) == ["Head office"]


def test_a_minus_sign_that_stands_apart_is_kept(open_reader):
    page = open_reader(LAYER_ONLY).read(pdf(text(36.3, 108, "\\261 148.87")))
    assert texts(page) == ["\N{EN DASH} 148.87"]


def test_small_print_that_runs_up_the_margin_is_whole(open_reader):
    margin = "BT /F 6 Tf 0 1 -1 0 20 10 Tm (Zelio Telecommunications SAS) Tj ET "
    words = open_reader(LAYER_ONLY).read(pdf(margin)).words
    assert {word.text for word in words} == {"Zelio", "Telecommunications", "SAS"}


def test_digits_that_the_layer_spells_otherwise_are_left_out(open_reader):
    page = open_reader(LAYER_ONLY).read(pdf(text(36, 108, "Total " + spelt("100", "999"))))
    assert texts(page) == ["Total"]


def test_close_lines_in_a_type_3_font_are_kept_apart(open_reader):
    lines = text(36, 108, "HHHH", font="Type3") + text(36, 98, "HHH", font="Type3")
    assert texts(open_reader(LAYER_ONLY).read(pdf(lines))) == ["HHHH", "HHH"]


@pytest.mark.parametrize(
    "hidden",
    [
        text(36, 72, "secret", "3 Tr"),
        text(36, 72, "secret", "1 g"),
        text(36, 72, "secret") + "34 68 40 15 re f ",
        text(36, 72, "secret") + "36 71 34 10 re f ",
        text(36, 72, "secret") + "q 1 g 30 60 60 30 re f Q ",
        text(36, 72, "secret") + "q 1 g 30 60 60 30 re f Q " + text(36, 72, "public"),
        text(36, 72, "secret", "3 Tr") + text(36, 72, "public"),
        text(36, 72, "secret") + "q 1 g 30 60 60 30 re f Q " + "BT /F 60 Tf 30 60 Td (COPY) Tj ET ",
        text(700, 72, "secret"),
    ],
)
def test_text_that_the_page_does_not_show_is_left_out(hidden, open_reader):
    read = texts(open_reader(LAYER_ONLY).read(pdf(text(36, 108, "Shown") + hidden)))
    assert read[0] == "Shown" and "secret" not in "".join(read)


def test_a_mask_hides_the_layer_too(open_reader):
    source = masked(pdf(text(36, 108, "Shown") + text(36, 72, "Code 48213")), ["250,170,400,210"])
    assert texts(open_reader(LAYER_ONLY).read(source, 2)) == ["Shown", "Code"]


@pytest.mark.parametrize(
    "content",
    [
        text(36, 108, "Please pay the amount below", font="Bad"),
        SCAN + text(36, 108, "Please pay the amount below"),
    ],
    ids=["a wrong character map", "a scan"],
)
def test_an_engine_reads_a_page_whose_layer_is_not_believable(content, open_reader, engine):
    page = open_reader({**engine, "VISION_OCR": "auto"}).read(pdf(content))
    assert page.engine != "pdf" and texts(page) == ["Please pay the amount below"]
