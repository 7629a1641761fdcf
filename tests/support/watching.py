"""A running `outl watch --json`, what it has said, and a webhook for its alerts."""

import json
import tempfile
import threading
from email.header import decode_header, make_header
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import NamedTuple

from tests.support.mounts import wait_until

COPY = "a.sync-conflict-20260102-030405-ABCDEFG.md"


def plant_conflict(folder):
    (folder / "a.md").write_text("- ours\n")
    (folder / COPY).write_text("- theirs\n")
    return folder / COPY


class Post(NamedTuple):
    path: str
    headers: dict
    text: str

    @property
    def title(self):
        return str(make_header(decode_header(self.headers["Title"])))


class Webhook:
    """A server on loopback. What it answers with a `status` of 200 is in `posts`."""

    def __init__(self):
        self.status, self.posts, self.refused = 200, [], []
        webhook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                status = webhook.status
                kept = webhook.posts if status == 200 else webhook.refused
                kept.append(Post(self.path, dict(self.headers), body.decode()))
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

            def log_message(self, *arguments):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/secret-topic"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.02,))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._thread.join()
        self._server.server_close()

    def wait_for(self, count=1):
        wait_until(lambda: len(self.posts) >= count, f"alert number {count}")
        return self.posts[count - 1]


class Watcher:
    def __init__(self, machine, *arguments, **options):
        descriptor, self._output = tempfile.mkstemp(dir=machine.home.parent)
        with open(descriptor, "wb") as output:
            self.process = machine.start("watch", "--json", *arguments, stdout=output, **options)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        self.stderr = self.process.communicate(timeout=30)[1]

    def events(self, kind=None):
        with open(self._output) as output:
            said = [json.loads(line) for line in output if line.endswith("\n")]
        assert all(each["ok"] for each in said), said
        return [each["data"] for each in said if kind in (None, each["data"]["event"])]

    def wait_for(self, kind, count=1):
        wait_until(lambda: len(self.events(kind)) >= count, f"`{kind}` number {count}")
        return self.events(kind)[count - 1]

    def found(self, kind="finding"):
        return [(each["finding"]["id"], each["finding"]["path"]) for each in self.events(kind)]
