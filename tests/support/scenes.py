"""Seeded pictures of things to count: drawn shapes, and imitations of photos of a table."""

import math
import random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from support.sheets import as_jpeg

METALS = [(190, 190, 195), (150, 150, 150), (200, 165, 80), (170, 105, 65), (115, 75, 55), (215, 210, 195)]
TABLES = [
    (235, 233, 228),
    (205, 200, 190),
    (35, 35, 40),
    (150, 105, 65),
    (195, 160, 115),
    (50, 80, 130),
    (60, 110, 70),
]
DRAWN_KINDS = ["transparent", "flat", "smooth", "jpeg"]
PHOTO_KINDS = [
    "even",
    "uneven",
    "shadows",
    "wood",
    "cloth",
    "specks",
    "touching",
    "tilted",
    "paper",
    "oddments",
    "closeup",
]


def _scatter(rng, count, size, radii, gap, touching=False):
    placed = []
    for _ in range(count * 60):
        radius = rng.uniform(*radii)
        x, y = (rng.uniform(0, side) for side in size)
        if touching and placed and rng.random() < 0.7:
            (a, b, other), angle = rng.choice(placed), rng.uniform(0, 2 * math.pi)
            x, y = a + (radius + other) * math.cos(angle), b + (radius + other) * math.sin(angle)
        inside = radius + 6 < x < size[0] - radius - 6 and radius + 6 < y < size[1] - radius - 6
        clear = all(math.hypot(x - a, y - b) > radius + other + gap for a, b, other in placed)
        if inside and clear and len(placed) < count:
            placed.append((x, y, radius))
    return placed


def _outline(rng, x, y, radius, shape):
    turn = rng.uniform(0, math.pi)
    if shape == "star":
        corners = [(radius * (0.45 if at % 2 else 1), at * math.pi / 5) for at in range(10)]
    elif shape == "bar":
        half = rng.uniform(0.25, 0.6)
        corners = [(radius, angle) for angle in (-half, half, math.pi - half, math.pi + half)]
    else:
        corners = [(radius, 2 * math.pi * at / shape) for at in range(shape)]
    return [
        (x + reach * math.cos(angle + turn), y + reach * math.sin(angle + turn)) for reach, angle in corners
    ]


def make_drawing(kind, seed):
    """Separate shapes, and their number."""
    rng = random.Random(f"{kind} {seed}")
    size, largest = (rng.randint(200, 700), rng.randint(200, 500)), rng.uniform(14, 50)
    placed = _scatter(rng, rng.randint(1, 40), size, (largest * rng.uniform(0.4, 1), largest), gap=6)
    scale = 2 if kind in ("smooth", "jpeg") else 1
    ground = (0, 0, 0, 0) if kind == "transparent" else rng.choice(["white", "black", "#f0ead8", "#102030"])
    image = Image.new("RGBA", (size[0] * scale, size[1] * scale), ground)
    for place in placed:
        color = tuple(rng.sample([rng.randint(90, 160), rng.randrange(256), rng.randrange(256)], 3))
        shape = rng.choice([3, 4, 6, 60, 60, "star", "bar"])
        ImageDraw.Draw(image).polygon(_outline(rng, *(value * scale for value in place), shape), fill=color)
    image = image.resize(size, Image.LANCZOS)
    return (as_jpeg(image, rng.randint(75, 95)) if kind == "jpeg" else image), len(placed)


def _clouds(noise, size, across, down):
    coarse = Image.fromarray(noise.normal(0, 1, (max(2, int(down)), max(2, int(across)))).astype("float32"))
    return np.asarray(coarse.resize(size, Image.BICUBIC))[..., None]


def _cover(size, outlines, blur, offset=(0, 0)):
    mask = Image.new("L", size)
    for outline in outlines:
        ImageDraw.Draw(mask).polygon([(x + offset[0], y + offset[1]) for x, y in outline], fill=255)
    return np.asarray(mask.filter(ImageFilter.GaussianBlur(blur)), "float32")[..., None] / 255


def make_photo(kind, seed, texture=None):
    """Coins or other small things on a table, and their number. `texture` is a grey picture for the table."""
    rng, noise = random.Random(f"{kind} {seed}"), np.random.default_rng(seed)
    width, height = size = rng.choice([(640, 480), (480, 640), (400, 300), (800, 450)])
    largest = min(size) * rng.uniform(0.045, 0.13)
    if kind == "closeup":
        largest *= 2.3
    inset = 0.12 if kind == "paper" else 0
    area = (width * (1 - 2 * inset), height * (1 - 2 * inset))
    gap = -0.5 if kind == "touching" else rng.uniform(4, 12)
    placed = _scatter(rng, rng.randint(3, 25), area, (0.65 * largest, largest), gap, kind == "touching")
    placed = [(x + inset * width, y + inset * height, radius) for x, y, radius in placed]
    shapes = [3, 4, "bar", "bar", "star", 60] if kind == "oddments" else [60]
    outlines = [_outline(rng, *place, rng.choice(shapes)) for place in placed]

    ground = rng.choice(TABLES[3:5] if kind == "wood" else TABLES)
    grain = 0.012 * _clouds(noise, size, 30, 30)
    if kind == "wood":
        grain = grain + rng.uniform(0.04, 0.1) * (
            _clouds(noise, size, 5, height / 4) + _clouds(noise, size, 3, 25)
        )
    if kind == "cloth":
        grain = grain + rng.uniform(0.04, 0.12) * _clouds(
            noise, size, width / rng.uniform(1, 4), height / 2.5
        )
    if texture is not None:
        levels = np.asarray(texture.resize(size), "float32")[..., None]
        grain = (levels / levels.mean() - 1) * rng.uniform(0.2, 0.6)
    scene = (1 + grain) * ground
    if kind == "paper":
        ground, (left, top) = (238, 238, 235), (0.08 * width, 0.08 * height)
        corners = [
            (left, top),
            (width - left, top + 6),
            (width - left, height - top),
            (left + 5, height - top),
        ]
        scene += (ground - scene) * _cover(size, [corners], 0.7)
    reach = largest * (rng.uniform(0.15, 0.4) if kind == "shadows" else rng.uniform(0, 0.1))
    shadow = _cover(
        size, outlines, 1 + reach * rng.uniform(0.1, 0.6), (reach * 0.8, reach * rng.uniform(-0.6, 0.6))
    )
    scene *= 1 - rng.uniform(0.25, 0.55) * shadow

    ys, xs = np.mgrid[:height, :width]
    metals = [metal for metal in METALS if max(abs(a - b) for a, b in zip(metal, ground)) > 35]
    relief = rng.uniform(0.04, 0.16) * _clouds(noise, size, width * 7 / largest, height * 7 / largest).clip(
        -1, 1
    )
    faces = np.zeros_like(scene)
    for x, y, radius in placed:
        near = np.hypot(xs - x, ys - y) < radius + 1.5
        dx, dy = (xs[near] - x) / radius, (ys[near] - y) / radius
        shine = 1 + rng.uniform(-0.2, 0.2) * dx + rng.uniform(-0.2, 0.2) * dy
        rim = rng.uniform(0, 0.25) * np.exp(-(((np.hypot(dx, dy) - 0.87) / 0.04) ** 2))
        faces[near] = ((shine - rim)[:, None] + relief[near]) * rng.choice(metals)
    scene += (faces - scene) * _cover(size, outlines, 0.6)
    if kind == "specks":
        crumbs = _scatter(rng, 60, size, (0.6, max(1.5, largest / 10)), gap=2)
        scene += (rng.choice([20, 240]) - scene) * _cover(
            size, [_outline(rng, *one, 5) for one in crumbs], 0.6
        )

    falloff = rng.uniform(0.4, 0.75) if kind == "uneven" else rng.uniform(0, 0.3)
    distance = np.hypot(xs / width - rng.random(), ys / height - rng.random())[..., None]
    scene = scene * (1.05 - falloff * distance / distance.max()) + noise.normal(
        0, rng.uniform(1, 4), scene.shape
    )
    image = Image.fromarray(scene.clip(0, 255).astype("uint8"))
    if kind == "tilted":
        image = image.resize((width, round(height * rng.uniform(0.7, 0.9))), Image.BICUBIC)
    return as_jpeg(image, rng.randint(70, 92)), len(placed)
