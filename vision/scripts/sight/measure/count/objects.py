"""How many separate objects a picture shows."""

from __future__ import annotations

from heapq import nlargest
from math import ceil

from sight.measure import planes
from sight.measure.backdrop import NEARLY, Backdrop, distance_from, on_color, on_transparency
from sight.measure.blobs import Count, box_area
from sight.measure.count.shapes import count_shapes, examine, find_shapes, without_specks
from sight.raster import ops
from sight.raster.image import Box, Color, Image
from sight.raster.resize import resize

MAX_LISTED = 200
DETAILED_SIDE = 1000  # photos and other noisy pictures are reduced to no less than this
_TOLERANCES = (8, 40, 64, 96)  # for --color, in levels of any channel
_SMALLEST_PHOTO = 32


def size_needed(size: tuple[int, int], region: Box) -> int:
    """The long side at which to decode a photo of `size`, so that `region` keeps enough detail."""
    return ceil(DETAILED_SIDE * max(size) / max(region[2] - region[0], region[3] - region[1]))


def count_objects(
    image: Image,
    size: tuple[int, int] | None = None,
    region: Box | None = None,
    color: Color | None = None,
    min_area: int | None = None,
) -> dict[str, object]:
    """`image` may be a reduced copy. `region`, `min_area` and the boxes are in pixels of `size`."""
    width, height = size or image.size
    region = region or (0, 0, width, height)
    if region != (0, 0, width, height):
        x, y = image.width / width, image.height / height
        image = ops.crop(
            image, (int(region[0] * x), int(region[1] * y), ceil(region[2] * x), ceil(region[3] * y))
        )
    wide, high = region[2] - region[0], region[3] - region[1]
    least = min_area / (wide * high) if min_area else None

    backdrop = on_transparency(image) or on_color(image)
    if (backdrop is None or backdrop.noisy) and max(image.size) > 2 * DETAILED_SIDE:
        image = _reduced(image, DETAILED_SIDE)
        backdrop = on_color(image)
    background = backdrop.name if backdrop else "uneven"
    if color:
        tally = _of_color(image, backdrop, color, _in_pixels(least, image))
    else:
        tally, image = _of_any_color(image, backdrop, least)

    x, y = wide / image.width, high / image.height
    boxes = [
        (
            region[0] + max(0, int(left * x)),
            region[1] + max(0, int(top * y)),
            region[0] + min(wide, ceil(right * x)),
            region[1] + min(high, ceil(bottom * y)),
        )
        for left, top, right, bottom in tally.boxes
    ]
    result: dict[str, object] = {
        "count": len(boxes),
        "boxes": sorted(boxes, key=lambda box: (box[1], box[0]))[:MAX_LISTED],
        "background": background,
        "certain": tally.doubt is None,
    }
    if len(boxes) > MAX_LISTED:
        result["boxes_omitted"] = len(boxes) - MAX_LISTED
    if tally.doubt:
        result["reason"] = tally.doubt
        result["alternative"] = None if tally.other in (None, len(boxes)) else {"count": tally.other}
    return result


def _in_pixels(share: float | None, image: Image) -> float | None:
    return share and round(share * image.width * image.height, 3)


def _reduced(image: Image, side: int) -> Image:
    image = ops.flatten(image, (128, 128, 128)) if image.mode == "RGBA" else image
    scale = side / max(image.size)
    return resize(image, ceil(image.width * scale), ceil(image.height * scale)) if scale < 1 else image


def _of_any_color(image: Image, backdrop: Backdrop | None, least: float | None) -> tuple[Count, Image]:
    """The tally, and the copy of the picture that its boxes are in."""
    flat, trusted = None, False
    if backdrop and (not backdrop.noisy or backdrop.border_share > 0.7):
        flat = _on_backdrop(backdrop, _in_pixels(least, image))
        drawn = backdrop.color is None or not (flat.doubt or backdrop.noisy) or not _shaded(image, flat)
        if drawn and backdrop.steady:
            return flat, image
        trusted = flat.doubt is None and (drawn or backdrop.steady)

    from sight.measure.count.photo import WORKING_SIDE, count_in_photo

    small = _reduced(image, WORKING_SIDE)
    if min(small.size) < _SMALLEST_PHOTO:
        return Count(
            flat.boxes if flat else [], "the background is not plain, and the picture is very small"
        ), image
    tally = count_in_photo(small, _in_pixels(least, small))
    if flat and trusted and len(flat.boxes) == len(tally.boxes):
        return flat, image
    if flat and trusted and backdrop and backdrop.steady and tally.doubt:
        return Count(flat.boxes, "outlines give another count than colour does", len(tally.boxes)), image
    if flat and not tally.boxes:
        return Count(flat.boxes, flat.doubt or tally.doubt, 0), image
    if flat and tally.other in (None, len(tally.boxes)):
        tally.other = len(flat.boxes)
    return tally, small


def _shaded(image: Image, tally: Count) -> bool:
    """Whether the largest shapes have the varied levels of a photo, not the fills of a drawing."""
    step, channel = image.channels, min(1, image.channels - 1)
    varied = total = 0
    for left, top, right, bottom in nlargest(10, tally.boxes, key=box_area):
        inset = (right - left) // 4
        for y in range((3 * top + bottom) // 4, (top + 3 * bottom) // 4, 1 + (bottom - top) // 16):
            line = image.rows[y][(left + inset) * step + channel : (right - inset) * step : step]
            varied += sum(1 < abs(a - b) <= NEARLY for a, b in zip(line, line[2:]))
            total += len(line)
    return varied > 0.35 * total


def _on_backdrop(backdrop: Backdrop, min_area: float | None) -> Count:
    firm = backdrop.noise + NEARLY if backdrop.color else 100
    tally = count_shapes(backdrop.image, backdrop.distance, backdrop.noise, firm, min_area)
    if tally.doubt:
        return tally
    if backdrop.color and backdrop.border_share < 0.5:
        return Count(tally.boxes, "much of the border is not background, so the background colour is a guess")
    if backdrop.noisy:
        smallest = min(map(box_area, tally.boxes), default=0)
        least = max(30, min_area or smallest / 5)
        faint = sum(blob.area > least for blob in find_shapes(backdrop.distance, backdrop.noise // 2))
        if faint > len(tally.boxes) or not tally.boxes:
            return Count(tally.boxes, "faint shapes may be lost in the noise of the background", faint)
    return tally


def _of_color(image: Image, backdrop: Backdrop | None, color: Color, min_area: float | None) -> Count:
    """Areas of this colour, or failing any, of the nearest that could go by the same name."""
    noisy = backdrop is None or backdrop.noisy
    nearness = [row.translate(planes.NEGATIVE) for row in distance_from(image, color)]
    if image.mode == "RGBA":
        nearness = [
            planes.both(row, planes.above(alpha, 63))
            for row, alpha in zip(nearness, ops.alpha_plane(image).rows)
        ]
    tolerances = _TOLERANCES[noisy:]
    if backdrop and backdrop.color:  # a loose match must not swallow the background
        gap = max(abs(a - b) for a, b in zip(color, backdrop.color * 3))
        tolerances = tuple(level for level in tolerances if level < gap) or (gap // 2,)
    readings = (without_specks(find_shapes(nearness, 254 - level), min_area, noisy) for level in tolerances)
    for tolerance, (shapes, specks) in zip(tolerances, readings):
        if not shapes:
            continue
        tally = examine(shapes, specks)
        smallest = min(shape.area for shape in shapes)
        looser = sum(shape.area > smallest / 2 for shape in next(readings, (shapes, 0))[0])
        if tolerance > tolerances[0]:
            return Count(
                tally.boxes, f"nothing has this colour; these are within {tolerance} levels of it", 0
            )
        if tally.doubt is None and looser != len(shapes):
            return Count(tally.boxes, "the count changes when similar colours are let in", looser)
        if tally.doubt is None and backdrop is None:
            return Count(tally.boxes, "in a photo, light and shade change an object's colour")
        return tally
    return Count([], "in a photo, light and shade change an object's colour" if backdrop is None else None)
