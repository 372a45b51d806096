"""`make lines`: how many drawn lines a real model reads with --raw, and with the default views."""

import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from support.paths import SCRIPTS

PICTURES_PER_KIND = 3
WORDS = re.findall(
    r"\w+",
    "amber basket candle desert engine forest garden hammer island jacket kettle ladder market needle "
    "orange pencil quartz rabbit saddle timber valley window yellow zipper bridge castle dragon mirror",
)


def draw(rng, size, places, font_size, background="white"):
    image = Image.new("RGBA", size, background)
    lines = [f"{' '.join(rng.sample(WORDS, 2))} {rng.randrange(1000, 10000)}" for _ in places]
    for place, line in zip(places, lines):
        ImageDraw.Draw(image).text(place, line, font=ImageFont.load_default(font_size), fill="black")
    return image, lines


def sideways(rng, path):
    image, lines = draw(rng, (500, 400), [(30, 30 + 58 * row) for row in range(6)], 28)
    exif = Image.Exif()
    exif[0x0112] = 6
    image.convert("RGB").transpose(Image.Transpose.ROTATE_90).save(path, "JPEG", quality=90, exif=exif)
    return lines


def transparent(rng, path):
    image, lines = draw(rng, (500, 400), [(30, 30 + 58 * row) for row in range(6)], 28, (0, 0, 0, 0))
    image.save(path, "PNG")
    return lines


def long(rng, path):
    image, lines = draw(rng, (480, 3000), [(30, 30 + 59 * row) for row in range(50)], 20)
    image.convert("RGB").save(path, "PNG")
    return lines


def dense(rng, path):
    places = [(80 + 950 * column, 60 + 130 * row + 31 * column) for column in range(4) for row in range(15)]
    image, lines = draw(rng, (3840, 2160), places, 16)
    image.convert("RGB").save(path, "PNG")
    return lines


def lines_read(path, lines, *flags):
    """Lines that stand in the answer letter for letter, apart from case and spacing."""
    command = [sys.executable, SCRIPTS / "see.py", path, "--mode", "ocr", *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 5):
        sys.exit(done.stderr)
    answer = re.sub(r"\s", "", done.stdout.lower())
    return sum(line.replace(" ", "") in answer for line in lines)


def main():
    print(f"{os.environ.get('VISION_MODEL')}, VISION_MAX_SIDE={os.environ.get('VISION_MAX_SIDE')}")
    print(
        "| Picture | Lines | `--raw` | Default | Pictures where the default is worse |\n|---|--:|--:|--:|--:|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for kind in (sideways, transparent, long, dense):
            counts = []
            for seed in range(PICTURES_PER_KIND):
                path = Path(folder, f"{kind.__name__}{seed}")
                lines = kind(random.Random(path.name), path)
                raw, default = lines_read(path, lines, "--raw"), lines_read(path, lines)
                counts.append((len(lines), raw, default, default < raw))
            print(
                f"| {kind.__name__} | {' | '.join(str(sum(column)) for column in zip(*counts))} |", flush=True
            )


if __name__ == "__main__":
    main()
