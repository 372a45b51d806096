import json

import pytest

from sight.errors import UsageError
from sight.model.endpoint import request_url
from sight.model.settings import Settings

KEY = "sk-test-0123456789abcdef"


def save(home, text):
    home.mkdir(exist_ok=True)
    (home / "settings.json").write_bytes(
        text if isinstance(text, bytes) else json.dumps({"env": text}).encode()
    )


@pytest.mark.parametrize(
    ("given", "url"),
    [
        ("https://a.test/v1/chat/completions/", "https://a.test/v1/chat/completions"),
        ("https://a.test/v1/", "https://a.test/v1/chat/completions"),
        ("https://a.test", "https://a.test/v1/chat/completions"),
        ("api.example.com", "https://api.example.com/v1/chat/completions"),
        ("localhost:11434", "http://localhost:11434/v1/chat/completions"),
        ("192.168.1.5:8000/v1", "http://192.168.1.5:8000/v1/chat/completions"),
        ("[::1]:8080", "http://[::1]:8080/v1/chat/completions"),
        ("openrouter.ai", "https://openrouter.ai/api/v1/chat/completions"),
        ("r.openai.azure.com", "https://r.openai.azure.com/openai/v1/chat/completions"),
        (
            "dashscope-us.aliyuncs.com",
            "https://dashscope-us.aliyuncs.com/compatible-mode/v1/chat/completions",
        ),
        ("https://a.test/api/paas/v4", "https://a.test/api/paas/v4/chat/completions"),
        (
            "https://a.test/deployments/d?api-version=1",
            "https://a.test/deployments/d/chat/completions?api-version=1",
        ),
    ],
)
def test_base_urls(given, url):
    assert request_url(given, "NAME", "/chat/completions") == url


@pytest.mark.parametrize(
    "given", ["ftp://a.test", "http://", "a.test:port", "http://me:secret@a.test", "a b"]
)
def test_wrong_urls_are_refused_without_echo(given):
    with pytest.raises(UsageError) as caught:
        request_url(given, "NAME", "/chat/completions")
    assert "NAME" in str(caught.value) and "secret" not in str(caught.value)


def test_a_file_with_a_bom_and_crlf_sets_everything_up(run, endpoint, shot, home):
    text = json.dumps({"env": {**endpoint.settings, "VISION_API_KEY": KEY + "\n"}}, indent=1)
    save(home, b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert run("see", shot, env=dict.fromkeys(endpoint.settings)).code == 0
    assert endpoint.requests[0].headers["Authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"{oops", "not valid JSON"),
        ("{}".encode("utf-16"), "UTF-16"),
        (b'{"VISION_MODEL": "m"}', '"env" block'),
    ],
)
def test_a_broken_file_is_named_with_its_cause(run, shot, home, content, cause):
    save(home, content)
    result = run("see", shot)
    assert result.code == 2 and "settings.json" in result.err and cause in result.err


def test_a_saved_key_does_not_follow_another_address(run, endpoint, shot, home):
    save(
        home, {"VISION_BASE_URL": "https://provider.test/v1", "VISION_API_KEY": KEY, "VISION_MODEL": "saved"}
    )
    assert run("see", shot).code == 0
    assert endpoint.requests[0].json["model"] == "test-model"
    assert KEY not in str(endpoint.requests[0].headers)


def test_no_file_in_the_working_folder_is_read(run, endpoint, shot, tmp_path):
    save(tmp_path, endpoint.settings)
    (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in endpoint.settings.items()))
    assert run("see", shot, env=dict.fromkeys(endpoint.settings)).code == 2


@pytest.mark.parametrize("key", ["top\nsecret", "top\x07secret", "topésecret"])
def test_a_damaged_key_is_refused_without_echo(run, endpoint, shot, key):
    result = run("see", shot, env={"VISION_API_KEY": key})
    assert (result.code, endpoint.requests) == (2, [])
    assert "VISION_API_KEY" in result.err and "secret" not in result.err


@pytest.mark.parametrize(
    "setting",
    [
        {"VISION_TIMEOUT": "soon"},
        {"VISION_TIMEOUT": "0"},
        {"VISION_MAX_SIDE": "-5"},
        {"VISION_EXTRA_BODY": "[1]"},
        {"VISION_EXTRA_BODY": '{"input": "x"}', "VISION_PROTOCOL": "responses"},
        {"VISION_PROTOCOL": "grpc"},
        {"VISION_FALLBACK_PROTOCOL": "grpc", "VISION_FALLBACK_MODEL": "spare"},
    ],
)
def test_wrong_values_are_named(run, shot, setting):
    result = run("see", shot, env=setting)
    assert result.code == 2 and next(iter(setting)) in result.err


def test_extra_body_adds_replaces_and_removes(run, endpoint, shot):
    run(
        "see",
        shot,
        env={"VISION_EXTRA_BODY": '{"thinking": {"type": "disabled"}, "max_tokens": 9, "temperature": null}'},
    )
    body = endpoint.requests[0].json
    assert (body["thinking"], body["max_tokens"], "temperature" in body) == ({"type": "disabled"}, 9, False)


def test_azure_gets_its_own_header(home):
    environment = {
        "VISION_BASE_URL": "r.openai.azure.com/openai/v1",
        "VISION_MODEL": "m",
        "VISION_API_KEY": KEY,
    }
    (endpoint,) = Settings({**environment, "VISION_HOME": str(home)}).endpoints()
    headers = endpoint.request_headers()
    assert headers["api-key"] == KEY and "Authorization" not in headers


@pytest.mark.parametrize(
    ("base", "protocol", "url"),
    [
        ("https://api.anthropic.com/v1", "", "https://api.anthropic.com/v1/chat/completions"),
        ("api.anthropic.com", "", "https://api.anthropic.com/v1/chat/completions"),
        ("api.anthropic.com", "Messages", "https://api.anthropic.com/v1/messages"),
        ("https://a.test/anthropic", "messages", "https://a.test/anthropic/v1/messages"),
        ("https://a.test/own/messages/", "", "https://a.test/own/messages"),
        ("https://a.test/v1/responses?api-version=1", "", "https://a.test/v1/responses?api-version=1"),
        ("https://a.test/v1/chat/completions", "responses", "https://a.test/v1/responses"),
        ("http://messages", "", "http://messages/v1/chat/completions"),
    ],
)
def test_the_protocol_comes_from_its_setting_or_the_urls_ending(base, protocol, url):
    given = {"VISION_BASE_URL": base, "VISION_PROTOCOL": protocol, "VISION_FALLBACK_MODEL": "spare"}
    settings = Settings({**given, "VISION_MODEL": "m"}, saved={})
    assert [endpoint.url for endpoint in settings.endpoints()] == [url, url]


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        ({"VISION_TIMEOUT": 5, "VISION_OCR": "auto", "VISION_EMBED_MODEL": "e", "VISION_MODEL": ""}, False),
        ({"VISION_MODEL": "m"}, True),
        ({"VISION_API_KEY_FROM": "A_KEY"}, True),
        ({"VISION_FALLBACK_BASE_URL": "a.test"}, True),
    ],
)
def test_half_an_endpoint_counts_as_one(saved, expected):
    assert Settings({}, saved).has_endpoint is expected


@pytest.mark.parametrize(("address", "key"), [("", KEY), ("https://b.test", "")])
def test_embeddings_get_the_main_key_only_at_the_main_address(address, key):
    saved = {
        "VISION_BASE_URL": "https://a.test/v1/messages",
        "VISION_API_KEY": KEY,
        "VISION_EMBED_MODEL": "e",
    }
    endpoint = Settings({"VISION_EMBED_BASE_URL": address}, saved).embedding_endpoint()
    assert (endpoint.url, endpoint.key) == (f"{address or 'https://a.test'}/v1/embeddings", key)
