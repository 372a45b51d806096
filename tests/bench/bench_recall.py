"""Search in a store of 100,000 entries, against the start of the script."""

import random
import tempfile

from bench.harness import Row, median_seconds, process
from support.paths import SCRIPTS
from support.records import image_id, open_store, record

ENTRIES = 100_000
QUERIES = {
    "a rare word": ["shop4240"],
    "a word in 5,000 entries, all ranked": ["taxi"],
    "a word in every entry": ["total"],
    "three words in every entry": ["the", "total", "receipt"],
    "a rare word and a common one": ["shop4240", "total"],
    "two Chinese characters in every entry": ["发票"],
    "one Chinese character in every entry": ["票"],
    "a common word, by time and schema": ["total", "--since", "7d", "--schema", "receipt"],
}


def fill(home):
    """A fifth are records; the rest are answers of 40 words and 20 Chinese characters."""
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghiklmnoprstu", k=chance.randint(3, 9))) for _ in range(20_000)]
    characters = [chr(code) for code in range(0x4E00, 0x5A00)]
    with open_store(home) as store, store.together():
        for number in range(ENTRIES):
            name = f"{number}.jpg"
            text = f"The total on the receipt 发票 of shop{number}" + " by taxi" * (number % 20 == 1)
            if number % 5 == 0:
                store.put_record(record(name, summary=text, date="2018-03-05", total=f"{number}.90"), [])
            else:
                filler = " ".join(chance.choices(words, k=32)) + "".join(chance.choices(characters, k=18))
                store.put_answer([image_id(name)], name, "What is it?", None, "model", f"{text} {filler}")


def rows():
    with tempfile.TemporaryDirectory() as home:
        fill(home)
        script, env = SCRIPTS / "recall.py", {"VISION_HOME": home}
        searches = [process(script, "search", *query, env=env) for query in QUERIES.values()]
        start, *times = median_seconds(process(script, "--help", env=env), *searches, rounds=11)
        for name, seconds in zip(QUERIES, times):
            detail = f"{seconds * 1000:.0f} ms against {start * 1000:.0f} ms"
            yield Row(f"search: {name}", seconds / start, "x --help", at_most=3, detail=detail)
