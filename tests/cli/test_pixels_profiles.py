"""diff and count on Display P3 files, as a Mac saves its screenshots."""

import io

import pytest
from PIL import Image, ImageCms, ImageDraw

from support.profiles import ADOBE, SRGB, converted, icc
from support.screens import screen

P3 = icc()


@pytest.fixture
def save(tmp_path):
    def save(name, image, profile=None):
        if profile:
            image = ImageCms.profileToProfile(image, io.BytesIO(SRGB), io.BytesIO(profile))
        image.save(tmp_path / name, icc_profile=profile)
        return name

    return save


def with_gradient(**edits):
    image = screen(**edits)
    for y in range(220, 400):
        image.paste((20, 60 + y // 4, 230), (0, y, 130, y + 1))
    return image


@pytest.mark.parametrize(
    "profiles", [(None, P3), (P3, None), (P3, icc(primaries=ADOBE))], ids=["b", "a", "both"]
)
def test_another_profile_is_no_change(run, save, profiles):
    files = [save(name, with_gradient(), profile) for name, profile in zip(("a.png", "b.png"), profiles)]
    explained, plain = run("pixels", "diff", *files, "--explain"), run("pixels", "diff", *files)
    assert (explained.code, explained.json["changes"], plain.code) == (0, [], 1)
    assert "profiles differ" in explained.json["reason"] and "profiles differ" in plain.json["reason"]


def test_a_recolouring_is_given_in_srgb(run, save):
    files = save("a.png", screen(fill="#00bcd4")), save("b.png", screen(fill="#8050c0"), P3)
    (change,) = run("pixels", "diff", *files, "--explain").json["changes"]
    assert change["from"] == "#00bcd4"
    assert list(bytes.fromhex(change["to"][1:])) == pytest.approx([0x80, 0x50, 0xC0], abs=1)


def test_equal_values_under_another_profile_are_other_colours(run, save, tmp_path):
    screen().save(tmp_path / "b.png", icc_profile=P3)
    result = run("pixels", "diff", save("a.png", screen()), "b.png", "--explain")
    assert {change["kind"] for change in result.json["changes"]} == {"recolored"}


@pytest.mark.parametrize("stored", [False, True])
def test_count_takes_the_css_colour_or_the_stored_one(run, save, stored):
    image = Image.new("RGB", (250, 50), "white")
    for at, color in enumerate(["red", "blue", "red", "orange", "red"]):
        ImageDraw.Draw(image).ellipse((50 * at + 10, 10, 50 * at + 40, 40), color)
    color = bytes(converted((255, 0, 0), SRGB, P3)).hex() if stored else "ff0000"
    result = run("pixels", "count", save("a.png", image, P3), "--color", color).json
    assert (result["count"], result["certain"]) == (3, True)
