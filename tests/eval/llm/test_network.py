"""A private certificate and a proxy, each a stand-in on loopback."""

import os
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import suppress

import pytest

from heartfuse.eval.llm import EndpointError
from heartfuse.models.errors import InputError
from support import skip_unless
from support.asking import ask, then_answers
from support.endpoint import serving

GATEWAY = "https://llm.hospital.test/v1"


@pytest.fixture(autouse=True)
def plain_network(monkeypatch):
    for variable in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith("SSL_CERT")]:
        monkeypatch.delenv(variable)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    skip_unless(shutil.which("openssl"), "needs openssl")
    path = tmp_path_factory.mktemp("tls") / "hospital.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=hospital"
    names = "subjectAltName=DNS:llm.hospital.test,IP:127.0.0.1"
    files = "-out", path, "-keyout", path.with_suffix(".key")
    subprocess.run([*request.split(), "-addext", names, *files], check=True, capture_output=True)
    return path


@pytest.fixture
def secure(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    with serving(then_answers(), tls=context) as server:
        yield server


class Tunnel(socketserver.BaseRequestHandler):
    """Speaks HTTP's CONNECT or SOCKS 5, and joins the caller to the stand-in whatever host it asks for."""

    def handle(self):
        asked = self.request.recv(4096)
        if asked.startswith(b"\x05"):
            self.request.sendall(b"\x05\x00")
            asked = self.request.recv(4096)
            self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
        else:
            self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        self.server.asked.append(asked)
        with socket.create_connection(self.server.target) as upstream:
            threading.Thread(target=self.copy, args=[upstream, self.request], daemon=True).start()
            self.copy(self.request, upstream)

    def copy(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)


@pytest.fixture
def proxy(secure):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.target, server.asked, server.daemon_threads = secure.server_address, [], True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_private_certificate_is_refused_with_the_fix_and_then_trusted(secure, certificate, monkeypatch):
    with pytest.raises(EndpointError, match="Set SSL_CERT_FILE"):
        ask(secure.url)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert ask(secure.url) == 0.7


@pytest.mark.parametrize(("variable", "scheme"), [("HTTPS_PROXY", "http"), ("ALL_PROXY", "socks5")])
def test_a_proxy_carries_requests_to_any_host_but_this_one(secure, proxy, certificate, monkeypatch, variable, scheme):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv(variable, f"{scheme}://127.0.0.1:{proxy.server_address[1]}")
    assert ask(GATEWAY) == ask(secure.url) == 0.7
    assert [b"llm.hospital.test" in asked for asked in proxy.asked] == [True]


@pytest.mark.parametrize(
    ("variable", "value"), [("SSL_CERT_FILE", "no-such.pem"), ("HTTPS_PROXY", "gopher://me:hunter2@127.0.0.1:1")]
)
def test_a_setting_that_cannot_work_is_named(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError, match=variable) as refusal:
        ask(GATEWAY)
    assert "hunter2" not in str(refusal.value)
