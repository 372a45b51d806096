import json

import numpy as np
from PIL import Image

from sight.views.drawing import DIGITS, draw_number
from support.endpoint import failure
from support.pictures import locator

KEY = "sk-test-0123456789abcdef"


def _pixels(digits):
    image = draw_number(digits)
    return np.array(Image.frombytes("L", image.size, b"".join(image.rows))).astype(int)


def sighted(request):
    """Matches each digit's place against every digit drawn there, and finds red rectangles."""
    if "number" not in request.prompt:
        return locator("y first")(request)
    seen = np.array(request.pictures[0].convert("L")).astype(int)
    errors = {digit: np.abs(_pixels(digit * 5) - seen).sum(axis=0) for digit in DIGITS}
    places = [slice(60 + 63 * place, 123 + 63 * place) for place in range(5)]
    return "".join(min(DIGITS, key=lambda digit: errors[digit][place].sum()) for place in places)


def test_shows_each_setting_with_its_origin_and_proves_sight(run, endpoint, home):
    home.mkdir()
    (home / "settings.json").write_text(json.dumps({"env": {"VISION_TIMEOUT": 30}}))
    endpoint.reply(sighted)
    result = run("see", "--doctor", env={"VISION_API_KEY": KEY, "VISION_APIKEY": KEY})
    assert result.code == 0
    assert "VISION_MODEL = test-model (from the environment)" in result.out
    assert f"VISION_TIMEOUT = 30 (from {home / 'settings.json'})" in result.out
    assert "sight: ok" in result.out and "boxes: ok, y1,x1,y2,x2" in result.out
    assert KEY not in result.out + result.err


def test_a_model_that_only_pretends_fails_on_fresh_pictures(run, endpoint):
    endpoint.reply("The number is 12345.")
    results = [run("see", "--doctor") for _ in range(2)]
    assert [result.code for result in results] == [4, 4]
    assert "Set VISION_MODEL to a vision model" in results[0].out
    assert len({request.files[0] for request in endpoint.requests}) > 1


def test_names_the_fix(run, endpoint):
    endpoint.reply(failure(401, "Unauthorized"))
    assert "fix: Set VISION_API_KEY" in run("see", "--doctor").out
    unset = run("see", "--doctor", env={"VISION_MODEL": None})
    assert unset.code == 2 and "VISION_MODEL = not set" in unset.out
