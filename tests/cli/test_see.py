import base64
import hashlib
import json

import pytest

from support.endpoint import Endpoint, Response, completion, failure
from support.pictures import encoded, plain_picture

KEY = "sk-test-0123456789abcdef"
UNSET = {"VISION_BASE_URL": None, "VISION_MODEL": None}


def test_prints_the_answer_alone_and_sends_the_file_byte_for_byte(run, endpoint, shot):
    result = run("see", shot, "What is it?", env={"VISION_API_KEY": KEY})
    (request,) = endpoint.requests
    assert (result.code, result.out) == (0, "An answer.\n")
    assert request.files == [shot.read_bytes()]
    assert [part["type"] for part in request.parts] == ["image_url", "text"]
    assert request.prompt.endswith("What is it?")
    assert {name: request.json[name] for name in ("model", "max_tokens", "temperature")} == {
        "model": "test-model",
        "max_tokens": 4096,
        "temperature": 0.2,
    }
    assert (request.path, request.headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert "urllib" not in request.headers["User-Agent"]
    assert len(result.err.splitlines()) == 1


def test_describes_when_there_is_no_question(run, endpoint, shot):
    assert run("see", shot).code == 0
    assert "Describe" in endpoint.requests[0].prompt


def test_json_names_the_image_by_its_content(run, shot):
    image_id = "img-" + hashlib.sha256(shot.read_bytes()).hexdigest()[:12]
    assert run("see", "--json", "shot.png").json == {
        "image": image_id,
        "source": "shot.png",
        "answer": "An answer.",
    }


def test_json_carries_an_error_in_place_of_the_answer(run, endpoint, shot):
    endpoint.reply(failure(401, "Bad key"))
    result = run("see", "shot.png", "--json")
    assert (result.code, sorted(result.json)) == (4, ["error", "image", "source"])
    missing = run("see", "shot.png", "gone.png", "--json")
    assert (missing.code, missing.json["source"]) == (3, "gone.png")


def test_several_images_go_in_one_request_in_order_and_labelled(run, endpoint, shot, tmp_path):
    plain_picture(color="navy").save(tmp_path / "second.png")
    assert run("see", "shot.png", "second.png", "What differs?").code == 0
    (request,) = endpoint.requests
    assert request.files == [shot.read_bytes(), (tmp_path / "second.png").read_bytes()]
    assert 'Image 1: "shot.png"\nImage 2: "second.png"' in request.parts[-1]["text"]


@pytest.mark.parametrize("form", ["file", "data", "stdin", "home"])
def test_every_way_to_name_an_image(run, endpoint, tmp_path, form):
    data = encoded(plain_picture())
    (tmp_path / "a b 图#1.png").write_bytes(data)
    argument = {
        "file": (tmp_path / "a b 图#1.png").as_uri(),
        "data": "data:image/jpeg;base64," + base64.b64encode(data).decode().rstrip("="),
        "stdin": "-",
        "home": "~/a b 图#1.png",
    }[form]
    result = run("see", argument, "--json", stdin=data, env={"HOME": tmp_path, "USERPROFILE": tmp_path})
    assert (result.code, endpoint.requests[0].files) == (0, [data])
    assert endpoint.requests[0].urls[0].startswith("data:image/png;")
    assert "base64" not in result.out + result.err


@pytest.mark.parametrize("last", ["missing.png", "My Screenshot 1.png", "./nothing", "img-0123456789ab"])
def test_a_missing_last_image_is_not_taken_for_the_question(run, endpoint, shot, last):
    result = run("see", shot, last)
    assert (result.code, endpoint.requests) == (3, [])
    assert last in result.err


@pytest.mark.parametrize(
    "question", ["what is shown in logo.png", "data: which rows?", "https://a.test is it shown?"]
)
def test_a_question_may_mention_a_file(run, endpoint, shot, question):
    assert run("see", shot, question).code == 0
    assert endpoint.requests[0].prompt.endswith(question)


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["shot.png", "--mode", "poem"],
        ["shot.png", "--mode", "check"],
        ["shot.png", "--region", "10,10,5,5"],
        ["shot.png", "--region", "900,900,950,950"],
        ["shot.png", "--raw", "--region", "0,0,9,9"],
        ["shot.png", "--max-calls", "0"],
        ["shot.png", "--pages", "2"],
        ["shot.png", "shot.png", "--find", "x"],
    ],
)
def test_a_wrong_call_is_exit_2_in_two_lines(run, endpoint, shot, arguments):
    result = run("see", *arguments)
    assert (result.code, result.out, endpoint.requests) == (2, "", [])
    assert 1 <= len(result.err.splitlines()) <= 2


def test_missing_settings_are_named_and_other_keys_never_borrowed(run, endpoint, shot):
    others = {
        "OPENAI_BASE_URL": endpoint.origin,
        "ANTHROPIC_BASE_URL": endpoint.origin,
        "OPENAI_API_KEY": KEY,
    }
    result = run("see", shot, env={**UNSET, **others})
    assert (result.code, endpoint.requests) == (2, [])
    assert "VISION_BASE_URL and VISION_MODEL" in result.err


@pytest.mark.parametrize("position", [0, 1, 2])
def test_dry_run_prints_the_request_and_touches_nothing(run, endpoint, shot, home, position):
    arguments = [shot, "Why?"]
    arguments.insert(position, "--dry-run")
    result = run("see", *arguments, env={"VISION_API_KEY": KEY})
    image, text = result.json["body"]["messages"][0]["content"]
    assert (result.code, endpoint.requests, home.exists()) == (0, [], False)
    assert KEY not in result.out + result.err
    assert len(image["image_url"]["url"]) < 80 and text["text"].endswith("Why?")
    assert [view["size"] for view in result.json["views"]] == [[120, 80]]


@pytest.mark.parametrize("flags", [[], ["--find", "x"], ["--mode", "ui"], ["--mode", "table"], ["--each"]])
def test_dry_run_needs_no_settings(run, shot, flags):
    assert run("see", shot, "--dry-run", *flags, env=UNSET).json["calls"] == 1


def test_output_is_utf8_whatever_the_console_says(run, endpoint, shot):
    endpoint.reply("错误 ⚡")
    assert run("see", shot, env={"PYTHONIOENCODING": "gbk"}).out == "错误 ⚡\n"


def test_never_prints_a_whole_data_uri(run, endpoint, shot):
    endpoint.reply("data:image/png;base64," + base64.b64encode(shot.read_bytes()).decode())
    assert run("see", shot).out == "data:image/png;base64,...\n"


class TestWebImages:
    @pytest.fixture
    def site(self, shot):
        with Endpoint(Response(shot.read_bytes())) as server:
            yield server

    def test_a_url_is_passed_through_and_never_cached(self, run, endpoint, site):
        url = f"{site.origin}/a.png?size=2"
        assert [run("see", url).code for _ in range(2)] == [0, 0]
        assert ([request.urls for request in endpoint.requests], site.requests) == ([[url], [url]], [])

    @pytest.mark.parametrize("status", [400, 500])
    def test_a_refused_url_is_fetched_without_the_key(self, run, endpoint, site, shot, status):
        endpoint.reply(failure(status, "image URLs are not currently supported"), "Seen.")
        result = run("see", f"{site.origin}/a.png", "--json", env={"VISION_API_KEY": KEY})
        assert (result.json["answer"], result.json["image"][:4]) == ("Seen.", "img-")
        assert endpoint.requests[1].files == [shot.read_bytes()]
        assert KEY not in str(site.requests[0].headers)

    def test_a_masked_url_is_never_passed_on(self, run, endpoint, site):
        assert run("see", f"{site.origin}/a.png", "--mask", "0,0,50,50").code == 0
        assert site.origin.encode() not in endpoint.requests[0].raw
        assert endpoint.requests[0].pictures[0].getpixel((5, 5)) == (0, 0, 0)

    @pytest.mark.parametrize(
        ("response", "cause"),
        [
            (Response(b"", 302, {"Location": "/elsewhere.png"}), "/elsewhere.png"),
            (Response(b"gone", 404), "404"),
            (Response(b"<html>Sign in</html>"), "not an image"),
            (Response(b"x", 200, {"Content-Length": str(1 << 30)}), "limit"),
        ],
    )
    def test_a_failed_fetch_names_its_cause(self, run, endpoint, site, response, cause):
        site.reply(response)
        result = run("see", f"{site.origin}/a.png", "--region", "0,0,9,9")
        assert (result.code, len(site.requests), endpoint.requests) == (3, 1, [])
        assert cause in result.err


class TestCache:
    def test_the_same_question_costs_no_second_call_even_under_another_name(
        self, run, endpoint, shot, tmp_path
    ):
        endpoint.reply("First.", "Second.")
        (tmp_path / "copy.png").write_bytes(shot.read_bytes())
        assert [run("see", name, "Q?").out for name in ("shot.png", "copy.png")] == ["First.\n"] * 2
        assert run("see", shot, "Q?", "--no-cache").out == "Second.\n"
        assert run("see", shot, "Q?").out == "Second.\n"

    def test_anything_that_shapes_the_answer_is_part_of_the_key(self, run, endpoint, shot):
        run("see", shot, "Q?")
        run("see", shot, "Other?")
        run("see", shot, "Q?", "--mode", "ocr")
        run("see", shot, "Q?", "--region", "0,0,50,50")
        run("see", shot, "Q?", env={"VISION_MODEL": "other"})
        run("see", shot, "Q?", env={"VISION_BASE_URL": f"{endpoint.origin}/v2"})
        run("see", shot, "Q?", env={"VISION_EXTRA_BODY": '{"seed": 1}'})
        plain_picture(color="navy").save(shot)
        run("see", shot, "Q?")
        assert len(endpoint.requests) == 8

    def test_failed_and_cut_off_answers_are_asked_again(self, run, endpoint, shot):
        endpoint.reply(failure(400, "No"), completion("Half", "length"), "Whole.")
        assert [run("see", shot).code for _ in range(3)] == [4, 5, 0]

    def test_an_id_outlives_the_file_in_every_script(self, run, endpoint, shot):
        data, image_id = shot.read_bytes(), run("see", shot, "--json").json["image"]
        shot.unlink()
        assert run("see", image_id, "Again?", "--json").json["image"] == image_id
        assert endpoint.requests[1].files == [data]
        assert run("pixels", "info", image_id).json["width"] == 120

    def test_an_id_keeps_its_mask(self, run, endpoint, shot, home):
        image_id = run("see", shot, "--mask", "0,0,50%,50%", "--json").json["image"]
        run("see", image_id, "--region", "0,0,40,40")
        run("see", image_id, "--raw", "Anything?")
        assert [request.pictures[0].getpixel((5, 5)) for request in endpoint.requests] == [(0, 0, 0)] * 3
        assert run("pixels", "colors", image_id, "--at", "5,5").json["colors"][0]["hex"] == "#000000"
        assert not any(shot.read_bytes() in path.read_bytes() for path in home.rglob("*") if path.is_file())

    def test_an_unusable_store_costs_a_warning_only(self, run, shot, home):
        home.write_text("a file where the folder should be")
        result = run("see", shot)
        assert (result.code, result.out, result.err.count("warning")) == (0, "An answer.\n", 1)

    def test_no_key_reaches_the_store(self, run, endpoint, shot, home):
        endpoint.reply(failure(401, f"Incorrect API key: {KEY}"), f"The header was {KEY}")
        results = [run("see", shot, env={"VISION_API_KEY": KEY}) for _ in range(2)]
        stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
        assert b"The header was" in stored
        assert KEY.encode() not in stored + json.dumps([vars(result) for result in results]).encode()
