"""pixels.py frames, and the other commands on animations and videos."""

import json
import zipfile

import pytest
from PIL import Image, ImageDraw

from raster.samples import scene
from support.recordings import animation, page, video, with_message


def sheet():
    """Four columns and three rows of 32 px, with the last two cells empty."""
    picture = Image.new("RGBA", (128, 96))
    for at in range(10):
        left, top = at % 4 * 32, at // 4 * 32
        ImageDraw.Draw(picture).ellipse((left + 5, top + 4, left + 26, top + 25 + at % 3), (25 * at, 90, 40))
    return picture


def same(a, b):
    return a.size == b.size and a.convert("RGBA").tobytes() == b.convert("RGBA").tobytes()


def load_atlas(path):
    """The atlas, and each frame cut from its picture as a game engine cuts it."""
    atlas = json.loads(path.read_text())
    texture = Image.open(path.parent / atlas["meta"]["image"])
    assert texture.size == (atlas["meta"]["size"]["w"], atlas["meta"]["size"]["h"])
    areas = {name: entry["frame"] for name, entry in atlas["frames"].items()}
    boxes = {name: (a["x"], a["y"], a["x"] + a["w"], a["y"] + a["h"]) for name, a in areas.items()}
    return atlas, {name: texture.crop(box) for name, box in boxes.items()}


def test_a_sheet_is_cut_into_its_occupied_cells(run, tmp_path):
    sheet().save(tmp_path / "my hero #2.png")
    result = run("pixels", "frames", "my hero #2.png", "-o", "out/new").json
    assert (result["count"], result["certain"], result["frames"][5]["box"]) == (10, True, [32, 32, 64, 64])
    atlas, cut = load_atlas(tmp_path / result["atlas"])
    assert [len(names) for names in atlas["animations"].values()] == [4, 4, 2] and len(cut) == 10
    for frame in result["frames"]:
        file = tmp_path / frame["file"]
        assert same(Image.open(file), sheet().crop(frame["box"])) and same(Image.open(file), cut[file.name])


def test_doubt_is_passed_on_and_files_of_an_earlier_run_are_pointed_out(run, tmp_path):
    sheet().save(tmp_path / "a.png")
    wrong = run("pixels", "frames", "a.png", "-o", "out", "--cell", "16", "--limit", "3")
    assert wrong.json["certain"] is False and wrong.json["reason"] and "not certain" in wrong.err
    assert (wrong.json["count"], len(wrong.json["frames"])) == (40, 3)
    assert "30 other numbered files" in run("pixels", "frames", "a.png", "-o", "out").err


def test_an_empty_sheet_writes_nothing(run, tmp_path):
    Image.new("RGBA", (64, 64)).save(tmp_path / "a.png")
    result = run("pixels", "frames", "a.png", "-o", "out")
    assert (result.code, result.json["frames"]) == (1, []) and not (tmp_path / "out").exists()


def test_an_input_is_never_overwritten(run, tmp_path):
    (tmp_path / "out").mkdir()
    sheet().save(tmp_path / "a.png")
    before = (tmp_path / "a.png").read_bytes()
    try:
        (tmp_path / "out" / "a-002.png").symlink_to(tmp_path / "a.png")
    except OSError:
        pytest.skip("needs symbolic links")
    for folder in ("out", "a.png"):
        assert run("pixels", "frames", "a.png", "-o", folder).code == 2
    assert (tmp_path / "a.png").read_bytes() == before


def test_an_animation_gives_its_frames_and_times(run, tmp_path):
    pictures = [scene(seed=seed) for seed in range(5)]
    (tmp_path / "a.png").write_bytes(animation(pictures, "PNG", [100, 250, 40, 1000, 60]))
    result = run("pixels", "frames", "a.png", "-o", "out").json
    assert [frame["seconds"] for frame in result["frames"]] == [0, 0.1, 0.35, 0.39, 1.39]
    atlas, cut = load_atlas(tmp_path / result["atlas"])
    assert [atlas["frames"][name]["duration"] for name in atlas["animations"]["a"]] == [
        100,
        250,
        40,
        1000,
        60,
    ]
    for frame, picture, packed in zip(result["frames"], pictures, cut.values()):
        assert same(Image.open(tmp_path / frame["file"]), picture) and same(packed, picture)
    assert run("pixels", "info", "a.png").json["duration"] == 1.45


def test_frames_that_fit_no_texture_get_no_atlas(run, tmp_path):
    (tmp_path / "a.gif").write_bytes(animation([Image.new("L", (9000, 2), shade) for shade in (0, 99)]))
    result = run("pixels", "frames", "a.gif", "-o", "out")
    assert (result.json["count"], result.json["atlas"]) == (2, None) and "no atlas" in result.err


def test_a_video_by_its_changes(run, tmp_path):
    video([with_message(page()) if at == 7 else page() for at in range(20)], tmp_path / "bug.mp4")
    info = run("pixels", "info", "bug.mp4").json
    assert [info[key] for key in ("format", "width", "frames", "duration")] == ["mp4", 640, 20, 2]
    result = run("pixels", "frames", "bug.mp4", "-o", "out", "--changes", "5").json
    assert [frame["seconds"] for frame in result["frames"]] == [0, 0.7, 0.8]
    assert result["frames"][1]["file"].endswith("bug-008.png")


def test_crop_takes_a_frame(run, tmp_path):
    (tmp_path / "a.gif").write_bytes(animation([scene(seed=seed) for seed in range(6)]))
    assert run("pixels", "crop", "a.gif", "--page", "5", "-o", "five.png").code == 0
    with Image.open(tmp_path / "a.gif") as expected:
        expected.seek(4)
        assert same(Image.open(tmp_path / "five.png"), expected)
    beyond = run("pixels", "crop", "a.gif", "--page", "7", "-o", "seven.png")
    assert beyond.code == 3 and "no frame 7: the file has 6" in beyond.err


@pytest.mark.parametrize(
    ("members", "advice"),
    [
        (["word/document.xml", "word/media/image1.png"], "FOLDER/word/media/"),
        (["ppt/presentation.xml", "ppt/media/image1.png"], "FOLDER/ppt/media/"),
        (["xl/workbook.xml", "xl/media/image1.png"], "FOLDER/xl/media/"),
        (["word/document.xml"], "no pictures embedded"),
    ],
)
def test_an_office_file_says_how_to_reach_its_pictures(run, tmp_path, members, advice):
    with zipfile.ZipFile(tmp_path / "report.docx", "w", zipfile.ZIP_DEFLATED) as file:
        for name in members:
            file.writestr(name, "contents")
    result = run("pixels", "info", "report.docx")
    assert result.code == 3 and advice in result.err and "PDF" in result.err
