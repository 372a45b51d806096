"""Proves that a model sees, with a picture whose content it cannot guess."""

from __future__ import annotations

import random
import re
from typing import NamedTuple

from sight.model.endpoint import Endpoint
from sight.model.request import Request
from sight.prompts import prompt
from sight.runner.session import Session
from sight.views.drawing import DIGITS, draw_number
from sight.views.encoding import encode_view

LENGTH = 5
TRIES = 2


class Trial(NamedTuple):
    drawn: str
    said: str

    @property
    def passed(self) -> bool:
        return self.drawn in re.findall(r"\d+", re.sub(r"(?<=\d)[ ,](?=\d)", "", self.said))


def eye_test(session: Session, endpoint: Endpoint) -> Trial:
    """The first trial that passes, or the last. A model that sees may misread once."""
    for _ in range(TRIES):
        digits = "".join(random.sample(DIGITS, LENGTH))
        image = draw_number(digits)
        question = Request([encode_view(image, (0, 0, *image.size), "test")], prompt("eye-test"))
        trial = Trial(digits, session.client.ask(endpoint, question).text)
        if trial.passed:
            break
    return trial
