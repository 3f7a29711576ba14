import base64
import http.server
import secrets
import threading

import pytest

from tests.harness import Embedded
from tests.production import Production


class Receiver(http.server.ThreadingHTTPServer):
    """Takes webhooks on loopback, and fails the first for each job."""

    def __init__(self):
        self.calls, self.secret = [], "whsec_" + base64.b64encode(secrets.token_bytes(24)).decode()
        calls = self.calls

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                self.send_response(204 if any(body == seen for seen, _ in calls) else 500)
                calls.append((body, dict(self.headers)))
                self.end_headers()

        super().__init__(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self.server_port}"


@pytest.fixture(scope="session")
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(
    scope="session", params=["embedded", pytest.param("production", marks=pytest.mark.servers)]
)
def service(request, tmp_path_factory, receiver):
    settings = {"max_upload": "30MB", "max_json": "20MB", "job_memory": "4GB", "threads": 2}
    settings |= {"webhook_hosts": receiver.host, "webhook_secret": receiver.secret}
    folder = tmp_path_factory.mktemp(request.param)
    is_embedded = request.param == "embedded"
    with (
        Embedded(folder, **settings)
        if is_embedded
        else Production(folder, s3=True, **settings) as running
    ):
        yield running


@pytest.fixture
def api(service):
    return service.api
