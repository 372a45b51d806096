"""Reads a page into an answer in plain text."""

from __future__ import annotations

from sight.see.page_reader import PageReader
from sight.see.query import Answer, task_prompt
from sight.see.whole import read_whole


def read(reader: PageReader) -> Answer:
    reader.plan()
    return Answer(read_prose(reader, task_prompt(reader.query)))


def read_prose(reader: PageReader, task: str) -> str:
    return read_whole(reader, task).text
