"""pixels.py colors on files with a colour profile, and on large photos."""

import numpy as np
import pytest
from PIL import Image

from support.profiles import SRGB, converted, icc


def channels(color):
    return list(bytes.fromhex(color[1:]))


def test_a_mac_screenshot_gives_the_css_colour_too(run, tmp_path):
    picture = Image.new("RGB", (40, 20), converted((0xE1, 0x1D, 0x48), SRGB, icc()))
    picture.paste((0, 255, 0), (0, 0, 5, 5))
    picture.save(tmp_path / "mac.png", icc_profile=icc())
    result = run("pixels", "colors", "mac.png").json
    assert result["profile"] == "Display P3"
    assert result["colors"] == [
        {"hex": "#cf364c", "share": 0.9688, "srgb": "#e11d48"},
        {"hex": "#00ff00", "share": 0.03125, "srgb": "#00ff00", "outside_srgb": True},
    ]
    point = run("pixels", "colors", "mac.png", "--at", "30,10").json
    assert (point["hex"], point["srgb"], point["colors"][0]["srgb"]) == ("#cf364c", "#e11d48", "#e11d48")
    for name in ("part.png", "part.jpg"):
        run("pixels", "crop", "mac.png", "--region", "20,0,40,20", "-o", name)
        assert Image.open(tmp_path / name).info["icc_profile"] == icc()


def test_a_profile_that_cannot_be_converted_gives_no_srgb(run, tmp_path):
    Image.new("RGB", (4, 4), "red").save(tmp_path / "a.png", icc_profile=icc().replace(b"rXYZ", b"A2B0"))
    result = run("pixels", "colors", "a.png")
    assert result.json["colors"][0]["srgb"] is None and "cannot be converted" in result.err


@pytest.mark.parametrize("name", ["photo.jpg", "photo.bmp"])
def test_a_large_photo_is_sampled_and_says_so(run, tmp_path, name):
    coarse = np.random.default_rng(0).integers((160, 108, 4), (204, 152, 48), (130, 160, 3)).astype("uint8")
    coarse[:, 120:, 2] += 208
    Image.fromarray(coarse).resize((1600, 1300)).save(tmp_path / name)
    result = run("pixels", "colors", name).json
    assert result["sampled"] < 300_000 and "--exact" in result["note"] and result["distinct"] is None
    assert channels(result["tones"][0]["hex"]) == pytest.approx([182, 130, 26], abs=3)
    assert result["tones"][0]["share"] == pytest.approx(0.75, abs=0.02)
    assert "sampled" not in run("pixels", "colors", name, "--region", "0,0,99,99").json
    if name.endswith("bmp"):
        exact = run("pixels", "colors", name, "--exact").json
        assert exact["distinct"] == len(Image.open(tmp_path / name).getcolors(10**6))


def test_a_large_screenshot_is_still_counted_exactly(run, tmp_path):
    picture = Image.new("RGB", (2000, 1200), "white")
    picture.putpixel((7, 7), (1, 2, 3))
    picture.save(tmp_path / "a.png")
    result = run("pixels", "colors", "a.png").json
    assert "sampled" not in result and result["colors"][1]["hex"] == "#010203"
