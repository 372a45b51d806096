import shutil

import pytest
from PIL import Image

from support.screens import OTHER_DIGIT, screen, screen_with_doubtful_digit


@pytest.fixture
def diff(run, tmp_path):
    def compare(a, b, *arguments, **options):
        a.save(tmp_path / "a.png")
        b.save(tmp_path / "b.png")
        return run("pixels", "diff", "a.png", "b.png", *arguments, **options)

    return compare


def test_plain_diff_points_to_explain_only_when_much_differs(diff):
    shifted, small = diff(screen(), screen(banner=40)), diff(screen(), screen(fill="red"))
    assert "--explain" in shifted.err and "changes" not in shifted.json
    assert (small.code, small.err) == (1, "")


def test_explain_names_and_draws_the_changes(diff, tmp_path):
    result = diff(screen(2), screen(banner=40), "--explain", "-o", "out.png")
    assert (result.code, result.json["identical"], result.json["scale"]) == (1, False, 0.5)
    assert [change["kind"] for change in result.json["changes"]] == ["added", "moved"]
    drawn = Image.open(tmp_path / "out.png").convert("RGB")
    assert drawn.size == (520, 400) and drawn.getpixel((519, 20)) != drawn.getpixel((500, 20))


@pytest.mark.parametrize(("scale", "certain"), [(1, True), (2, False)])
def test_no_change_is_certain_only_at_one_scale(diff, scale, certain):
    result = diff(screen(), screen(scale), "--explain")
    assert (result.code, result.json["changes"], result.json["certain"]) == (0, [], certain)
    assert ("warning" in result.err) != certain


def test_a_doubtful_digit_is_neither_identical_nor_different(diff):
    result = diff(screen(2), screen_with_doubtful_digit(), "--explain")
    assert (result.code, result.json["identical"], result.json["changes"]) == (5, None, [])
    assert result.json["doubtful"][0]["box_b"][0] in range(398, 403) and "doubtful" in result.err


@pytest.mark.parametrize("explain", [[], ["--explain"]])
@pytest.mark.parametrize(
    ("arguments", "tops"),
    [
        ([], [0, 2]),
        (["--ignore", "150,280,270,330"], [0]),
        (["--region", "0,50%,100%,100%"], [2]),
        (["--ignore", "150,280,270,330", "--ignore", "150,10,400,60"], []),
    ],
)
def test_region_and_ignore(diff, explain, arguments, tops):
    result = diff(screen(), screen(fill="red", heading="green"), *explain, *arguments)
    assert [box[1] // 100 for box in result.json["boxes"]] == tops
    assert result.code == bool(tops) == bool(result.json["changed_pixels"])


@pytest.mark.parametrize("arguments", [["--limit", "3"], ["--explain", "--scale", "0"], ["--ignore", "1,2"]])
def test_wrong_calls(diff, arguments):
    assert diff(screen(), screen(), *arguments).code == 2


@pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")
@pytest.mark.parametrize("scale", [1, 2])
def test_both_texts_are_read(diff, scale):
    result = diff(screen(2), screen(scale, rows=OTHER_DIGIT), "--explain", env={"VISION_OCR": "tesseract"})
    (change,) = result.json["changes"]
    assert (change["text_a"], change["text_b"]) == ("1,380", "1,880")
