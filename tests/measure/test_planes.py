"""The big-integer shortcuts, against plain loops."""

import random

import pytest

from sight.errors import ImageError
from sight.measure import blobs, planes
from sight.measure.bitmap import Canvas, lobes
from sight.measure.blobs import find_blobs, pack, unpack


@pytest.mark.parametrize(
    ("fast", "plain"),
    [
        (planes.distance, lambda a, b: abs(a - b)),
        (planes.excess, lambda a, b: max(0, a - b)),
        (planes.average, lambda a, b: (a + b) // 2),
        (planes.both, lambda a, b: a & b),
        (lambda a, b: planes.maximum([a, b]), max),
        (lambda a, b: planes.minimum([a, b]), min),
    ],
)
def test_every_pair_of_bytes(fast, plain):
    pairs = [(a, b) for a in range(256) for b in range(256)]
    random.Random(1).shuffle(pairs)
    first, second = map(bytes, zip(*pairs))
    assert fast(first, second) == bytes(map(plain, first, second))


def test_bits_pack_unpack_and_count():
    mask = bytes(random.Random(2).choices([0, 255], k=999))
    assert unpack(pack(mask), 999) == mask
    assert blobs.count_bits(pack(mask)) == blobs._count_bits(pack(mask)) == mask.count(255)


SIDES = [(1, 0), (-1, 0), (0, 1), (0, -1)]
CORNERS = [(1, 1), (1, -1), (-1, 1), (-1, -1)]


def flood(start, allowed, steps):
    reached, todo = set(start), list(start)
    while todo:
        x, y = todo.pop()
        new = {(x + dx, y + dy) for dx, dy in steps} & allowed - reached
        reached |= new
        todo += new
    return reached


def points(blob):
    return frozenset((x, y) for y, start, end in blob.runs for x in range(start, end))


@pytest.mark.parametrize("seed", range(40))
def test_blobs_and_holes_of_random_masks(seed):
    rng = random.Random(seed)
    width, height, density = rng.randint(1, 33), rng.randint(1, 24), rng.uniform(0.2, 0.7)
    every = [(x, y) for y in range(height) for x in range(width)]
    lit = {point for point in every if rng.random() < density}
    canvas = Canvas(width, height)
    bits = canvas.from_mask(bytes(point in lit for point in every))

    found = canvas.blobs(bits)
    assert set(map(points, found)) == {frozenset(flood([point], lit, SIDES + CORNERS)) for point in lit}
    for blob in found[:3]:
        assert {point for point in every if blob.contains(*point)} == points(blob)
        assert blob.area == len(points(blob))

    dark = set(every) - lit
    outside = flood([(x, y) for x, y in dark if x in (0, width - 1) or y in (0, height - 1)], dark, SIDES)
    assert canvas.to_mask(canvas.fill_holes(bits)) == bytes(255 * (point not in outside) for point in every)
    grown = {(x + dx, y + dy) for x, y in lit for dx, dy in SIDES} | lit
    assert canvas.to_mask(canvas.grow(bits)) == bytes(255 * (point in grown) for point in every)


def test_lobes_of_two_touching_discs():
    rows = [
        pack(bytes(min((x - cx) ** 2 for cx in (25, 64)) + (y - 25) ** 2 <= 400 for x in range(90)))
        for y in range(50)
    ]
    discs, made_of_discs = lobes(*find_blobs(rows), solid=False)
    assert made_of_discs
    assert sorted(discs) == [pytest.approx((x, 25, 20), abs=2) for x in (25, 64)]


def test_too_much_detail_is_refused(monkeypatch):
    monkeypatch.setattr(blobs, "MAX_RUNS", 100)
    with pytest.raises(ImageError, match="too much fine detail"):
        find_blobs([0x55555555] * 50)
