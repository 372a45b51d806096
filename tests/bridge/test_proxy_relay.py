import contextlib
import gzip
import http.client
import socket
import threading

import pytest

from support.bridge import free_port, post, running_proxy
from support.endpoint import Response


@contextlib.contextmanager
def opened(port):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
        yield connection


@pytest.fixture
def by_hand(home):
    """A proxy's port, and the listening socket of an upstream that the test plays itself."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(20)
        with running_proxy(
            f"http://127.0.0.1:{listener.getsockname()[1]}", env={"VISION_HOME": home}
        ) as port:
            yield port, listener


def read_request(connection):
    connection.settimeout(20)
    received = b""
    while not received.endswith(b"{}"):
        received += connection.recv(9999) or pytest.fail("the proxy hung up")


def test_path_query_headers_and_errors_pass_untouched(start_proxy, upstream):
    error = gzip.compress(b"Could not process image")
    upstream.reply(Response(error, 429, {"Retry-After": "7", "Content-Encoding": "gzip"}))
    sent = {"x-api-key": "k", "anthropic-beta": "a,b", "Accept-Encoding": "br"}
    hop = {"Connection": "x-hop", "x-hop": "1"}
    response = post(
        start_proxy(prefix="/anthropic/"), b"{ }", "/v1/messages?beta=true&a=%20", {**sent, **hop}
    )
    (request,) = upstream.requests
    assert (request.path, request.raw) == ("/anthropic/v1/messages?beta=true&a=%20", b"{ }")
    assert dict(request.headers) == {**sent, "Host": upstream.origin[7:], "Content-Length": "3"}
    assert (response.status, response.body, response.headers["Retry-After"]) == (429, error, "7")
    assert response.headers["Content-Encoding"] == "gzip"


def test_a_redirect_is_passed_on_and_not_followed(start_proxy, upstream, vision):
    upstream.reply(Response(b"", 307, {"Location": vision.origin}))
    response = post(start_proxy(), None, "/v1/models", method="GET")
    assert (response.status, response.headers["Location"], vision.requests) == (307, vision.origin, [])


def test_a_chunked_request_is_joined(start_proxy, upstream):
    post(start_proxy(), iter([b'{"a":', b" 1}"]))
    assert upstream.requests[0].raw == b'{"a": 1}'


def test_a_stream_arrives_as_it_is_written(start_proxy, upstream):
    seen = threading.Event()

    def stream():
        yield b"data: one\n"
        yield b"data: two\n" if seen.wait(20) else b"the first was held back"

    upstream.reply(Response(stream()))
    with opened(start_proxy()) as connection:
        connection.request("POST", "/v1/messages", b"{}")
        response = connection.getresponse()
        assert response.readline() == b"data: one\n"
        seen.set()
        assert response.read() == b"data: two\n"


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/v1/messages", {"Origin": "https://page.example"}, 403),
        ("/v1/messages", {"Origin": "null"}, 403),
        ("/v1/messages", {"Sec-Fetch-Site": "cross-site"}, 403),
        ("/v1/messages", {"Host": "localhost.page.example"}, 403),
        ("{vision}/v1/messages", {}, 400),
        ("/v1/responses", {"Upgrade": "websocket"}, 426),
        ("/v1/messages", {"Content-Length": str(1 << 30)}, 413),
        ("/v1/messages", {"Content-Length": "-1"}, 400),
    ],
)
def test_refusals(start_proxy, upstream, vision, path, headers, status):
    response = post(start_proxy(), b"{}", path.format(vision=vision.origin), headers)
    assert response.status == status and b"vision bridge: " in response.body
    assert not upstream.requests and not vision.requests


def test_the_cap_holds_for_a_compressed_body(start_proxy):
    body = gzip.compress(bytes(65 << 20), 1)
    assert post(start_proxy(), body, headers={"Content-Encoding": "gzip"}).status == 413


def test_an_upstream_that_is_down_is_named(home):
    url = f"http://127.0.0.1:{free_port()}"
    with running_proxy(url, env={"VISION_HOME": home}) as port:
        response = post(port, b"{}")
    assert response.status == 502 and url.encode() in response.body


@pytest.mark.parametrize(
    "rest", [b"Transfer-Encoding: chunked\r\n\r\n3\r\none\r\n", b"Content-Length: 9\r\n\r\none"]
)
def test_an_upstream_that_dies_does_not_look_finished(by_hand, rest):
    port, listener = by_hand
    for _ in range(2):
        with opened(port) as client:
            client.request("POST", "/v1/messages", b"{}")
            with listener.accept()[0] as connection:
                read_request(connection)
                connection.sendall(b"HTTP/1.1 200 OK\r\n" + rest)
            with pytest.raises(http.client.IncompleteRead) as cut:
                client.getresponse().read()
            assert cut.value.partial == b"one"


def test_a_client_that_hangs_up_frees_the_upstream(by_hand):
    port, listener = by_hand
    for so_far in (b"HTTP/1.1 200 OK\r\n\r\ndata: one\n", b""):
        with opened(port) as client:
            client.request("POST", "/v1/messages", b"{}")
            connection = listener.accept()[0]
            read_request(connection)
            connection.sendall(so_far)
        with connection, contextlib.suppress(ConnectionResetError):
            assert connection.recv(1) == b""


def test_the_upstream_connection_is_kept_until_the_upstream_closes_it(by_hand):
    port, listener = by_hand
    with opened(port) as client:
        for _ in range(2):
            connection = None
            for method, body in (("HEAD", b""), ("POST", b"ok")):
                client.request(method, "/v1/messages", b"{}")
                connection = connection or listener.accept()[0]
                read_request(connection)
                connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n" + body)
                assert client.getresponse().read() == body
            connection.close()


def test_wrong_calls(run, upstream, vision):
    spare = free_port()
    for url, port, message in [
        ("text.example", spare, "not an http"),
        ("https://me:secret@text.example", spare, "password"),
        (f"http://localhost:{spare}", spare, "the proxy itself"),
        (upstream.origin, vision.server_port, "VISION_BASE_URL is the proxy"),
        (vision.origin, upstream.server_port, "cannot listen"),
    ]:
        result = run("bridge", "proxy", "--upstream", url, "--port", port)
        assert result.code == 2 and message in result.err and "secret" not in result.err
