"""Requests in the three wire formats, and a running proxy to send them to."""

import base64
import contextlib
import http.client
import io
import json
import re
import socket
import subprocess
import time

from PIL import Image

from support.scripts import clean_environment, command_line

PATHS = {"messages": "/v1/messages", "chat": "/v1/chat/completions", "responses": "/v1/responses"}


def png(width=64, height=48, color="red"):
    file = io.BytesIO()
    Image.new("RGB", (width, height), color).save(file, "PNG")
    return file.getvalue()


def pdf(*pages):
    """A PDF with a line of text on each page. For "", a page has a drawing and no text."""
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>"]
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    for text in pages:
        content = f"BT /F 12 Tf 20 16 Td ({text}) Tj ET" if text else "1 0 0 rg 20 5 200 30 re f"
        place = f"/Parent 2 0 R /MediaBox [0 0 576 40] /Contents {len(objects) + 2} 0 R"
        objects.append(f"<< /Type /Page {place} /Resources {font} >>")
        objects.append(f"<< /Length {len(content)} >>\nstream\n{content}\nendstream")
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    count = len(objects) + 1
    end = f"xref\n0 {count}\n{table}trailer\n<< /Size {count} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + end).encode()


def encoded(data):
    return base64.b64encode(data).decode()


def image_part(wire, data):
    url = f"data:image/png;base64,{encoded(data)}"
    return {
        "messages": {"type": "image", "source": {"type": "base64", "data": encoded(data)}},
        "chat": {"type": "image_url", "image_url": {"url": url}},
        "responses": {"type": "input_image", "image_url": url, "detail": "high"},
        "mcp": {"type": "image", "data": encoded(data), "mimeType": "image/png"},
    }[wire]


def user(*parts, wire="messages"):
    """A user's message. A part is text, an image's bytes, or a finished part."""

    def finished(part):
        if isinstance(part, str):
            return {"type": "input_text" if wire == "responses" else "text", "text": part}
        return image_part(wire, part) if isinstance(part, bytes) else part

    return {"role": "user", "content": [finished(part) for part in parts]}


def assistant(text="I see."):
    return {"role": "assistant", "content": text}


def request_body(*messages, wire="messages", model="text-model"):
    return json.dumps({"model": model, "input" if wire == "responses" else "messages": messages}).encode()


def blocks(text):
    return re.findall(r"<image_description.*?</image_description>", text, re.S)


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return str(path)


def context(output):
    """The text that a hook adds to a prompt."""
    assert output is None or set(output) == {"hookSpecificOutput"}
    return output and output["hookSpecificOutput"]["additionalContext"]


def size_of_picture(request):
    """A vision endpoint's reply that shows which picture it was sent."""
    return "A picture {} wide and {} high.".format(*request.pictures[0].size)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def post(port, body, path="/v1/messages", headers=None, method="POST"):
    """The whole response, with its bytes as `.body`."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        response.body = response.read()
        return response


@contextlib.contextmanager
def running_proxy(upstream, *arguments, env):
    """The port of a real `bridge.py proxy`."""
    command = command_line("bridge", "proxy", "--upstream", upstream, "--port", 0, *arguments)
    with subprocess.Popen(
        command, env=clean_environment(**env), stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            first_line = process.stderr.readline()
            assert first_line.startswith("listening"), first_line + process.stderr.read()
            yield int(re.search(r"127\.0\.0\.1:(\d+)", first_line)[1])
        finally:
            process.terminate()
        log = process.stderr.read()
        assert "Traceback" not in log and "failed inside" not in log, log
