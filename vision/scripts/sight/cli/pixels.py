"""pixels.py: measures an image without a model. Each command imports only what it needs."""

from __future__ import annotations

import argparse
import os
import re

from sight.cli.console import Parser, emit_json, note, positive, run
from sight.errors import (
    EXIT_DONE,
    EXIT_NO,
    EXIT_PARTIAL,
    ImageError,
    NoConverterError,
    UsageError,
    VisionError,
)
from sight.files import write_atomically
from sight.raster.image import Box, Color, Image
from sight.runner.images import open_image
from sight.views.boxes import parse_box
from sight.views.source import Source

MAX_LISTED = 200
_PNG_DEPTH_OFFSET = 24


def main() -> int:
    return run(_dispatch)


def _dispatch(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    code: int = options.command(options)
    return code


def _parser() -> Parser:
    parser = Parser(
        prog="pixels.py",
        description="Exact facts about an image, as one line of JSON. Needs no model.",
        epilog="IMAGE is a path, a URL, - for stdin, or an img-... id. BOX is x1,y1,x2,y2 (pixels or %).",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: object, summary: str, *images: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(command=action)
        for image in images:
            sub.add_argument(image.lower(), metavar=image)
        if images:
            sub.add_argument("--page", type=positive, default=1, metavar="N", help="page of a PDF or TIFF")
        return sub

    info = command("info", _info, "format, size, transparency and frames")
    info.add_argument("images", nargs="+", metavar="IMAGE")

    grid = command("grid", _grid, "columns, rows and occupied cells of a sprite sheet or tile set", "IMAGE")
    grid.add_argument("--cell", type=_cell, metavar="WxH", help="the cell size, if you know it")

    count = command("count", _count, "how many separate objects there are, and where", "IMAGE")
    count.add_argument("--color", type=_color, metavar="HEX", help="count only areas of this colour")
    count.add_argument("--min-area", type=positive, metavar="N", help="ignore objects of fewer pixels")

    diff = command("diff", _diff, "whether and where two images differ (exit 1 if they do)", "A", "B")
    diff.add_argument(
        "--tolerance", type=_level, default=0, metavar="N", help="ignore changes of up to N of 255 levels"
    )
    diff.add_argument("-o", "--output", type=_output, metavar="OUT.png", help="draw the changes in red")

    colors = command("colors", _colors, "the commonest colours, or the colour at a point", "IMAGE")
    colors.add_argument("--limit", type=positive, default=8, metavar="N", help="how many to list (default 8)")
    place = colors.add_mutually_exclusive_group()
    place.add_argument("--at", metavar="X,Y", help="one pixel; 0,0 is the top left")

    crop = command("crop", _crop, "save a part of an image, enlarged or blacked out", "IMAGE")
    crop.add_argument("--zoom", type=positive, default=1, metavar="N", help="make each pixel N by N")
    crop.add_argument("--mask", action="append", default=[], metavar="BOX", help="black this out; repeatable")
    crop.add_argument("-o", "--output", type=_output, required=True, metavar="OUT.png", help=".png or .jpg")

    for holder in (count, place, crop):
        holder.add_argument("--region", metavar="BOX", help="only this part of the image")
    return parser


def _cell(text: str) -> tuple[float, float]:
    side = r"\s*(\d{1,6}(?:\.\d+)?)\s*"
    match = re.fullmatch(f"{side}(?:[x×*,]{side})?(?:px)?", text.strip("[] ").lower())
    width, height = (float(match[1]), float(match[2] or match[1])) if match else (0, 0)
    if min(width, height) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a cell size such as 32x48")
    return width, height


def _color(text: str) -> Color:
    digits = text.strip().lower().removeprefix("#").removeprefix("0x")
    if not re.fullmatch("[0-9a-f]{3}|[0-9a-f]{6}([0-9a-f]{2})?", digits):
        raise argparse.ArgumentTypeError(f"{text!r} is not a hex colour such as ff8800")
    red, green, blue = bytes.fromhex(
        digits[:6] if len(digits) > 3 else "".join(2 * digit for digit in digits)
    )
    return red, green, blue


def _level(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 255):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 255")
    return int(text)


def _output(path: str) -> str:
    if not path.lower().endswith((".png", ".jpg", ".jpeg")):
        raise argparse.ArgumentTypeError(f"{path!r} must end in .png or .jpg")
    return path


def _point(text: str, width: int, height: int) -> tuple[int, int]:
    part = r"(-?\d{1,9}(?:\.\d+)?)(%?)"
    match = re.fullmatch(rf"{part}(?:\s*[,，;x]\s*|\s+){part}", text.strip("[]() "))
    if not match:
        raise UsageError(f"{text!r} is not a point", "Write X,Y in pixels, or like 50%,50%.")
    x, y = (
        side - 1 if percent and float(value) == 100 else float(value) * (side / 100 if percent else 1)
        for value, percent, side in ((match[1], match[2], width), (match[3], match[4], height))
    )
    if not (0 <= x < width and 0 <= y < height):
        raise UsageError(f"the point {text} lies outside the picture, which is {width}x{height}")
    return int(x), int(y)


def _region(text: str | None, width: int, height: int) -> Box:
    return (0, 0, width, height) if text is None else parse_box(text, width, height)


def _cut(image: Image, box: Box) -> Image:
    from sight.raster.ops import crop

    return image if box == (0, 0, *image.size) else crop(image, box)


def _decode(source: Source, page: int) -> Image:
    if source.header.frames > 1 and page == 1:
        note(f"{source.name} has {source.header.frames} frames or pages; only the first was used")
    return source.decode(page=page)


def _decode_shapes(source: Source, page: int) -> Image:
    """Decodes for grid and count. If lossy WebP has no converter, its alpha plane is used instead."""
    if source.header.format == "webp" and source.header.has_alpha and page == 1:
        try:
            return _decode(source, page)
        except NoConverterError:
            from sight.measure.backdrop import silhouette
            from sight.raster.decode import decode_alpha

            with source.named_errors():
                alpha = decode_alpha(source.data)
            image = alpha and silhouette(alpha)
            if image is None:
                raise
            return image
    return _decode(source, page)


def _save(image: Image, path: str, *inputs: Source) -> str:
    from sight.raster.encode import encode_jpeg, encode_png

    if path.lower().endswith(".png"):
        data = encode_png(image)
    else:
        from sight.raster.ops import flatten

        data = encode_jpeg(flatten(image, (255, 255, 255)), quality=92)
    path = os.path.expanduser(path)
    write_atomically(path, data, [source.path for source in inputs if source.path])
    return path


def _info(options: argparse.Namespace) -> int:
    failures: list[VisionError] = []
    for argument in options.images:
        try:
            source = open_image(argument)
        except VisionError as error:
            if len(options.images) == 1:
                raise
            failures.append(error)
            note(f"error: {error}")
            emit_json({"source": argument[:300], "error": error.one_line})
            continue
        header = source.header
        emit_json(
            {
                "source": source.name,
                "format": header.format,
                "width": header.width,
                "height": header.height,
                "bytes": len(source.data),
                "has_alpha": header.has_alpha,
                "frames": header.frames,
                "orientation": header.orientation,
            }
        )
    if len(failures) == len(options.images):
        return failures[0].exit_code
    return EXIT_PARTIAL if failures else EXIT_DONE


def _grid(options: argparse.Namespace) -> int:
    from sight.measure.grid.sheet import find_grid

    result = find_grid(_decode_shapes(open_image(options.image), options.page), options.cell)
    emit_json(result)
    return EXIT_DONE if result["occupied"] else EXIT_NO


def _count(options: argparse.Namespace) -> int:
    from sight.measure.count.objects import count_objects, size_needed

    source = open_image(options.image)
    size = source.header.width, source.header.height
    if source.header.format == "jpeg" and options.page == 1:
        image = source.decode(at_least=size_needed(size, _region(options.region, *size)))
    else:
        image = (_decode if options.color else _decode_shapes)(source, options.page)
        size = image.size
    with source.named_errors():
        result = count_objects(image, size, _region(options.region, *size), options.color, options.min_area)
    emit_json(result)
    return EXIT_DONE if result["count"] else EXIT_NO


def _diff(options: argparse.Namespace) -> int:
    from sight.measure.blobs import enclosing
    from sight.measure.diff import Difference

    a, b = open_image(options.a), open_image(options.b)
    same_file = a.data == b.data
    first = a.decode(page=options.page)
    second = first if same_file else b.decode(page=options.page)
    difference = Difference(first, second, options.tolerance)
    boxes = difference.boxes()
    frames = [a.header.frames, b.header.frames]
    result: dict[str, object] = {
        "identical": not boxes and frames[0] == frames[1],
        "changed_pixels": difference.changed_pixels,
        "changed_share": float(f"{difference.changed_pixels / (difference.width * difference.height):.4g}"),
        "boxes": boxes,
        "bounds": enclosing(boxes) if boxes else None,
        "sizes": [first.size, second.size],
        "certain": True,
    }
    if max(frames) > 1:
        result["frames"] = frames
    if result["identical"] and not same_file:
        if max(frames) > 1:
            result.update(certain=False, reason=f"only frame or page {options.page} was compared")
        elif any(one.header.format == "png" and one.data[_PNG_DEPTH_OFFSET] == 16 for one in (a, b)):
            result.update(certain=False, reason="16-bit channels were compared at 8 bits")
    if options.output:
        result["output"] = _save(difference.picture(second), options.output, a, b)
    emit_json(result)
    return EXIT_DONE if result["identical"] else EXIT_NO


def _colors(options: argparse.Namespace) -> int:
    from sight.measure.colors import color_at, describe_colors

    image = _decode(open_image(options.image), options.page)
    if options.at is None:
        part = _cut(image, _region(options.region, *image.size))
        emit_json(describe_colors(part, min(options.limit, MAX_LISTED)))
    else:
        point = _point(options.at, *image.size)
        color = color_at(image, *point)
        emit_json({"at": point, "hex": color, "colors": [{"hex": color, "share": 1.0}]})
    return EXIT_DONE


def _crop(options: argparse.Namespace) -> int:
    from sight.raster.limits import MAX_PIXELS
    from sight.raster.ops import fill, zoom

    source = open_image(options.image)
    image = _decode(source, options.page)
    box = _region(options.region, *image.size)
    masks = [parse_box(mask, *image.size) for mask in options.mask]
    for mask in masks:
        image = fill(image, mask)
    image = _cut(image, box)
    if options.zoom > 1:
        if image.width * image.height * options.zoom**2 > MAX_PIXELS:
            raise ImageError(
                f"--zoom {options.zoom} would exceed the limit of {MAX_PIXELS:,} pixels",
                "Give a smaller --region or --zoom.",
            )
        image = zoom(image, options.zoom)
    output = _save(image, options.output, source)
    emit_json({"output": output, "width": image.width, "height": image.height, "region": box, "masks": masks})
    return EXIT_DONE
