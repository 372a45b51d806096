import numpy as np
import pytest
from PIL import Image

from sight.measure import colors
from sight.measure.colors import describe_colors, main_colors
from support.sheets import pixels


def test_shares_are_of_all_pixels_and_hidden_colours_are_one():
    image = Image.new("RGBA", (10, 10), (18, 52, 86, 255))
    image.paste((255, 0, 0, 128), (0, 0, 10, 2))
    image.paste((1, 2, 3, 0), (0, 2, 5, 5))
    image.paste((9, 9, 9, 0), (5, 2, 10, 5))
    assert describe_colors(pixels(image), 8) == {
        "colors": [{"hex": "#123456", "share": 0.5}, {"hex": "#ff000080", "share": 0.2}],
        "transparent": 0.3,
        "distinct": 2,
    }


def test_one_odd_pixel_is_not_rounded_away():
    image = Image.new("L", (1000, 1000), 200)
    image.putpixel((5, 5), 0)
    assert main_colors(pixels(image)) == [
        {"hex": "#c8c8c8", "share": 0.9999},
        {"hex": "#000000", "share": 1e-6},
    ]


def test_a_photo_gets_tones_and_its_shares_stay_exact(monkeypatch):
    monkeypatch.setattr(colors, "MAX_DISTINCT", 5000)
    noise = np.random.default_rng(0).integers((210, 110, 0), (250, 150, 40), (200, 200, 3)).astype("uint8")
    noise[150:170] = 7
    result = describe_colors(pixels(Image.fromarray(noise)), 3)
    assert result["colors"][0] == {"hex": "#070707", "share": 0.1}
    assert result["distinct"] is None
    tone = result["tones"][0]
    assert list(bytes.fromhex(tone["hex"][1:])) == pytest.approx([230, 130, 20], abs=1)
    assert tone["share"] == 0.9
