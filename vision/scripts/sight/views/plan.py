"""Decides what is sent for a source: the file itself, one fitted view, or an overview and tiles."""

from __future__ import annotations

from sight.views.boxes import format_box, parse_box
from sight.views.sizes import BYTE_BUDGET, PictureLimit
from sight.views.source import Source
from sight.views.untouched import file_view, fits_as_it_is, needs_no_work
from sight.views.view import View


class ViewPlan:
    def __init__(self, overview: View, tiles: list[View], notes: list[str]) -> None:
        self.overview = overview
        self.tiles = tiles  # empty when the overview can be read
        self.notes = notes
        self.moving = False  # the tiles are frames of an animation, and the overview is the last of them
        self.skipped_changes = 0  # frames that differ visibly, and that there was no room for

    @property
    def views(self) -> list[View]:
        return self.tiles if self.moving else [self.overview, *self.tiles]


def plan_raw(source: Source) -> ViewPlan:
    private = ", with its private metadata" if source.header.private else ""
    view = file_view(source)
    view.may_shrink = False
    return ViewPlan(view, [], [*source.notes, f"sent raw{private}"])


def plan_views(
    source: Source,
    limit: PictureLimit | None,
    region: str | None = None,
    page: int = 1,
    wide_lines: str = "cut",
    budget: int = BYTE_BUDGET,
    canvas: tuple[int, int] | None = None,
) -> ViewPlan:
    """With a `canvas`, every view is padded to exactly that size."""
    if source.url:
        return ViewPlan(View.of_url(source.url), [], ["passed on as a URL"])
    if not (region or canvas) and needs_no_work(source, limit, budget):
        return ViewPlan(file_view(source), [], [*source.notes, "sent as it is"])

    from sight.views.legible import make_legible
    from sight.views.picture import Picture

    picture = Picture(source, limit, page, budget, canvas)
    overview = picture.cut(parse_box(region, picture.width, picture.height)) if region else picture.whole()
    tiles: list[View] = []
    fits = not (region or canvas) and fits_as_it_is(source, limit, budget)
    unchanged = fits and overview.scale == 1 and not picture.flattened
    if not unchanged and overview.mime != "image/webp":
        overview, tiles = make_legible(picture, overview, wide_lines)
    notes = [*source.notes, *picture.notes, *_changes(source, overview, tiles, bool(region))]
    return ViewPlan(overview, tiles, notes or ["sent as it is"])


def _changes(source: Source, overview: View, tiles: list[View], is_region: bool) -> list[str]:
    size = f"{overview.width}x{overview.height}"
    sent_as = overview.mime.partition("/")[2]
    changes = [f"region {format_box(overview.box)}"] if is_region else []
    if overview.trimmed:
        changes = [f"empty margins trimmed to {format_box(overview.box)}"]
    if sent_as != source.header.format:
        changes.append(f"converted to {sent_as.upper()}")
    if tiles:
        enlarged = (
            f", enlarged {tiles[0].scale:.2g}x" if tiles[0].scale > 1.05 and not tiles[0].folded else ""
        )
        wrapped = ", long lines wrapped" if any(tile.folded for tile in tiles) else ""
        changes.append(
            f"cut into {len(tiles)} tile{'s' * (len(tiles) > 1)}{enlarged}{wrapped}; overview {size}"
        )
    elif overview.scale != 1:
        changes.append(f"{'enlarged' if overview.scale > 1 else 'fitted'} to {size}")
    elif overview.content != (overview.width, overview.height):
        changes.append(f"padded to {size}")
    elif not changes and not source.header.portable and sent_as != "webp":
        changes.append(f"converted to a plain {sent_as.upper()}")
    return changes
