"""A server on loopback that answers as a test tells it to."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

from outl_fs.system import ulid
from tests.support.registry import Person

ID = ulid.fresh()


class Answering(BaseHTTPRequestHandler):
    def handle(self):
        self.server.contacts += 1
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        status, body, headers = self.server.answer
        self.send_response(status)
        for header in {"Content-Length": len(body), **headers}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def resolution(peer, **changes):
    fields = {"workspace_id": ID, "server": peer.url, "owner": Person().user, "location": None}
    return json.dumps(fields | {"via": []} | changes).encode()


@contextmanager
def listening():
    """A stand-in for a registry, which counts connections and gives its `answer` to each."""
    with HTTPServer(("127.0.0.1", 0), Answering) as server:
        server.url, server.contacts = f"http://127.0.0.1:{server.server_port}", 0
        server.answer = 200, resolution(server), {}
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        try:
            yield server
        finally:
            server.shutdown()
