"""Search by meaning, against a made-up embedder. tests/meaning measures a real one."""

import contextlib
import re
import sqlite3
import zlib

import pytest

from meaning.corpus import DESCRIPTIONS, cases, words_of
from sight.cli.recall import main
from sight.records import meaning
from support.endpoint import Endpoint, Response, failure
from support.records import image_id, keep, keep_answer, open_store, record

TOPICS = ["taxi ride cab 打车", "cat kitten", "invoice bill"]
KEY = "sk-a-secret-key-for-tests"


def vector(text, shared=0.0):
    """An axis for each topic, and one of many for any other text. `shared` makes all texts alike."""
    numbers = [float(any(word in text.lower() for word in topic.split())) for topic in TOPICS] + [0.0] * 200
    if not any(numbers):
        numbers[len(TOPICS) + zlib.crc32(text.encode()) % 200] = 1.0
    return [*numbers, shared]


def embedder(request, make=vector):
    rows = [{"index": n, "embedding": make(text)} for n, text in enumerate(request.json["input"])]
    return Response({"data": rows[::-1]})


def sent(endpoint):
    return [text for request in endpoint.requests for text in request.json["input"]]


def ids(result):
    return re.findall(r"^img-\w+", result.out, re.MULTILINE)


@pytest.fixture
def search(run, endpoint):
    endpoint.reply(embedder)
    return lambda *words, **env: run(
        "recall", "search", *words, env={"VISION_EMBED_MODEL": "embedder", **env}
    )


@pytest.fixture
def taxi(home):
    keep_answer(home, "pet.png", "A cat.")
    return keep(home, record("a.jpg", summary="A taxi receipt.", total="9.00"))["image"]


def test_whole_words_come_first_then_starts_then_meaning(search, home, taxi):
    start, whole = (
        keep_answer(home, "b.png", "A rider, riders."),
        keep_answer(home, "c.png", "A long ride home."),
    )
    result = search("ride")
    assert ids(result) == [whole, start, taxi] and result.code == 0
    assert re.findall(r"^(img-\w+).*\(by meaning only\)$", result.out, re.MULTILINE) == [taxi]
    assert result.out.endswith("2 matches, best first; 1 by meaning only\n")
    assert ids(search("ride", "--limit", 2)) == ids(search("ride", "--words-only")) == [whole, start]


@pytest.mark.parametrize("shared", [0, 2])
def test_nothing_related_is_nothing_found_whatever_the_models_range(search, endpoint, taxi, shared):
    endpoint.reply(lambda request: embedder(request, lambda text: vector(text, shared)))
    assert (search("volcano").code, search("volcano").out) == (1, "")
    assert ids(search("打车")) == [taxi]


def test_a_weak_guess_is_shown_as_one_and_is_not_a_find(search, endpoint, taxi):
    faint = [0.4, 0, 0, *[0] * 200, 0.9]
    endpoint.reply(lambda request: embedder(request, lambda text: faint if text == "tram" else vector(text)))
    result = search("tram")
    assert (result.code, ids(result)) == (1, [taxi]) and "a weak guess" in result.out


def test_a_faint_guess_is_shown_only_when_nothing_is_found(search, endpoint, home, taxi):
    faint = [0.2, 0, 0, *[0] * 200, 0.98]
    endpoint.reply(lambda request: embedder(request, lambda text: faint if text == "tram" else vector(text)))
    assert (search("tram").code, ids(search("tram"))) == (1, [taxi])
    tram = keep_answer(home, "tram.png", "A tram.")
    assert ids(search("tram")) == [tram]


def test_each_entry_is_embedded_once_for_each_model_and_only_by_a_search(
    search, run, endpoint, home, taxi, shot
):
    endpoint.reply("A kitten.")
    run("see", shot, env={"VISION_EMBED_MODEL": "embedder"})
    assert [request.path for request in endpoint.requests] == ["/v1/chat/completions"]
    endpoint.reply(embedder)
    search("ride")
    endpoint.requests.clear()
    new = keep_answer(home, "new.png", "A yellow cab waits in front of the station at night.")
    assert set(ids(search("ride"))) == {taxi, new}
    assert sent(endpoint) == ["ride", "A yellow cab waits in front of the station at night."]
    search("ride", VISION_EMBED_MODEL="other")
    assert re.findall(r"vectors of (\w+): 4,", run("recall", "usage").out) == ["embedder", "other"]


def test_a_changed_entry_gets_new_vectors(search, run, home):
    image = keep(home, record("a.jpg", merchant="Acme"))["image"]
    assert search("ride").code == 1
    run("recall", "confirm", image, "merchant", "Acme Taxi")
    assert ids(search("ride")) == [image]


def test_the_end_of_a_long_answer_is_found_and_shown(search, home):
    keep_answer(home, "a.png", "Nothing much here. " * 100 + "Then a taxi came.")
    assert "a taxi came" in search("ride").out


def test_filters_apply(search, home, taxi):
    keep_answer(home, "b.png", "A cab.")
    assert ids(search("ride", "--schema", "receipt")) == [taxi]
    assert search("ride", "--until", "2020-01-01").code == 1


def test_forget_removes_vectors(search, run, home, taxi):
    def counts():
        with contextlib.closing(sqlite3.connect(home / "store.sqlite3")) as store:
            return [
                store.execute(f"SELECT count(*) FROM {name}").fetchone()[0]
                for name in ("vectors", "embedders")
            ]

    search("ride")
    run("recall", "forget", taxi)
    assert counts() == [1, 1] and search("ride").code == 1
    run("recall", "forget", "--all", "--yes")
    assert counts() == [0, 0]


def test_an_entry_forgotten_while_it_is_embedded_gets_no_vector(search, run, endpoint, taxi):
    def forget_first(request):
        if any("taxi" in text for text in request.json["input"]):
            run("recall", "forget", taxi)
        return embedder(request)

    endpoint.reply(forget_first)
    assert search("ride").code == 1
    assert "vectors of embedder: 1," in run("recall", "usage").out


@pytest.mark.parametrize(
    "reply",
    [
        failure(401, f"bad key {KEY}"),
        failure(503, "down", {"Retry-After": "0"}),
        "a chat reply",
        Response(b"<html>"),
        Response({"data": []}),
        Response({"data": [{"embedding": "AAAA"}]}),
        Response(b'{"data": [{"embedding": [NaN]}]}'),
        Response({"data": [{"embedding": [1]}]}),
    ],
)
def test_words_still_work_when_the_embedder_fails(search, endpoint, taxi, reply):
    endpoint.reply(reply)
    result = search("taxi", VISION_API_KEY=KEY)
    assert (result.code, ids(result)) == (0, [taxi])
    assert "warning: searched by words only" in result.err and KEY not in result.err


def test_batches_shrink_to_the_endpoints_limit_and_one_refused_text_stops_nothing(
    search, endpoint, home, taxi
):
    def picky(request):
        texts = request.json["input"]
        return failure(400, "refused") if len(texts) > 10 or "poison" in str(texts) else embedder(request)

    with open_store(home) as store:
        for number in range(70):
            store.put_answer(
                [image_id(str(number))], "n.png", "", None, "m", "poison" if number == 5 else "A bill."
            )
    endpoint.reply(picky)
    result = search("ride")
    assert ids(result) == [taxi] and "1 entry was searched by words only" in result.err


def test_a_backlog_is_worked_off_over_several_searches(endpoint, home, monkeypatch, capsys):
    with open_store(home) as store:
        for number in range(40):
            store.put_answer([image_id(str(number))], "n.png", "", None, "m", f"A bill, number {number}.")
    endpoint.reply(embedder)
    for name, value in {**endpoint.settings, "VISION_HOME": home, "VISION_EMBED_MODEL": "embedder"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(meaning, "CATCH_UP_SECONDS", -1)
    monkeypatch.setattr("sys.argv", ["recall.py", "search", "invoice"])
    assert main() == 0 and "8 entries were searched by words only" in capsys.readouterr().err
    assert main() == 0 and capsys.readouterr().err == ""
    assert len(sent(endpoint)) == 2 + len(meaning.SAMPLES) + 40


def test_a_key_goes_only_to_its_own_endpoint(search, endpoint, taxi):
    def keys(server):
        return {request.headers.get("Authorization") for request in server.requests}

    search("ride", VISION_API_KEY=KEY)
    assert keys(endpoint) == {f"Bearer {KEY}"}
    for own, expected in ((None, None), ("sk-own", "Bearer sk-own")):
        with Endpoint(embedder) as other:
            search("ride", VISION_API_KEY=KEY, VISION_EMBED_BASE_URL=other.origin, VISION_EMBED_API_KEY=own)
            assert keys(other) == {expected} and other.requests[0].path == "/v1/embeddings"


def test_the_measured_queries_share_no_word_with_their_targets():
    related = [case for case in cases("test") if case.target]
    assert len(set(DESCRIPTIONS)) >= 200 and len(related) >= 40
    assert [case for case in related if words_of(case.query) & words_of(case.target)] == []
