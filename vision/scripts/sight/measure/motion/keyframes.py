"""Chooses the few frames that tell most about a recording, in one pass and in bounded memory."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from sight.measure.motion.changes import FrameDifference, own_boxes
from sight.measure.motion.events import (
    LARGE,
    MINOR,
    SMALL,
    FrameChange,
    find_changes,
    grown,
    is_word,
    long_side,
)
from sight.raster.boxes import box_area, enclosing, shared_area
from sight.raster.image import Box, Image
from sight.raster.ops import crop

_HELD_SECONDS = 0.3  # a picture that stays this long was meant to be seen
_SAMPLE_SECONDS = 1.0  # in continuous motion, one frame this often stands for the rest
_DRIFT_SECONDS = 0.5  # how often to look for a change too gradual to show between frames
_SPARE_CANDIDATES = 48


class Rank(IntEnum):
    """Places go to the higher ranks first."""

    REPEAT = 0  # a return to an earlier picture
    PASSING = 1  # part of a scroll or a fade
    SMALL = 2  # an icon, a digit, a faint change, or one that built up slowly
    SAMPLE = 3
    HELD = 4
    RED = 5  # held, and redder than what came before, as errors are
    BRIEF = 6  # it came and went, so no other frame shows it
    FIRST = 7


class Keyframes(NamedTuple):
    numbers: list[int]
    skipped: int  # frames that show something new, and got no place
    minor: int  # frames left out in which only a pointer, a spinner or the like changed


class _Candidate:
    def __init__(self, change: FrameChange, rank: Rank) -> None:
        self.change = change
        self.number = change.number
        self.rank = rank
        self.repeats = 0  # the number of the frame that it looks like


def choose_keyframes(frames: Iterable[tuple[int, float, Image]], most: int, small: int) -> Keyframes:
    """`frames` are reduced, each with its number and time. `small` is the span of a pointer in them."""
    chooser = _Chooser(most, small)
    for candidate in chooser.ranked(find_changes(frames, small)):
        chooser.add(candidate)
    return chooser.result()


class _Chooser:
    def __init__(self, most: int, small: int) -> None:
        self._most = most
        self._small = small
        self._pool: list[_Candidate] = []
        self._seen: dict[int, int] = {}  # every candidate's number, and that of the frame that it repeats
        self._minor: list[int] = []
        self._last = 0
        self._spinners: deque[Box] = deque(maxlen=16)
        self._sampled = 0.0

    def ranked(self, changes: Iterable[FrameChange]) -> Iterator[_Candidate]:
        """A large change is ranked once the next two are known, so candidates come out of order."""
        recent: list[FrameChange] = []
        shown, checked = None, 0.0
        for change in changes:
            self._last = change.number
            self._spinners.extend(change.spinners)
            if shown is None:
                yield _Candidate(change, Rank.FIRST)
                recent.append(change)
                shown = change.picture
                continue
            settling = change.seconds - recent[-1].seconds < _HELD_SECONDS
            due = change.seconds - checked >= _DRIFT_SECONDS
            if change.kind != LARGE and (settling or due or change.kind == SMALL):
                checked = change.seconds
                change = self._with_drift(change, recent[-1].picture, shown, due and not settling)
                if settling and len(recent) > 1 and change.kind != LARGE and _fades_on(recent[-1], change):
                    self._minor.append(recent[-1].number)
                    recent[-1], shown = change._replace(boxes=recent[-1].boxes), change.picture
                    continue
            if change.kind == MINOR:
                self._minor.append(change.number)
                continue
            shown = change.picture
            if change.kind == SMALL:
                yield _Candidate(change, Rank.HELD if change.turns_red else Rank.SMALL)
                continue
            recent.append(change)
            if len(recent) == 4:
                yield _Candidate(recent[1], self._rank(*recent))
                del recent[0]
        for at in range(1, len(recent)):
            yield _Candidate(recent[at], self._rank(*recent[at - 1 : at + 3]))

    def _with_drift(self, change: FrameChange, scene: Image, shown: Image, due: bool) -> FrameChange:
        """Add what has built up unnoticed since the last large change (`scene`) or candidate (`shown`)."""
        boxes = FrameDifference(scene, change.picture).strong_boxes()
        if 4 * sum(map(box_area, boxes)) > change.picture.width * change.picture.height:
            return change._replace(boxes=boxes, kind=LARGE)
        if (
            due
            and change.kind == MINOR
            and self._large(FrameDifference(shown, change.picture).strong_boxes())
        ):
            return change._replace(kind=SMALL)
        return change

    def _rank(
        self,
        before: FrameChange,
        change: FrameChange,
        after: FrameChange | None = None,
        later: FrameChange | None = None,
    ) -> Rank:
        held = Rank.RED if change.turns_red else Rank.HELD
        if after is None:
            return held
        own = [
            box
            for box in own_boxes(before.picture, change.picture, after.picture)
            if any(shared_area(box, new) for new in change.boxes) and not self._is_spinner(box)
        ]
        unique = len(own) > 4 or self._large(own) or any(is_word(box, self._small) for box in own)
        if unique and _is_undone(before, change, after):
            return Rank.BRIEF
        if after.seconds - change.seconds >= _HELD_SECONDS:
            return held
        if change.turns_red:
            return Rank.BRIEF
        if change.seconds - before.seconds >= _HELD_SECONDS:
            self._sampled = change.seconds
            alone = later is None or later.seconds - after.seconds >= _HELD_SECONDS
            if alone and (unique or _is_touched_up(change, after)):
                return Rank.BRIEF  # alone between two pictures that are held
        if change.seconds - self._sampled < _SAMPLE_SECONDS:
            return Rank.PASSING
        self._sampled = change.seconds
        return Rank.SAMPLE

    def add(self, candidate: _Candidate) -> None:
        if same := self._look_alike(candidate):
            candidate.rank, candidate.repeats = Rank.REPEAT, same.number
        self._seen[candidate.number] = candidate.repeats
        self._pool.append(candidate)
        if len(self._pool) > self._most + _SPARE_CANDIDATES:
            lowest = min(each.rank for each in self._pool)
            peers = sorted((each for each in self._pool if each.rank == lowest), key=lambda each: each.number)
            pairs = zip(peers, peers[1:])  # thin out where they are closest, to keep them spread over time
            closest = min(pairs, key=lambda pair: pair[1].number - pair[0].number, default=peers)
            self._pool.remove(closest[-1])

    def _look_alike(self, candidate: _Candidate) -> _Candidate | None:
        """An earlier candidate that differs only by a pointer or a spinner, away from what just changed."""
        change = candidate.change
        sample = _every_eighth_row(change.picture)
        earlier = [each for each in self._pool if each.rank > Rank.PASSING and each.number < change.number]
        # Passing frames are many, so they are compared only with the latest few.
        for other in reversed(earlier[-3:] if candidate.rank == Rank.PASSING else earlier):
            rough = FrameDifference(_every_eighth_row(other.change.picture), sample).strong_boxes()
            if any(box[2] - box[0] > change.picture.width // 3 for box in rough):
                continue
            difference = FrameDifference(other.change.picture, change.picture)
            boxes = difference.strong_boxes()
            touching = any(shared_area(box, new) for box in boxes for new in change.boxes)
            if len(boxes) <= 4 and not touching and not self._large(boxes + difference.faint_boxes()):
                return other
        return None

    def _large(self, boxes: list[Box]) -> bool:
        return any(long_side(box) > self._small and not self._is_spinner(box) for box in boxes)

    def _is_spinner(self, box: Box) -> bool:
        touched = [spinner for spinner in self._spinners if shared_area(box, spinner)]
        return bool(touched) and shared_area(box, grown(enclosing(touched), 2)) == box_area(box)

    def result(self) -> Keyframes:
        chosen: list[int] = []
        final = max(each.number for each in self._pool if each.rank not in (Rank.SMALL, Rank.PASSING))

        def take(numbers: list[int]) -> None:
            while numbers and len(chosen) < self._most:
                farthest = max(numbers, key=lambda one: min((abs(one - n) for n in chosen), default=0))
                chosen.append(farthest)
                numbers.remove(farthest)

        for rank in sorted(Rank, reverse=True):
            take([each.number for each in self._pool if each.rank == rank and each.number not in chosen])
            if rank == Rank.BRIEF and not {final, self._seen[final]} & {*chosen}:
                take([final])  # how it ends
        # If small movements are all that there is, they are the subject.
        middle = [self._minor[len(self._minor) // 2]] if len(self._seen) == 1 and self._minor else []
        take([number for number in {self._last, *middle} if number not in chosen])
        shown = {self._seen.get(number) or number for number in chosen}
        skipped = sum((repeats or number) not in shown for number, repeats in self._seen.items())
        return Keyframes(sorted(chosen), skipped, len(set(self._minor) - set(chosen)))


def _fades_on(large: FrameChange, change: FrameChange) -> bool:
    """Whether the area of a large change is still shifting faintly, so that a later frame is clearer."""
    faint = FrameDifference(large.picture, change.picture).faint_boxes()
    shifted = sum(shared_area(box, other) for box in large.boxes for other in faint)
    return 2 * shifted > sum(map(box_area, large.boxes))


def _is_touched_up(change: FrameChange, after: FrameChange) -> bool:
    """Whether the next large change alters only a little of the picture, which a fade never does."""
    boxes = FrameDifference(change.picture, after.picture).faint_boxes() + after.boxes
    return 8 * sum(map(box_area, boxes)) < change.picture.width * change.picture.height


def _is_undone(before: FrameChange, change: FrameChange, after: FrameChange) -> bool:
    """Whether the next large change puts back nearly all that this one altered."""
    box = enclosing(change.boxes)
    old, now, new = (crop(each.picture, box) for each in (before, change, after))
    return 3 * FrameDifference(old, new).strong_cells() < FrameDifference(old, now).strong_cells()


def _every_eighth_row(image: Image) -> Image:
    rows = image.rows[::8]
    return Image(image.width, len(rows), image.mode, rows)
