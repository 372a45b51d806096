"""Tesseract, given dark print on white at the size that it reads best."""

from __future__ import annotations

import contextlib
import functools
import os
import re

from sight.ocr.engines.engine import RUBBISH, Engine, Recognized, placed
from sight.ocr.languages import SCRIPT_OF, TESSERACT_NAME, language_code, scripts_in, scripts_of_languages
from sight.ocr.page import Words, height_of, joined
from sight.ocr.prepare import dark_on_light, ink_on_white
from sight.programs import ProgramError, private_folder, run_program
from sight.raster.boxes import box_area, shared_area
from sight.raster.image import Image
from sight.raster.resize import resize
from sight.raster.text_line import PlacedText

_BEST_HEIGHT, _SPOT_HEIGHT = 26, 36
_HEADING = 3.5  # times the height of the small print
_LONGEST_SIDE = 32000
_SURE = 0.8
_WELL_READ = 0.75  # the share of sure text from which no other way of reading is tried
_MOST_GUESSES = 3
_SCRIPT_ONLY, _ONE_BLOCK, _SPARSE_TEXT = "0", "6", "11"  # page segmentation modes
_SCRIPT_NAMES = {"korean": "hangul", "japanese": "kana", "katakana": "kana", "hiragana": "kana"}


class _Picture:
    """A grey picture as a PGM file of our own: Tesseract takes any other file for a list of files to open."""

    def __init__(self, grey: Image, scale: float) -> None:
        scaled = resize(grey, max(1, round(grey.width * scale)), max(1, round(grey.height * scale)))
        self.data = b"P5 %d %d 255\n" % scaled.size + b"".join(scaled.rows)
        self.size = grey.size
        self.scale = scale


class Tesseract(Engine):
    name = "tesseract"
    legible = 0.4

    def missing_languages(self) -> list[str]:
        return [code for code in self.languages if code not in self._installed]

    def version(self) -> str:
        return f"{super().version()} {self._installed}"

    def recognize(self, image: Image, text_height: float, spot: bool = False) -> Recognized:
        scale = min(5, _SPOT_HEIGHT / text_height) if spot else min(3, _BEST_HEIGHT / text_height)
        scale = min(1 if 0.7 < scale < 1.2 else scale, _LONGEST_SIDE / max(image.size))
        ink = _Picture(ink_on_white(image, text_height), scale)
        languages, mode = self._first_languages(), _ONE_BLOCK if spot else _SPARSE_TEXT
        lines = self._read(ink, languages, mode)
        if spot and image.height > 4 * text_height:  # only a sample, to find which way is up
            return Recognized(lines, [], scripts_of_languages(languages))
        is_cut = _has_cut_amount(lines)
        if is_cut or _sure_share(lines) < _WELL_READ:  # paper reads better as it is, and as one block
            as_paper = self._read(_Picture(dark_on_light(image), scale), languages, _ONE_BLOCK)
            if _sure_width(as_paper) > _sure_width(lines) * (0.85 if is_cut else 1):
                lines = as_paper
        if lines and _sure_share(lines) < _WELL_READ:
            script = "" if spot else self._script_of(ink)
            for code in self._other_languages(script):
                guess = self._read(ink, [code, *languages], mode)
                if _shows_script(guess, code) and _sure_width(guess) > _sure_width(lines):
                    languages, lines = [code, *languages], guess
                    break
            if script and scripts_of_languages(languages) <= {"latin", "accented"}:
                return _figures_only(lines, scripts_of_languages(languages))
        large = _HEADING * text_height
        if not spot and image.height > large:
            # The strokes of a large heading are as long as a button, and were taken for background.
            coarse = _Picture(ink_on_white(image, large), min(1, _BEST_HEIGHT / large))
            lines = _with_headings(lines, self._read(coarse, languages, mode), large)
        return Recognized(lines, [], scripts_of_languages(languages) | {"latin"})

    @functools.cached_property
    def _installed(self) -> list[str]:
        """Its languages, with the user's own first."""
        names = self._run(["--list-langs"]).split()
        local = language_code(os.environ.get("LC_ALL") or os.environ.get("LANG") or "")
        return sorted(
            (code for code in SCRIPT_OF if TESSERACT_NAME[code] in names), key=lambda code: code != local
        )

    def _first_languages(self) -> list[str]:
        installed = self._installed
        if not installed:
            raise ProgramError("it lists no language that it can read")
        chosen = [code for code in self.languages if code in installed]
        if not chosen and SCRIPT_OF[installed[0]] == "latin":
            chosen = installed[:1]
        # Paths and codes are English in any language.
        return list(dict.fromkeys([*chosen, *{"en"}.intersection(installed)])) or installed[:1]

    def _other_languages(self, script: str) -> list[str]:
        """If the user named none, an installed language for each of a few other scripts."""
        by_script: dict[str, str] = {}
        for code in sorted(self._installed, key=lambda code: SCRIPT_OF[code] != script):
            by_script.setdefault(SCRIPT_OF[code], code)
        by_script.pop("latin", None)
        return [] if self.languages else list(by_script.values())[:_MOST_GUESSES]

    def _script_of(self, picture: _Picture) -> str:
        """The picture's script, if it is clearly not Latin."""
        with contextlib.suppress(ProgramError):  # the data for this may not be installed
            report = self._run(
                ["in.pgm", "stdout", "--psm", _SCRIPT_ONLY, "-c", "min_characters_to_try=10"], picture
            )
            found = re.search(
                r"Rotate: 0\s+Orientation confidence: (\d+\.\d+)\s+Script: (?!Latin|Fraktur)(\w+)", report
            )
            script = found and _SCRIPT_NAMES.get(found[2].lower(), found[2].lower())
            # It takes blurred Latin print for an alphabet of some kind, but not for Chinese characters.
            if found and script and float(found[1]) >= (0.5 if script in ("han", "kana", "hangul") else 1.5):
                return script
        return ""

    def _read(self, picture: _Picture, languages: list[str], mode: str) -> list[Words]:
        options = ["-l", "+".join(TESSERACT_NAME[code] for code in languages), "--dpi", "300", "--psm", mode]
        options += ["-c", "tessedit_create_tsv=1", "-c", "tessedit_do_invert=0"]
        return _parse_table(self._run(["in.pgm", "stdout", *options], picture), picture)

    def _run(self, arguments: list[str], picture: _Picture | None = None) -> str:
        environment = {"OMP_THREAD_LIMIT": "1"}  # its threads cost more time than they save
        if data_folder := os.environ.get("TESSDATA_PREFIX"):
            environment["TESSDATA_PREFIX"] = os.path.abspath(data_folder)
        with private_folder("in.pgm", picture.data if picture else b"") as folder:
            output = run_program(
                [self.program, *arguments], folder, seconds=self.seconds, environment=environment
            )
        return output.decode("utf-8", "replace")


def _is_sure(word: PlacedText) -> bool:
    return (word.confidence or 0) >= _SURE


def _sure_width(lines: list[Words]) -> int:
    return sum(word.box[2] - word.box[0] for words in lines for word in words if _is_sure(word))


def _sure_share(lines: list[Words]) -> float:
    return _sure_width(lines) / max(1, sum(word.box[2] - word.box[0] for words in lines for word in words))


def _has_cut_amount(lines: list[Words]) -> bool:
    """In monospaced type, a column of decimal points may be taken for a gap between two blocks."""
    cents = [words[0].box for words in lines if re.fullmatch(r"[.,]?\d\d", words[0].text)]
    wholes = [words[-1].box for words in lines if re.search(r"\d[.,]?$", words[-1].text)]
    return any(
        0 <= right[0] - left[2] < 1.5 * (right[3] - right[1])
        and 2 * left[1] < right[1] + right[3] < 2 * left[3]
        for right in cents
        for left in wholes
    )


def _shows_script(lines: list[Words], code: str) -> bool:
    """Icons and noise give a few letters of any script, but seldom several sure ones in a line."""
    own = scripts_of_languages([code])
    counts = [
        sum(len(word.text) for word in words if _is_sure(word) and scripts_in(word.text) & own)
        for words in lines
    ]
    return sum(count for count in counts if count >= 2) >= max(2, sum(map(len, lines)) / 8)


def _figures_only(lines: list[Words], scripts: set[str]) -> Recognized:
    """Of a page in a script that it lacks, keeps the figures and paths. The words are Latin lookalikes."""
    kept: list[Words] = []
    unread: list[Words] = []
    for word in (word for words in lines for word in words):
        is_code = 2 * sum(map(str.isdigit, word.text)) > len(word.text) > 1 or re.search(
            r"\w[/\\._]\w+[/\\._]\w", word.text
        )
        (kept if is_code and (word.confidence or 0) >= 0.88 else unread).append([word])
    return Recognized(kept, unread, scripts)


def _with_headings(lines: list[Words], coarse: list[Words], large: float) -> list[Words]:
    """Puts the large lines of a coarse reading in place of a fine one's, where they read better."""
    for words in coarse:
        heading = joined(words)
        if height_of(words) < 0.7 * large or sum(map(str.isalnum, heading.text)) < 2 or not _is_sure(heading):
            continue
        under = [
            word
            for line in lines
            for word in line
            if 2 * shared_area(word.box, heading.box) > box_area(word.box)
        ]
        if _sure_width([words]) > 1.05 * _sure_width([under]):
            kept = ([word for word in line if word not in under] for line in lines)
            lines = [*filter(None, kept), words]
    return lines


def _parse_table(table: str, picture: _Picture) -> list[Words]:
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
                edges = [left, top, left + width, top + height]
                word = placed(text, edges, max(0, confidence) / 100, picture.size, picture.scale)
                lines.setdefault((block, paragraph, line), []).extend(word)
    except (ValueError, OverflowError):
        raise ProgramError(RUBBISH) from None
    return [words for words in lines.values() if words]
