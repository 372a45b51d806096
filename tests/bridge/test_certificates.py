import shutil
import ssl
import subprocess

import pytest

from support.bridge import post, running_proxy
from support.endpoint import Endpoint

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    """A folder with ca.pem, which has no key usage, as is common, and a server's certificate from it."""
    folder = tmp_path_factory.mktemp("company")
    (folder / "names").write_text("subjectAltName=IP:127.0.0.1")
    key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
    for line in (
        f"req -x509 {key} -keyout ca.key -out ca.pem -subj /CN=Company -days 2",
        f"req {key} -keyout server.key -out server.csr -subj /CN=server",
        "x509 -req -in server.csr -CA ca.pem -CAkey ca.key -set_serial 1 -extfile names -out server.pem",
    ):
        subprocess.run(["openssl", *line.split()], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def secure(company):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(company / "server.pem", company / "server.key")
    server = Endpoint()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with server:
        yield server


@pytest.mark.parametrize(
    ("variable", "file", "host", "status", "words"),
    [
        ("NODE_EXTRA_CA_CERTS", "ca.pem", "127.0.0.1", 200, b"An answer."),
        ("CODEX_CA_CERTIFICATE", "ca.pem", "127.0.0.1", 200, b"An answer."),
        ("UNRELATED", "ca.pem", "127.0.0.1", 502, b"certificate is not trusted"),
        ("NODE_EXTRA_CA_CERTS", "gone.pem", "127.0.0.1", 502, b"NODE_EXTRA_CA_CERTS names no file"),
        ("NODE_EXTRA_CA_CERTS", "names", "127.0.0.1", 502, b"certificate is not trusted"),
        ("NODE_EXTRA_CA_CERTS", "ca.pem", "localhost", 502, b"mismatch"),
    ],
)
def test_the_proxy_trusts_what_the_host_trusts(secure, company, home, variable, file, host, status, words):
    env = {"VISION_HOME": home, variable: company / file}
    with running_proxy(f"https://{host}:{secure.server_port}", env=env) as port:
        response = post(port, b"{}", "/v1/chat/completions")
    assert response.status == status and words in response.body
    assert bool(secure.requests) == (status == 200)


def test_so_does_the_vision_client(run, secure, company, shot):
    env = {"VISION_BASE_URL": f"https://127.0.0.1:{secure.server_port}/v1"}
    refused = run("see", shot, env=env)
    assert refused.code == 4 and "NODE_EXTRA_CA_CERTS" in refused.err
    assert run("see", shot, env={**env, "NODE_EXTRA_CA_CERTS": company / "ca.pem"}).out == "An answer.\n"
