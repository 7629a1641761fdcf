import json
import socket
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPResponse
from types import SimpleNamespace

import pytest

from outl_fs.registry import routes, signatures
from outl_fs.registry.messages import Transfer
from outl_fs.registry.server.gate import LARGEST_BODY
from outl_fs.system import ulid
from tests.support.registry import Person, claim, new_name

CLAIM = routes.CLAIM.path
BAD_SIGNATURE, REPLAYED, MALFORMED = (401, "BAD_SIGNATURE"), (409, "REPLAYED"), (400, "INVALID_ARG")


def claim_body(**changes):
    return json.dumps({"name": new_name(), "target": ulid.fresh()} | changes).encode()


def signed(place, body, path=CLAIM, person=None):
    request = signatures.Request("POST", path, body)
    return {"Authorization": signatures.sign((person or Person()).key, place.url, request)}


def send(place, body, headers, path=CLAIM, method="POST"):
    """The status, and the refusal's code."""
    with closing(HTTPConnection(place.url.removeprefix("http://"), timeout=30)) as connection:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, json.load(response).get("code")


def status_for_bytes(place, headers, rest):
    """Sent in one piece, so that an early refusal cannot break the sending."""
    lines = [f"POST {CLAIM} HTTP/1.1", "Host: x", *map(": ".join, headers.items()), "", ""]
    host, port = place.url.removeprefix("http://").split(":")
    with socket.create_connection((host, int(port)), timeout=30) as connection:
        connection.sendall("\r\n".join(lines).encode() + rest)
        with HTTPResponse(connection) as response:
            response.begin()
            return response.status


@contextmanager
def unchanged(registry):
    def state():
        tables = ("names", "workspaces", "homes")
        row = "(SELECT md5(string_agg(t::text, '' ORDER BY t::text)) FROM {} t)"
        return registry.sql("SELECT " + ", ".join(map(row.format, tables)))

    before = state()
    yield
    assert state() == before


def test_a_forged_or_tampered_request_is_refused(registry):
    body = claim_body()
    genuine = signed(registry, body)
    words = genuine["Authorization"].split()
    forgeries = {
        0: "Bearer",
        1: Person().user,
        2: str(int(words[2]) + 1),
        3: "0" * 32,
        4: "0" * 128,
    }
    with unchanged(registry):
        assert send(registry, body, {}) == BAD_SIGNATURE
        for place, word in forgeries.items():
            forged = " ".join([*words[:place], word, *words[place + 1 :]])
            assert send(registry, body, {"Authorization": forged}) == BAD_SIGNATURE
        assert send(registry, claim_body(), genuine) == BAD_SIGNATURE
        for path in (routes.RETARGET.path, f"{CLAIM}?x=1"):
            assert send(registry, body, genuine, path) == BAD_SIGNATURE
    assert send(registry, body, genuine) == (200, None)


def test_a_request_cannot_be_replayed_at_any_replica(registry, registries):
    replica, body = registries.replica(registry.dsn), claim_body()
    headers = signed(registry, body)
    assert send(registry, body, headers) == (200, None)
    with unchanged(registry):
        assert [send(each, body, headers) for each in (registry, replica)] == [REPLAYED] * 2


def test_a_refused_request_cannot_be_replayed_once_it_would_succeed(registry):
    ada, ben, path = Person(), Person(), routes.DEACTIVATE.path
    name = claim(ada.at(registry)).name
    body = json.dumps({"name": name, "revision": 2}).encode()
    headers = signed(registry, body, path, ben)
    assert send(registry, body, headers, path) == (403, "NOT_OWNER")
    ada.at(registry).send(routes.TRANSFER, Transfer(name, ben.user, 1))
    with unchanged(registry):
        assert send(registry, body, headers, path) == REPLAYED
    assert send(registry, body, signed(registry, body, path, ben), path) == (200, None)


def test_a_request_cannot_be_sent_to_another_server(three):
    body = claim_body()
    headers = signed(three[0], body) | {"Host": three[0].url.removeprefix("http://")}
    with unchanged(three[1]):
        assert send(three[1], body, headers) == BAD_SIGNATURE


@pytest.mark.parametrize("seconds", [-400, 400])
def test_a_signature_from_another_time_is_refused(registry, monkeypatch, seconds):
    monkeypatch.setattr(signatures, "time", SimpleNamespace(time=lambda: time.time() + seconds))
    body = claim_body()
    with unchanged(registry):
        assert send(registry, body, signed(registry, body)) == BAD_SIGNATURE


def test_an_oversized_body_is_refused_whether_or_not_its_length_is_given(registry):
    body = claim_body().ljust(LARGEST_BODY + 1)
    headers, chunks = signed(registry, body), b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
    with unchanged(registry):
        for framing, rest in [
            ({"Content-Length": str(len(body))}, body),
            ({"Content-Length": str(1 << 40)}, b""),
            ({"Transfer-Encoding": "chunked"}, chunks),
        ]:
            assert status_for_bytes(registry, headers | framing, rest) == 413
    assert send(registry, body[:-1], signed(registry, body[:-1])) == (200, None)


def test_oversized_headers_are_refused_even_if_they_arrive_at_once(registry):
    body = claim_body()
    headers = signed(registry, body) | {"Content-Length": str(len(body)), "Padding": "x" * 17_000}
    with unchanged(registry):
        assert status_for_bytes(registry, headers, body) == 400


def test_a_signed_but_malformed_body_is_refused(registry):
    bodies = [b"", b"{", b"[]", b"null", b"[" * 16_000, b'{"name": "\xff"}', claim_body() + b"\0"]
    bodies += [claim_body(name=name) for name in (1, None, "a\0b", "a%00b", "\ud800", "Book")]
    bodies += [claim_body(target="\0"), claim_body(owner="me")]
    with unchanged(registry):
        for body in bodies:
            assert send(registry, body, signed(registry, body)) == MALFORMED, body


@pytest.mark.parametrize("prefix", ["/", "/api/v1/names/", "/api/v1/workspaces/", "/api/v1/urls/"])
def test_a_malformed_path_is_refused(registry, prefix):
    for rest in ("a%00b", "%00", "a%0Ab", "a%0A", "%ff", "@a%00/b", "a/../b"):
        assert send(registry, None, {}, prefix + rest, "GET") == MALFORMED, rest


def test_a_wrong_method_is_refused(registry):
    body = claim_body()
    wrong = [(method, CLAIM) for method in ("GET", "PUT", "DELETE")]
    with unchanged(registry):
        for method, path in [*wrong, ("POST", "/healthz"), ("POST", "/book")]:
            answer = send(registry, body, signed(registry, body, path), path, method)
            assert answer == (405, "METHOD_NOT_ALLOWED"), (method, path)
