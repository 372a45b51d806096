"""Made-up screen recordings, as lists of Pillow pictures, and the files that hold them."""

import io
import math
import random
import shutil
import subprocess

import pytest
from PIL import Image, ImageDraw, ImageFont

FONT = ImageFont.load_default(14)
WORDS = ["order", "invoice", "total", "customer", "shipped", "pending", "address", "amount", "review"]


def page(size=(640, 400), seed=0, dark=False):
    chance = random.Random(seed)
    picture = Image.new("RGB", size, "#15181d" if dark else "white")
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, 0, size[0], 36), "#1e3a8a")
    draw.text((12, 10), f"Page {seed}", "white", FONT)
    for top in range(50, size[1] - 90, 22):
        line = " ".join(chance.choices(WORDS, k=size[0] // 130))
        draw.text((16, top), line, "#d0d4da" if dark else "#222222", FONT)
    return picture


def with_message(picture, text="Error 502: upload failed", color="#b91c1c", fill=None):
    picture = picture.copy()
    draw, top = ImageDraw.Draw(picture), picture.height - 50
    if fill:
        draw.rectangle((10, top - 8, 300, top + 24), fill)
    draw.text((20, top), text, color, FONT)
    return picture


def with_pointer(picture, step, speed=9):
    picture = picture.copy()
    x = picture.width * (0.45 + 0.35 * math.sin(step * speed / picture.width * 2))
    y = picture.height * (0.45 + 0.3 * math.cos(step * speed / picture.width * 3))
    outline = [(0, 0), (0, 17), (4, 13), (7, 20), (10, 19), (7, 12), (12, 12)]
    ImageDraw.Draw(picture).polygon([(x + dx, y + dy) for dx, dy in outline], "black", "white")
    return picture


def with_spinner(picture, step, side=28):
    picture = picture.copy()
    left, top = picture.width - side - 20, 60
    ImageDraw.Draw(picture).arc(
        (left, top, left + side, top + side), step * 40, step * 40 + 270, "#2563eb", max(3, side // 9)
    )
    return picture


def animation(frames, format="GIF", milliseconds=100, **options):
    file = io.BytesIO()
    frames[0].save(file, format, save_all=True, append_images=frames[1:], duration=milliseconds, **options)
    return file.getvalue()


def ffmpeg(*arguments, stdin=b""):
    program = shutil.which("ffmpeg") or pytest.skip("needs ffmpeg")
    subprocess.run([program, "-v", "error", "-y", *map(str, arguments)], input=stdin, check=True)


def video(frames, path, *options, rate=10):
    """Writes `path`, whose ending chooses the container."""
    size = "{}x{}".format(*frames[0].size)
    codec = "libvpx -deadline realtime -b:v 1M" if path.suffix == ".webm" else "libx264 -preset veryfast"
    ffmpeg(
        *f"-f rawvideo -pix_fmt rgb24 -s {size} -r {rate} -i - -pix_fmt yuv420p -c:v {codec}".split(),
        *options,
        path,
        stdin=b"".join(frame.tobytes() for frame in frames),
    )
    return path.read_bytes()
