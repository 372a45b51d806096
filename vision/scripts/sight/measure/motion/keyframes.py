"""Chooses the few frames that tell most about a recording, in one pass and in bounded memory."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from sight.measure.motion.changes import changed_boxes
from sight.measure.motion.events import LARGE, MINOR, FrameChange, find_changes, grown, long_side
from sight.raster.boxes import box_area, shared_area
from sight.raster.image import Box, Image

_HELD_SECONDS = 0.3  # a picture that stays this long was meant to be seen
_SAMPLE_SECONDS = 1.0  # in continuous motion, one frame this often stands for the rest
_DRIFT_SECONDS = 0.5  # how often to look for a change too gradual to show between frames
_SPARE_CANDIDATES = 48


class Rank(IntEnum):
    """Places go to the higher ranks first."""

    REPEAT = 0  # a return to an earlier picture
    PASSING = 1  # part of a scroll or a fade
    SMALL = 2  # an icon, a digit, or a change that built up slowly
    SAMPLE = 3
    HELD = 4
    BRIEF = 5  # it came and went, so no other frame shows it
    RED = 6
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
            elif change.kind == LARGE:
                recent.append(change)
                if len(recent) == 4:
                    yield _Candidate(recent[1], self._rank(*recent))
                    del recent[0]
            elif change.kind != MINOR:
                yield _Candidate(change, Rank.BRIEF if change.turns_red else Rank.SMALL)
            else:
                due = change.seconds - checked >= _DRIFT_SECONDS
                checked = change.seconds if due else checked
                if not (due and self._large(changed_boxes(shown, change.picture))):
                    self._minor.append(change.number)
                    continue
                yield _Candidate(change, Rank.SMALL)
            shown = change.picture
        for at in range(1, len(recent)):
            yield _Candidate(recent[at], self._rank(*recent[at - 1 : at + 3]))

    def _rank(
        self,
        before: FrameChange,
        change: FrameChange,
        after: FrameChange | None = None,
        later: FrameChange | None = None,
    ) -> Rank:
        if change.turns_red:
            return Rank.RED
        if after is None:
            return Rank.HELD
        if _is_undone(before, change, after):
            return Rank.BRIEF
        if after.seconds - change.seconds >= _HELD_SECONDS:
            return Rank.HELD
        if change.seconds - before.seconds >= _HELD_SECONDS:
            self._sampled = change.seconds
            if later is None or later.seconds - after.seconds >= _HELD_SECONDS:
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
            rough = changed_boxes(_every_eighth_row(other.change.picture), sample)
            if any(box[2] - box[0] > change.picture.width // 3 for box in rough):
                continue
            boxes = changed_boxes(other.change.picture, change.picture)
            touching = any(shared_area(box, new) for box in boxes for new in change.boxes)
            if len(boxes) <= 4 and not touching and not self._large(boxes):
                return other
        return None

    def _large(self, boxes: list[Box]) -> bool:
        return any(
            long_side(box) > self._small
            and not any(shared_area(box, grown(spinner, 2)) == box_area(box) for spinner in self._spinners)
            for box in boxes
        )

    def result(self) -> Keyframes:
        chosen: list[int] = []

        def take(numbers: list[int]) -> None:
            while numbers and len(chosen) < self._most:
                farthest = max(numbers, key=lambda one: min((abs(one - n) for n in chosen), default=0))
                chosen.append(farthest)
                numbers.remove(farthest)

        for rank in sorted(Rank, reverse=True):
            take([each.number for each in self._pool if each.rank == rank and each.number not in chosen])
            if rank == Rank.BRIEF and max(self._seen) not in chosen:
                take([max(self._seen)])  # how it ends
        # If small movements are all that there is, they are the subject.
        middle = [self._minor[len(self._minor) // 2]] if len(self._seen) == 1 and self._minor else []
        take([number for number in {self._last, *middle} if number not in chosen])
        shown = {self._seen.get(number) or number for number in chosen}
        skipped = sum((repeats or number) not in shown for number, repeats in self._seen.items())
        return Keyframes(sorted(chosen), skipped, len(set(self._minor) - set(chosen)))


def _is_undone(before: FrameChange, change: FrameChange, after: FrameChange) -> bool:
    """Whether the next large change puts back nearly all that this one altered."""
    area = sum(map(box_area, change.boxes))
    if 2 * sum(shared_area(box, later) for box in change.boxes for later in after.boxes) < area:
        return False
    left = changed_boxes(before.picture, after.picture)
    return 4 * sum(shared_area(box, other) for box in change.boxes for other in left) < area


def _every_eighth_row(image: Image) -> Image:
    rows = image.rows[::8]
    return Image(image.width, len(rows), image.mode, rows)
