"""Search by words and by meaning in a store of 100,000 entries, against the start of the script."""

import contextlib
import random
import tempfile

import numpy as np

from bench.harness import Row, median_seconds, peak_megabytes, process
from sight.store.archive import Archive, Scope
from sight.store.vectors import Vectors
from support.endpoint import Endpoint, Response
from support.paths import SCRIPTS
from support.records import image_id, open_store, record

ENTRIES = 100_000
VECTOR_SIZES = (384, 1536)
PLANTED = 54_321  # the entry that the query is about
QUERIES = {
    "a rare word": ["shop4240"],
    "a word in 5,000 entries, all ranked": ["taxi"],
    "a word in every entry": ["total"],
    "three words in every entry": ["the", "total", "receipt"],
    "a rare word and a common one": ["shop4240", "total"],
    "the start of a word in every entry": ["rece"],
    "two letters that start many words": ["ta"],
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


def add_vectors(home, size):
    """Random vectors for every entry. Returns a query whose cosine with the planted entry is about 0.6."""
    chance, archive = np.random.default_rng(size), Archive(home)

    def unit(count):
        numbers = chance.standard_normal((count, size))
        return numbers / np.linalg.norm(numbers, axis=1, keepdims=True)

    with contextlib.closing(archive.database):
        archive.database.rows("DELETE FROM vectors")  # those of another size
        vectors = Vectors(archive.database, "embedder", size)
        vectors.start(unit(7).tolist())
        times = vectors.missing(Scope())
        for start in range(0, ENTRIES, 5000):
            entries = [archive.entry_at(at)[0] for at in times[start : start + 5000]]
            made = list(zip(entries, unit(5000)[:, None].tolist()))
            vectors.add(made)
            for entry, (vector,) in made:
                if entry.body["source"] == f"{PLANTED}.jpg":
                    query = 0.6 * np.array(vector) + 0.8 * unit(1)[0]
    return query.tolist()


def meaning_rows(home, size):
    script, reply = SCRIPTS / "recall.py", Response({"data": [{"embedding": add_vectors(home, size)}]})
    with Endpoint(reply) as endpoint:
        env = {
            "VISION_HOME": home,
            "VISION_EMBED_MODEL": "embedder",
            "VISION_EMBED_BASE_URL": endpoint.origin,
        }
        search = process(script, "search", "zzyzx", env=env)
        assert search().stdout.decode().startswith(image_id(f"{PLANTED}.jpg")) and len(endpoint.requests) == 1
        start, seconds = median_seconds(process(script, "--help", env=env), search, rounds=11)
        peak = peak_megabytes(script, "search", "zzyzx", env=env)
    name, detail = (
        f"search: 100,000 vectors of {size}",
        f"{seconds * 1000:.0f} ms against {start * 1000:.0f} ms",
    )
    yield Row(name, seconds / start, "x --help", at_most=5, detail=detail)
    yield Row(f"{name}, peak memory", peak, "MB", at_most=150)


def rows():
    with tempfile.TemporaryDirectory() as home:
        fill(home)
        script, env = SCRIPTS / "recall.py", {"VISION_HOME": home}
        searches = [process(script, "search", *query, env=env) for query in QUERIES.values()]
        start, *times = median_seconds(process(script, "--help", env=env), *searches, rounds=11)
        for name, seconds in zip(QUERIES, times):
            detail = f"{seconds * 1000:.0f} ms against {start * 1000:.0f} ms"
            yield Row(f"search: {name}", seconds / start, "x --help", at_most=3, detail=detail)
        for size in VECTOR_SIZES:
            yield from meaning_rows(home, size)
