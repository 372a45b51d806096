import pytest
from PIL import Image, ImageDraw, ImageOps

from support.scenes import make_photo
from support.sheets import make_sheet


@pytest.fixture
def save(tmp_path):
    def save(name, image, **options):
        image.save(tmp_path / name, **options)
        return name

    return save


def flag():
    image = Image.new("RGB", (40, 20), "#123456")
    image.paste("#ff8800", (30, 0, 40, 20))
    return image


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return exif


def test_info_goes_by_content_and_is_upright(run, save, tmp_path):
    result = run("pixels", "info", save("photo.png", flag(), format="JPEG", exif=turned()))
    assert result.json == {
        "source": "photo.png",
        "format": "jpeg",
        "width": 20,
        "height": 40,
        "bytes": (tmp_path / "photo.png").stat().st_size,
        "has_alpha": False,
        "frames": 1,
        "orientation": 6,
    }


def test_one_bad_file_does_not_lose_the_others(run, save, tmp_path):
    (tmp_path / "bad.png").write_text("not a picture")
    result = run("pixels", "info", save("a.png", flag()), "bad.png", save("b.gif", flag()))
    assert result.code == 5
    assert [line.get("format") for line in result.json_lines] == ["png", None, "gif"]
    assert "bad.png" in result.json_lines[1]["error"]
    assert run("pixels", "info", "bad.png", "bad.png").code == 3


@pytest.mark.parametrize("command", ["info", "grid", "count", "colors"])
def test_a_damaged_file_is_named(run, save, tmp_path, command):
    path = tmp_path / save("cut.png", flag())
    path.write_bytes(path.read_bytes()[:-30])
    result = run("pixels", command, "cut.png")
    assert (result.code, result.out) == (3, "")
    assert "cut.png" in result.err


def test_colors(run, save, tmp_path):
    name = save("flag.png", flag())
    listed = run("pixels", "colors", "-", stdin=(tmp_path / name).read_bytes()).json["colors"]
    assert listed == [{"hex": "#123456", "share": 0.75}, {"hex": "#ff8800", "share": 0.25}]
    assert run("pixels", "colors", name, "--region", "75%,0,100%,100%").json["colors"][0]["share"] == 1
    for point, color in (("29,0", "#123456"), ("(30, 19)", "#ff8800"), ("100%,100%", "#ff8800")):
        assert run("pixels", "colors", name, "--at", point).json["hex"] == color


def test_crop_masks_in_the_original_then_cuts_and_zooms(run, save, tmp_path):
    arguments = "--region", "20,0,40,10", "--mask", "28,0,32,5", "--zoom", "3", "-o", "out.png"
    result = run("pixels", "crop", save("flag.png", flag()), *arguments)
    expected = flag()
    expected.paste("black", (28, 0, 32, 5))
    expected = expected.crop((20, 0, 40, 10)).resize((60, 30), Image.NEAREST)
    assert (result.json["width"], result.json["height"]) == (60, 30)
    assert Image.open(tmp_path / "out.png").convert("RGB").tobytes() == expected.tobytes()
    run("pixels", "crop", "flag.png", "-o", "out.JPG")
    assert Image.open(tmp_path / "out.JPG").format == "JPEG"


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("", 2, "COMMAND"),
        ("crop a.png -o a.png", 2, "never overwritten"),
        ("diff a.png a.png -o ./a.png", 2, "never overwritten"),
        ("crop a.png -o b.gif", 2, ".png or .jpg"),
        ("crop a.png --zoom 99999 -o b.png", 3, "limit"),
        ("crop a.png --mask 50,50,60,60 -o b.png", 2, "outside"),
        ("colors a.png --at 40,0", 2, "40x20"),
        ("colors a.png --at middle", 2, "not a point"),
        ("count a.png --color reddish", 2, "hex colour"),
        ("grid a.png --cell 0x4", 2, "cell size"),
        ("grid a.png --cell 64x64", 2, "larger than the picture"),
        ("diff a.png a.png --tolerance 300", 2, "0 to 255"),
    ],
)
def test_wrong_calls(run, save, tmp_path, arguments, code, message):
    before = (tmp_path / save("a.png", flag())).read_bytes()
    result = run("pixels", *arguments.split())
    assert (result.code, result.out) == (code, "")
    assert message in result.err
    assert (tmp_path / "a.png").read_bytes() == before


@pytest.mark.parametrize(
    ("first", "second", "changed"),
    [
        (((1, 1), (255, 0, 0, 255)), ((1, 1), (0, 0, 255, 255)), 1),
        (((2, 2), (0, 0, 0, 255)), ((2, 3), (0, 0, 0, 255)), 2),
        (((2, 2), (9, 9, 9, 255)), ((2, 2), (9, 9, 9, 254)), 4),
        (((2, 2), (255, 0, 0, 0)), ((2, 2), (0, 0, 255, 0)), 0),
    ],
    ids=["colour under equal alpha", "size", "alpha alone", "hidden colour"],
)
def test_diff(run, save, first, second, changed):
    result = run(
        "pixels", "diff", save("a.png", Image.new("RGBA", *first)), save("b.png", Image.new("RGBA", *second))
    )
    assert (result.code, result.json["identical"]) == (int(changed > 0), changed == 0)
    assert result.json["changed_pixels"] == changed
    assert result.json["sizes"] == [list(first[0]), list(second[0])]


def test_diff_draws_what_passes_the_tolerance(run, save, tmp_path):
    after = flag()
    after.paste("#123458", (0, 0, 5, 5))
    after.paste("white", (20, 10, 24, 12))
    names = save("a.png", flag()), save("b.png", after)
    assert run("pixels", "diff", *names).json["boxes"] == [[0, 0, 5, 5], [20, 10, 24, 12]]
    assert run("pixels", "diff", *names, "--tolerance", "2", "-o", "d.png").json["boxes"] == [
        [20, 10, 24, 12]
    ]
    assert (8, (255, 0, 0)) in Image.open(tmp_path / "d.png").convert("RGB").getcolors()


def test_diff_owns_up_to_what_it_did_not_compare(run, save):
    for name, last in (("a.gif", "red"), ("b.gif", "blue")):
        save(name, flag(), save_all=True, append_images=[Image.new("RGB", (40, 20), last)])
    for name, level in (("a.png", 0x8001), ("b.png", 0x8002)):
        save(name, Image.new("I;16", (4, 4), level))
    for pair in (("a.gif", "b.gif"), ("a.png", "b.png")):
        assert run("pixels", "diff", *pair).json["certain"] is False
    assert run("pixels", "diff", "a.gif", save("still.gif", flag())).code == 1


def test_lossy_webp_needs_no_converter_for_shapes(run, save):
    sheet = make_sheet("ragged", 1000)
    name = save("sheet.webp", sheet.image, quality=70)
    grid = run("pixels", "grid", name, env={"PATH": ""}).json
    assert (grid["columns"], grid["occupied_per_row"]) == (sheet.columns, sheet.occupied_per_row)
    assert run("pixels", "count", name, env={"PATH": ""}).json["count"] == grid["occupied"]
    assert run("pixels", "count", name, "--color", "f00", env={"PATH": ""}).code == 3


def test_nothing_found_is_exit_1(run, save):
    name = save("blank.png", Image.new("RGBA", (64, 64)))
    assert [run("pixels", command, name).code for command in ("grid", "count")] == [1, 1]


def test_a_large_turned_photo_is_counted_in_upright_pixels(run, save, tmp_path):
    photo, expected = make_photo("even", 1001)
    name = save("big.jpg", photo.resize((photo.width * 5, photo.height * 5), Image.BICUBIC), exif=turned())
    result = run("pixels", "count", name).json
    assert result["count"] == expected
    save("upright.jpg", ImageOps.exif_transpose(Image.open(tmp_path / name)).reduce(5), quality=95)
    for box in run("pixels", "count", "upright.jpg").json["boxes"]:
        assert pytest.approx([5 * side for side in box], abs=25) in result["boxes"]


def test_region_and_min_area_are_in_pixels_of_the_original(run, save):
    image = Image.new("RGB", (4000, 2400), "white")
    for x, side in ((400, 200), (2400, 200), (3200, 80)):
        ImageDraw.Draw(image).rectangle((x, 800, x + side - 1, 800 + side - 1), fill="black")
    result = run(
        "pixels", "count", save("big.jpg", image), "--region", "50%,0,100%,100%", "--min-area", "9000"
    )
    assert result.json["boxes"] == [pytest.approx([2400, 800, 2600, 1000], abs=4)]
