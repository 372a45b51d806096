"""A real HTTP server on loopback that plays a vision endpoint."""

import base64
import io
import json
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.protocols import Said, error_document


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    raw: bytes

    @property
    def json(self):
        return json.loads(self.raw)

    @property
    def protocol(self):
        ending = self.path.partition("?")[0].rpartition("/")[2]
        return ending if ending in ("messages", "responses") else "chat"

    @property
    def parts(self):
        return self.json["input" if self.protocol == "responses" else "messages"][-1]["content"]

    @property
    def prompt(self):
        return "\n".join(part["text"] for part in self.parts if "text" in part)

    @property
    def urls(self):
        def url(part):
            if source := part.get("source"):
                return source.get("url") or f"data:{source['media_type']};base64,{source['data']}"
            return part["image_url"] if self.protocol == "responses" else part["image_url"]["url"]

        return [url(part) for part in self.parts if "image" in part["type"]]

    @property
    def key(self):
        return (
            self.headers["x-api-key"] or self.headers.get("Authorization", "").removeprefix("Bearer ") or None
        )

    @property
    def token_cap(self):
        return next((self.json[name] for name in self.json if name.startswith("max_")), None)

    @property
    def schema(self):
        body = self.json
        wanted = body.get("output_config", body.get("text", {})).get("format")
        return (wanted or body.get("response_format", {}).get("json_schema", {})).get("schema")

    @property
    def files(self):
        return [base64.b64decode(url.split(",", 1)[1]) for url in self.urls if url.startswith("data:")]

    @property
    def pictures(self):
        from PIL import Image

        return [Image.open(io.BytesIO(data)) for data in self.files]


@dataclass
class Response:
    """`body` is bytes, a value to send as JSON, or a generator of bytes to send piece by piece."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def completion(content, finish="stop", prompt_tokens=900, logprobs=None, **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish}
    if logprobs:
        choice["logprobs"] = {"content": [{"token": token, "logprob": value} for token, value in logprobs]}
    return Response({"choices": [choice], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 10}})


class _Failure(Response):
    """The server puts it in the envelope of the request's protocol."""


def failure(status, message, headers=None, **details):
    return _Failure({"error": {"message": message, **details}}, status, headers or {})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        response = self.server.respond(Request(self.command, self.path, self.headers, raw))
        body = response.body
        if isinstance(body, (dict, list)):
            body = json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        if isinstance(body, bytes):
            headers["Content-Length"] = str(len(body))
            body = [body]
        try:
            self.send_response(response.status)
            for name, value in {**headers, **response.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in body:
                self.wfile.write(piece)
        except ConnectionError:
            pass  # the client gave up, as some tests want

    do_GET = do_POST

    def log_message(self, *args):
        pass


class Endpoint(ThreadingHTTPServer):
    """Gives the replies in turn, and the last one from then on.

    A reply is the answer's text, a Said, a Response, or a function from the Request to one of those.
    The first two go out in the protocol that the request's path names.
    """

    request_queue_size = 128

    def __init__(self, *replies, keep_requests=True, protocol=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        self.protocol = protocol
        self._keep_requests = keep_requests
        self._lock = threading.Lock()
        self.reply(*replies or ["An answer."])

    @property
    def origin(self):
        return f"http://127.0.0.1:{self.server_port}"

    @property
    def settings(self):
        protocol = {"VISION_PROTOCOL": self.protocol} if self.protocol else {}
        return {"VISION_BASE_URL": f"{self.origin}/v1", "VISION_MODEL": "test-model", **protocol}

    def reply(self, *replies):
        self._replies = list(replies)

    def respond(self, request):
        with self._lock:
            if self._keep_requests:
                self.requests.append(request)
            reply = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        if callable(reply):
            reply = reply(request)
        if isinstance(reply, str):
            reply = Said(reply)
        if isinstance(reply, Said) and reply.streamed:
            return Response(reply.stream(request.protocol), headers={"Content-Type": "text/event-stream"})
        if isinstance(reply, Said):
            return Response(reply.document(request.protocol))
        if isinstance(reply, _Failure):
            document = error_document(request.protocol, reply.status, reply.body["error"])
            return Response(document, reply.status, reply.headers)
        return reply

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
