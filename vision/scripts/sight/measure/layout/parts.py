"""What a screen is made of. All lengths here are in the picture's pixels."""

from __future__ import annotations

from typing import NamedTuple

from sight.raster.image import Box

LEFT, TOP, RIGHT, BOTTOM = range(4)  # sides, in the order of a box


class Border(NamedTuple):
    width: int
    color: bytes


class Fill(NamedTuple):
    """`kind` is flat, shaded (one colour, with shadows on it), gradient, photo, graphic or transparent."""

    kind: str
    color: bytes  # the middle one, where there are several
    ends: tuple[bytes, ...] = ()  # of a gradient
    angle: int | None = None  # of a linear gradient, as CSS counts it

    @property
    def is_uneven(self) -> bool:
        return self.kind == "gradient" and self.angle is None


class ScreenPart:
    def __init__(self, box: Box) -> None:
        self.box = box
        self.parent: LayoutBlock | None = None

    @property
    def width(self) -> int:
        return self.box[RIGHT] - self.box[LEFT]

    @property
    def height(self) -> int:
        return self.box[BOTTOM] - self.box[TOP]


class LayoutBlock(ScreenPart):
    """A filled or outlined box. As in CSS, its box and its radii include the borders."""

    def __init__(self, box: Box, fill: Fill) -> None:
        super().__init__(box)
        self.fill = fill
        self.borders: list[Border | None] = [None] * 4
        self.radii = [0.0] * 4  # clockwise from the top left
        self.shadow = False
        self.boxlike = True  # false if others cover much of its outline
        self.irregular = False  # the box only bounds a shape of another kind
        self.children: list[ScreenPart] = []

    @property
    def inner(self) -> Box:
        left, top, right, bottom = (border.width if border else 0 for border in self.borders)
        return self.box[LEFT] + left, self.box[TOP] + top, self.box[RIGHT] - right, self.box[BOTTOM] - bottom

    def drop_border(self, side: int) -> None:
        edges = list(self.box)
        edges[side] = self.inner[side]
        self.box = edges[0], edges[1], edges[2], edges[3]
        self.borders[side] = None


class Stroke(ScreenPart):
    """An icon or a dividing line: a box and its strongest colour."""

    def __init__(self, box: Box, color: bytes) -> None:
        super().__init__(box)
        self.color = color


class LayoutText(ScreenPart):
    """Words of one colour and size on one line. The box is that of their ink."""

    def __init__(
        self, box: Box, color: bytes, background: bytes, size: float, stem: float, baseline: int
    ) -> None:
        super().__init__(box)
        self.color = color
        self.background = background
        self.size = size
        self.stem = stem  # the mean thickness of its strokes
        self.baseline = baseline
        self.words: str | None = None
        self.confidence: float | None = None
