"""A server that answers as Syncthing's API does, or in whatever way a test wants."""

import json
import socketserver
import threading
from contextlib import contextmanager, suppress

ANSWERS = {
    "system/status": {"myID": "AAAAAAA-1"},
    "db/status": {"state": "idle", "needTotalItems": 30},
    "system/connections": {"connections": {}},
    "stats/device": {"BBBBBBB-2": {"lastSeen": "1970-01-01T00:00:00Z"}},
}


def answering(answers):
    def reply(request, send):
        body = json.dumps(answers[request.split()[1].partition("?")[0][len("/rest/") :]])
        send(f"HTTP/1.0 200 OK\r\n\r\n{body}".encode())

    return reply


@contextmanager
def server(reply=None, socket_file=None):
    """Its port, and the requests that it has had."""
    requests = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                requests.append(self.request.recv(4096).decode("latin-1"))
                (reply or answering(ANSWERS))(requests[-1], self.request.sendall)

    kind = socketserver.UnixStreamServer if socket_file else socketserver.TCPServer
    with kind(socket_file or ("127.0.0.1", 0), Handler) as listener:
        thread = threading.Thread(target=listener.serve_forever, args=[0.01])
        thread.start()
        try:
            yield listener.server_address[1], requests
        finally:
            listener.shutdown()
            thread.join()
