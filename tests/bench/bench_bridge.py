"""What the bridge adds to a host's turn."""

import json
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor

from bench.harness import Row, median_seconds, process
from support.bridge import assistant, png, post, request_body, running_proxy, size_of_picture, user
from support.endpoint import Endpoint, Response
from support.paths import SCRIPTS

STREAMS = 32
EVENTS = 200


def rows():
    yield from hook_rows()
    with tempfile.TemporaryDirectory() as home, Endpoint(size_of_picture) as vision:
        settings = {**vision.settings, "VISION_HOME": home}
        with Endpoint(Response({}), keep_requests=False) as upstream:  # noqa: SIM117
            with running_proxy(upstream.origin, env=settings) as port:
                yield from latency_rows(port, upstream, vision)
                yield stream_row(port, upstream)


def hook_rows():
    source = {"type": "text", "file": {"content": 'show({"type": "image"}, "logo.png")\n' * 2500}}
    events = {
        "a prompt": {"hook_event_name": "UserPromptSubmit", "prompt": "why is the image blurred?"},
        "a 100 KB Read": {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_response": source},
    }
    for name, event in events.items():
        hook = process(SCRIPTS / "bridge.py", "hook", stdin=json.dumps(event).encode())
        ours, bare = median_seconds(hook, process("-c", "pass"), rounds=31)
        detail = f"{ours * 1000:.1f} ms against {bare * 1000:.1f} ms"
        yield Row(f"hook with no image, {name}", ours / bare, "x bare Python", at_most=2, detail=detail)


def latency_rows(port, upstream, vision):
    line = 'def show(image):  # 显示\n    return open("a.png")\n'
    history = [turn for n in range(230) for turn in (user(f"Step {n}. " + line * 10), assistant(line * 10))]
    known = [user("what is this", png(100 + n)) for n in range(3)]
    for name, messages in (("no image", history), ("3 known images", [*known, *history])):
        body = request_body(*messages)
        assert len(body) >= 300_000
        post(port, body)
        calls = len(vision.requests)
        through, direct = median_seconds(
            lambda body=body: post(port, body), lambda body=body: post(upstream.server_port, body), rounds=51
        )
        assert len(vision.requests) == calls
        detail = f"{through * 1000:.1f} ms against {direct * 1000:.1f} ms direct"
        job = f"proxy, {len(body) // 1000} KB with {name}"
        yield Row(job, (through - direct) * 1000, "ms added", at_most=10, detail=detail)


def stream_row(port, upstream):
    all_open = threading.Barrier(STREAMS, timeout=60)

    def events(name):
        return [f"data: {name} {n}\n\n".encode() for n in range(EVENTS)]

    def stream(request):
        name = request.json["model"]
        first, *rest = events(name if f"{name} wide".encode() in request.raw else "another's image")
        yield first
        all_open.wait()
        yield from rest

    def is_whole(width):
        return post(port, request_body(user(png(width)), model=width)).body == b"".join(events(width))

    upstream.reply(lambda request: Response(stream(request)))
    with ThreadPoolExecutor(STREAMS) as pool:
        whole = sum(pool.map(is_whole, range(200, 200 + STREAMS)))
    detail = f"each with its own new image and {EVENTS} events"
    return Row(
        f"proxy, {STREAMS} streams open at once", whole, "whole, unmixed", at_least=STREAMS, detail=detail
    )
