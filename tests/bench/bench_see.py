"""see.py from command to answer, against a loopback server that answers at once."""

import itertools
import tempfile
from pathlib import Path

from bench.harness import Row, median_seconds, peak_megabytes, process
from support.endpoint import Endpoint
from support.paths import CORPUS, SCRIPTS

NEEDS_CORPUS = True

BARE_POST = """
import base64, json, sys, urllib.request
url = "data:image/png;base64," + base64.b64encode(open(sys.argv[1], "rb").read()).decode()
content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "What is this?"}]
body = json.dumps({"model": "m", "messages": [{"role": "user", "content": content}]}).encode()
request = urllib.request.Request(sys.argv[2], body, {"Content-Type": "application/json"})
print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"])
"""

PILLOW_TURN = """
import io, sys
from PIL import Image, ImageOps
image = ImageOps.exif_transpose(Image.open(sys.argv[1]))
image.thumbnail((1600, 1600))
image.save(io.BytesIO(), "JPEG", quality=85)
"""


def ratio(job, ours, peer, at_most):
    return Row(job, ours / peer, "x peer", at_most, detail=f"{ours * 1000:.0f} ms against {peer * 1000:.0f}")


def rows():
    with Endpoint(keep_requests=False) as endpoint, tempfile.TemporaryDirectory() as folder:
        settings = {**endpoint.settings, "VISION_HOME": Path(folder, "home")}
        numbers = itertools.count()

        def see(image):
            """A question never asked before, so each run misses the cache and writes to the store."""
            return lambda: process(
                SCRIPTS / "see.py", image, f"What is this {next(numbers)}?", env=settings
            )()

        for name in ("text_1080.png", "dashboard_1080.png"):
            image = CORPUS / "bench" / name
            bare = process("-c", BARE_POST, image, f"{endpoint.origin}/v1/chat/completions")
            yield ratio(f"{name} untouched; a bare post", *median_seconds(see(image), bare, rounds=41), 1.25)

        photo = CORPUS / "bench" / "photo_12mp_rotated.jpg"
        yield ratio(
            "sideways 12 MP photo; Pillow",
            *median_seconds(see(photo), process("-c", PILLOW_TURN, photo), rounds=7),
            5,
        )
        peak = peak_megabytes(SCRIPTS / "see.py", photo, "--no-cache", env=settings)
        yield Row("the same, peak over a bare interpreter", peak - peak_megabytes("-c", "pass"), "MB", 64)
