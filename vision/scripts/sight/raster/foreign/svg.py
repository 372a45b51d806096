"""Recognises an SVG."""


def is_svg(data: bytes) -> bool:
    return data.lstrip().startswith(b"<svg")
