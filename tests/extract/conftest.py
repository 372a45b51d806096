import json

import pytest

from sight.extract.extractor import Extractor
from sight.extract.schema import load_schema
from sight.model.settings import Settings
from sight.runner.images import open_source
from sight.runner.run import open_run
from sight.values.locales import parse_locale
from support.forms import draw, strong


class ScriptedOcr:
    """Gives the pages that it was told to, and `again` for any spot that is read again."""

    available = True

    def __init__(self, pages, again):
        self.pages, self.again = pages, again

    def can_read(self, source):
        return True

    def read(self, source, page=1):
        return self.pages[page - 1]

    def reread(self, source, page, box):
        return self.again(box) if self.again else None

    def close(self):
        pass


@pytest.fixture
def read(endpoint, home, tmp_path):
    """Reads a picture with a scripted model if there are replies, and a scripted engine if there is `ocr`."""
    draw().save(tmp_path / "page.png")
    draw(size=(640, 640)).save(tmp_path / "bill.png")

    def read(
        *replies, schema="receipt", locale=None, name="page.png", max_calls=None, ocr=None, again=None, **more
    ):
        if isinstance(schema, dict):
            (tmp_path / "own.json").write_text(json.dumps(schema))
            schema = str(tmp_path / "own.json")
        endpoint.requests.clear()
        endpoint.reply(*(strong(one) if isinstance(one, dict) else one for one in replies))
        settings = {"VISION_HOME": str(home), "VISION_MAX_SIDE": "640" if ocr else "400", "VISION_OCR": "off"}
        run = open_run(
            Settings({**settings, **more, **(endpoint.settings if replies else {})}), print, False, max_calls
        )
        if ocr:
            name = "bill.png" if name == "page.png" else name
            run.ocr = ScriptedOcr(ocr if isinstance(ocr, list) else [ocr], again)
        reader = Extractor(run, load_schema(schema), parse_locale(locale))
        record = reader.read(open_source(run, str(tmp_path / name))).record
        run.close()
        return record

    return read
