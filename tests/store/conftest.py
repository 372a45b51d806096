import contextlib
import sqlite3
from pathlib import Path

import pytest


@pytest.fixture
def old_home(home):
    """A store as the first release wrote it; see write_first_release.py."""
    home.mkdir()
    with contextlib.closing(sqlite3.connect(home / "store.sqlite3")) as connection:
        connection.executescript(Path(__file__).with_name("first_release.sql").read_text(encoding="utf-8"))
    return home
