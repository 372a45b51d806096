import socket
import time
from email.utils import formatdate

import pytest

from support.endpoint import Endpoint, Response, failure

KEY, OTHER_KEY = "sk-test-0123456789abcdef", "sk-fallback-fedcba9876"
AT_ONCE = {"Retry-After": "0"}


def fallback_to(server, key=None):
    return {
        "VISION_API_KEY": KEY,
        "VISION_FALLBACK_BASE_URL": server.origin,
        "VISION_FALLBACK_MODEL": "spare",
        "VISION_FALLBACK_API_KEY": key,
    }


@pytest.mark.parametrize(
    ("message", "changed"),
    [
        (
            "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
            {"max_tokens": None, "max_completion_tokens": 4096, "temperature": 0.2},
        ),
        ("`temperature` is deprecated for this model.", {"temperature": None, "max_tokens": 4096}),
        ("invalid temperature: only 1 is allowed for this model", {"temperature": None}),
        ("max_tokens参数非法：限制数值范围[1,1024]", {"max_tokens": 1024}),
        (
            "max_tokens is too large: 4096. This model supports at most 2048 completion tokens",
            {"max_tokens": 2048},
        ),
        ("This model's maximum context length is 4096 tokens.", {"max_tokens": None}),
        (
            'Invalid JSON payload received. Unknown name "top_k": Cannot find field.',
            {"top_k": None, "temperature": 0.2},
        ),
    ],
)
def test_a_refused_parameter_is_changed_or_dropped(run, endpoint, shot, message, changed):
    endpoint.reply(failure(400, message, code="1210"), "Seen.")
    assert run("see", shot, env={"VISION_EXTRA_BODY": '{"top_k": 5}'}).out == "Seen.\n"
    assert {name: endpoint.requests[1].json.get(name) for name in changed} == changed


def test_repairs_end(run, endpoint, shot):
    endpoint.reply(failure(400, "temperature, max_tokens and max_completion_tokens are all wrong"))
    assert run("see", shot).code == 4
    assert len(endpoint.requests) == 4


@pytest.mark.parametrize(
    "first",
    [
        failure(503, "Loading model"),
        failure(500, "Oops"),
        failure(429, "Too many at once", AT_ONCE, code="1302"),
        failure(429, "You exceeded your current quota", details=[{"retryDelay": "0.1s"}]),
        Response(b"<html>Bad gateway</html>", 502),
        Response({"error": {"message": "Upstream", "code": 502}}),
        Response(b'{"choices": [', 200, {"Content-Length": "500"}),
    ],
)
def test_what_is_temporary_is_tried_again(run, endpoint, shot, first):
    endpoint.reply(first, "Seen.")
    assert run("see", shot).out == "Seen.\n"


@pytest.mark.parametrize(
    "final",
    [
        failure(401, "Nope"),
        failure(402, "Pay up"),
        failure(404, "The model `x` does not exist"),
        failure(429, "You exceeded your current quota", type="insufficient_quota", code=None),
        failure(429, "请充值", code="1113"),
        failure(429, "Suspended due to insufficient balance"),
        failure(429, "Quota", details=[{"quotaId": "RequestsPerDayPerProject"}]),
        failure(429, "Later", {"Retry-After": "3600"}),
        failure(503, "No", {"x-should-retry": "false"}),
        failure(500, "image input is not supported - hint: provide the mmproj"),
    ],
)
def test_what_is_final_is_not(run, endpoint, shot, final):
    endpoint.reply(final, "Seen.")
    assert (run("see", shot).code, len(endpoint.requests)) == (4, 1)


@pytest.mark.parametrize("form", ["seconds", "milliseconds", "date"])
def test_retry_after_is_obeyed(run, endpoint, shot, form):
    times = []

    def busy(request):
        times.append(time.time())
        headers = {
            "seconds": {"Retry-After": "1.0"},
            "milliseconds": {"retry-after-ms": "1000"},
            "date": {"Retry-After": formatdate(time.time() + 2, usegmt=True)},
        }
        return failure(429, "Slow down", headers[form]) if len(times) == 1 else "Seen."

    endpoint.reply(busy)
    assert run("see", shot).code == 0
    assert times[1] - times[0] >= 0.99


def test_retries_count_against_the_budget(run, endpoint, shot):
    endpoint.reply(failure(429, "Busy", AT_ONCE))
    assert (run("see", shot, "--max-calls", "2").code, len(endpoint.requests)) == (5, 2)


def test_the_timeout_bounds_a_reply_that_never_stops_dripping(run, endpoint, shot):
    def drip():
        while True:
            time.sleep(0.05)
            yield b" "

    endpoint.reply(Response(drip()))
    result = run("see", shot, env={"VISION_TIMEOUT": "0.5"})
    assert (result.code, len(endpoint.requests)) == (4, 1) and "VISION_TIMEOUT" in result.err


@pytest.mark.parametrize("status", [302, 307])
def test_no_redirect_is_followed(run, endpoint, shot, status):
    with Endpoint() as elsewhere:
        endpoint.reply(Response(b"", status, {"Location": f"{elsewhere.origin}/v1"}))
        result = run("see", shot, env={"VISION_API_KEY": KEY})
    assert (result.code, elsewhere.requests) == (4, []) and elsewhere.origin in result.err


def test_loopback_skips_the_proxy_and_other_hosts_use_it(run, endpoint, shot):
    with Endpoint("Through the proxy.") as proxy:
        assert run("see", shot, env={"http_proxy": proxy.origin}).out == "An answer.\n"
        remote = {"http_proxy": proxy.origin, "VISION_BASE_URL": "http://models.invalid/v1"}
        assert run("see", shot, env=remote).out == "Through the proxy.\n"
    assert [request.path for request in proxy.requests] == ["http://models.invalid/v1/chat/completions"]


def test_a_server_that_is_not_there_is_named(run, shot):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        result = run("see", shot, env={"VISION_BASE_URL": address})
    assert result.code == 4 and address in result.err and "Start the server" in result.err


def test_the_key_is_hidden_before_a_long_message_is_clipped(run, endpoint, shot):
    endpoint.reply(failure(401, "word " * 57 + KEY))
    assert KEY[:10] not in run("see", shot, env={"VISION_API_KEY": KEY}).err


@pytest.mark.parametrize("key", [OTHER_KEY, None])
def test_the_fallback_gets_only_its_own_key(run, endpoint, shot, key):
    endpoint.reply(failure(401, "Nope"))
    with Endpoint("From the spare.") as spare:
        result = run("see", shot, env=fallback_to(spare, key))
    (request,) = spare.requests
    assert (result.out, request.json["model"]) == ("From the spare.\n", "spare")
    assert request.headers["Authorization"] == (key and f"Bearer {key}") and "fallback" in result.err


def test_the_fallbacks_answer_is_not_cached_as_the_main_models(run, endpoint, shot):
    endpoint.reply(failure(400, "Nope"), "From the main.")
    with Endpoint("From the spare.") as spare:
        answers = [run("see", shot, env=fallback_to(spare)).out for _ in range(2)]
    assert answers == ["From the spare.\n", "From the main.\n"]


def test_when_both_fail_both_causes_are_given(run, endpoint, shot):
    endpoint.reply(failure(400, "First cause"))
    with Endpoint(failure(400, "Second cause")) as spare:
        result = run("see", shot, env=fallback_to(spare))
    assert (
        result.code == 4
        and "First cause; then the fallback failed" in result.err
        and "Second cause" in result.err
    )
