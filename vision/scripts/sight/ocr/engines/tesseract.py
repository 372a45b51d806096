"""Tesseract, given dark print on white at the size that it reads best."""

from __future__ import annotations

import functools
import os

from sight.ocr.engines.engine import RUBBISH, Engine, Recognized, placed
from sight.ocr.languages import TESSERACT_NAME, language_code, scripts_of_languages
from sight.ocr.page import Words
from sight.ocr.prepare import ink_on_white
from sight.programs import ProgramError, private_folder, run_program
from sight.raster.image import Image
from sight.raster.resize import resize

_BEST_HEIGHT, _SPOT_HEIGHT = 26, 40
_LONGEST_SIDE = 32000
_SPARSE_TEXT, _ONE_BLOCK = "11", "6"  # page segmentation modes


class Tesseract(Engine):
    name = "tesseract"
    sure = 0.88
    legible = 0.4

    def missing_languages(self) -> list[str]:
        return [code for code in self.languages if code not in self._installed]

    def version(self) -> str:
        return " ".join([super().version(), *self._installed])

    def recognize(self, image: Image, text_height: float, spot: bool = False) -> Recognized:
        scale = min(5, _SPOT_HEIGHT / text_height) if spot else min(3, _BEST_HEIGHT / text_height)
        scale = 1 if 0.7 < scale < 1.2 else min(scale, _LONGEST_SIDE / max(image.size))
        ink = ink_on_white(image, text_height)
        ink = resize(ink, max(1, round(ink.width * scale)), max(1, round(ink.height * scale)))
        picture = b"P5 %d %d 255\n" % ink.size + b"".join(ink.rows)
        languages = [code for code in self.languages if code in self._installed] or ["en"]
        options = ["-l", "+".join(TESSERACT_NAME[code] for code in languages), "--dpi", "300"]
        options += ["--psm", _ONE_BLOCK if spot else _SPARSE_TEXT]
        options += ["-c", "tessedit_create_tsv=1", "-c", "tessedit_do_invert=0"]
        table = self._run(["in.pgm", "stdout", *options], picture)
        return Recognized(_parse_table(table, image, scale), scripts_of_languages(languages))

    @functools.cached_property
    def _installed(self) -> list[str]:
        names = self._run(["--list-langs"]).split("\n")[1:]
        codes = (language_code(name.strip()) for name in names)
        return [code for name, code in zip(names, codes) if code and TESSERACT_NAME[code] == name.strip()]

    def _run(self, arguments: list[str], picture: bytes = b"") -> str:
        environment = {"OMP_THREAD_LIMIT": "1"}  # its threads cost more time than they save
        if data_folder := os.environ.get("TESSDATA_PREFIX"):
            environment["TESSDATA_PREFIX"] = os.path.abspath(data_folder)
        with private_folder("in.pgm", picture) as folder:
            output = run_program(
                [self.program, *arguments], folder, seconds=self.seconds, environment=environment
            )
        return output.decode("utf-8", "replace")


def _parse_table(table: str, image: Image, scale: float) -> list[Words]:
    """Its TSV has a row for each page, block, paragraph, line and word. Level 5 is a word."""
    header, *rows = table.replace("\r", "").strip("\n").split("\n")
    if not header.startswith("level\tpage_num"):
        raise ProgramError(RUBBISH)
    lines: dict[tuple[str, str, str], Words] = {}
    try:
        for row in rows:
            level, _, block, paragraph, line, _, *numbers, text = row.split("\t", 11)
            if level == "5":
                left, top, width, height, confidence = map(float, numbers)
                word = placed(
                    text, [left, top, left + width, top + height], max(0, confidence) / 100, image, scale
                )
                lines.setdefault((block, paragraph, line), []).extend(word)
    except (ValueError, OverflowError):
        raise ProgramError(RUBBISH) from None
    return [words for words in lines.values() if words]
