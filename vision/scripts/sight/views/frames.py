"""The views of an animation or a recording: one for each frame at which the picture changes."""

from __future__ import annotations

from sight.raster import ops
from sight.views.boxes import format_box, parse_box
from sight.views.picture import Picture
from sight.views.plan import ViewPlan
from sight.views.sizes import PictureLimit
from sight.views.source import Source
from sight.views.timeline import TimedFrame, choose_frames
from sight.views.view import View

MOST_FRAMES = 12
_SMALL_SCALE = 0.6  # ordinary screen text is hard to read below this


def plan_frames(source: Source, limit: PictureLimit | None, region: str | None, budget: int) -> ViewPlan:
    timeline = choose_frames(source, MOST_FRAMES, region)
    picture = Picture(source, limit, budget=budget)
    box = parse_box(region, picture.width, picture.height) if region else picture.box

    def view_of(frame: TimedFrame) -> View:
        image = picture.opaque(ops.crop(frame.image, box))
        label = f"frame {frame_title(frame.number, frame.seconds, timeline.total)}"
        scale = picture.enlargement(image.size) if region else 1
        # A share of the budget lets all frames go in one request, but it is not worth their sharpness.
        view = picture.render(image, box, label, scale, budget // len(timeline.frames))
        if view.scale < 0.95 * min(scale, picture.largest_scale(image.size)):
            view = picture.render(image, box, label, scale)
        view.page = frame.number
        return view

    views = list(map(view_of, timeline.frames))
    notes = [
        *source.notes,
        timeline.note,
        *dict.fromkeys(note for note in picture.notes if "flatten" in note),
    ]
    notes += [f"region {format_box(box)}"] if region else []
    if views[0].scale < _SMALL_SCALE:
        notes.append(
            f"shrunk to {views[0].scale:.0%}: for small text, add --region, or --pages N for one frame"
        )
    plan = ViewPlan(views[-1], views, notes)
    plan.moving, plan.skipped_changes = True, timeline.skipped_changes
    return plan


def frame_title(number: int, seconds: float, total: int) -> str:
    return f"{number} of {total}, at {seconds:g} s"
