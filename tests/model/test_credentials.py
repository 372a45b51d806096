"""VISION_HEADERS and VISION_API_KEY_FROM."""

import json

import pytest

from support.endpoint import Endpoint, failure

KEY, TOKEN = "sk-test-0123456789abcdef", "gw/0123456789abcdef"
HEADERS = json.dumps({"X-Gateway": f"Bearer {TOKEN}", "X-Team": "blue-team", "X-Try": 1})


def save(home, **settings):
    home.mkdir(exist_ok=True)
    (home / "settings.json").write_text(json.dumps({"env": settings}))


def test_headers_are_added_and_replace_ours_in_any_case(run, endpoint, shot):
    headers = '{"authorization": "Basic abc", "user-agent": "mine", "X-Try": 1}'
    assert run("see", shot, env={"VISION_HEADERS": headers, "VISION_API_KEY": KEY}).code == 0
    sent = endpoint.requests[0].headers
    assert [sent.get_all(name) for name in ("Authorization", "User-Agent", "X-Try")] == [
        ["Basic abc"],
        ["mine"],
        ["1"],
    ]


def test_no_output_or_stored_file_holds_a_headers_value(run, endpoint, shot, home):
    echo = f"Bad {TOKEN} or {json.dumps(TOKEN).replace('/', chr(92) + '/')} for blue-team"
    endpoint.reply(failure(400, echo), f"It says {TOKEN}.", failure(401, echo))
    calls = ([shot], [shot], [shot, "--dry-run"], ["--doctor"])
    results = [run("see", *call, env={"VISION_HEADERS": HEADERS}) for call in calls]
    assert [result.code for result in results] == [4, 0, 0, 4]
    assert results[2].json["headers"]["X-Gateway"] == "[hidden]"
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).decode("latin-1")
    everything = stored + "".join(result.out + result.err for result in results)
    assert "Bad [hidden]" in stored and TOKEN[3:] not in everything and "blue-team" not in everything


def test_a_plain_header_does_not_change_an_answer(run, endpoint, shot):
    endpoint.reply("The title is Sales Report.")
    result = run("see", shot, env={"VISION_HEADERS": '{"X-Title": "Sales Report"}'})
    assert result.out == "The title is Sales Report.\n"


@pytest.mark.parametrize(
    "headers",
    [
        "X-Key: secret",
        '["secret"]',
        '{"X-Key": ["secret"]}',
        '{"X-Key: secret": ""}',
        '{"X-Key": "secret\\r\\nHost: b"}',
        '{"X-Key": "secreté"}',
        '{"Content-Length": "1"}',
    ],
)
def test_wrong_headers_are_refused_without_echo(run, endpoint, shot, headers):
    result = run("see", shot, env={"VISION_HEADERS": headers})
    assert (result.code, endpoint.requests) == (2, [])
    assert "VISION_HEADERS" in result.err and "secret" not in result.err


@pytest.mark.parametrize("name", ["MY_KEY", "$MY_KEY", "${MY_KEY}", "%MY_KEY%"])
def test_the_key_comes_from_the_named_variable(run, endpoint, shot, name):
    endpoint.reply(failure(401, f"Wrong: {KEY}"))
    result = run("see", shot, env={"VISION_API_KEY_FROM": name, "MY_KEY": KEY + "\n"})
    assert endpoint.requests[0].key == KEY and "Check MY_KEY" in result.err and KEY not in result.err


def test_a_variable_that_is_not_set_is_named(run, endpoint, shot):
    result = run("see", shot, env={"VISION_API_KEY_FROM": "NO_SUCH_KEY"})
    assert (result.code, endpoint.requests) == (2, []) and "names NO_SUCH_KEY, which is not set" in result.err


@pytest.mark.parametrize("key", [KEY, "gsk_0123456789abcdef"])
def test_a_key_given_in_place_of_a_name_is_not_shown(run, key):
    result = run("see", "--doctor", env={"VISION_API_KEY_FROM": key})
    assert result.code == 2 and "VISION_API_KEY_FROM" in result.err and key not in result.out + result.err


def test_what_is_saved_goes_only_to_the_saved_address(run, endpoint, shot, home):
    secrets = {"VISION_API_KEY_FROM": "MY_KEY", "VISION_HEADERS": json.loads(HEADERS)}
    for address in (endpoint.origin, "https://provider.test/v1"):
        save(home, VISION_BASE_URL=address, **secrets)
        assert run("see", shot, "--no-cache", env={"MY_KEY": KEY}).code == 0
    sent = [(request.key, request.headers["X-Team"]) for request in endpoint.requests]
    assert sent == [(KEY, "blue-team"), (None, None)]


def test_the_fallback_has_its_own_headers_and_key(run, endpoint, shot):
    endpoint.reply(failure(401, "Nope"))
    with Endpoint() as spare:
        settings = {
            "VISION_HEADERS": HEADERS,
            "VISION_FALLBACK_BASE_URL": spare.origin,
            "VISION_FALLBACK_HEADERS": '{"X-Spare": "yes"}',
            "VISION_FALLBACK_API_KEY_FROM": "MY_KEY",
        }
        assert run("see", shot, env={**settings, "MY_KEY": KEY}).code == 0
    sent = [
        (request.key, request.headers["X-Team"], request.headers["X-Spare"])
        for request in endpoint.requests + spare.requests
    ]
    assert sent == [(None, "blue-team", None), (KEY, None, "yes")]
