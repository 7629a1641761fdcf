"""Real registry servers, and the people who use them."""

import json
import secrets
from contextlib import ExitStack

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from outl_fs.errors import OutlError
from outl_fs.registry import routes
from outl_fs.registry.address import parse_address
from outl_fs.registry.client import Client
from outl_fs.registry.messages import Claim, Transfer
from outl_fs.registry.server import operating
from outl_fs.registry.signatures import user_of
from outl_fs.system import ulid
from tests.support.postgres import sql


class Server:
    """One process of `outl registry serve`. Its port stays the same when it is started again."""

    def __init__(self, machine, dsn, *options, host="127.0.0.1"):
        self._machine, self._options = machine, ("--database", dsn, "--json", *options)
        self._listen, self.process = f"{host}:0", None

    def launch(self):
        self.log = self._machine.home / f"server-{id(self)}.log"
        with self.log.open("a") as log:
            arguments = "registry", "serve", "--listen", self._listen, *self._options
            self.process = self._machine.start(*arguments, stderr=log)
        return self

    def wait(self):
        said = json.loads(self.process.stdout.readline() or "{}")
        assert said.get("ok"), (said, self.log.read_text())
        self.url = said["data"]["listening"]
        self._listen = self.url.partition("://")[2]
        return self

    def start(self):
        return self.launch().wait()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()
        assert "Traceback" not in self.log.read_text(), self.log.read_text()


class Registry:
    """A database, and the first server on it, whose URL is the registry's origin."""

    def __init__(self, dsn, server):
        self.dsn, self.server = dsn, server

    @property
    def url(self):
        return self.server.url

    def sql(self, query, *values):
        return sql(self.dsn, query, *values)

    def allow(self, *others):
        for other in others:
            operating.operate(
                self.dsn, lambda db, o=other: operating.allow(db, o.url, revoke=False)
            )


class Registries(ExitStack):
    """Starts servers, and kills them at the end."""

    def __init__(self, postgres, machine):
        super().__init__()
        self._postgres, self._machine = postgres, machine

    def launch(self, dsn, *options, host="127.0.0.1"):
        server = Server(self._machine, dsn, *options, host=host).launch()
        self.callback(server.kill)
        return server

    def replica(self, dsn, *options):
        return self.launch(dsn, *options).wait()

    def new(self, *hosts):
        """A registry on each host, which all allow each other."""
        dsns = [self._postgres.dsn(self._postgres.new_database()) for _ in hosts]
        servers = [self.launch(dsn, host=host) for dsn, host in zip(dsns, hosts, strict=True)]
        made = [Registry(dsn, server.wait()) for dsn, server in zip(dsns, servers, strict=True)]
        for registry in made:
            registry.allow(*(other for other in made if other is not registry))
        return made


class Person:
    """Someone with a key, who calls the client in this process. It is quicker than the command."""

    def __init__(self):
        self.key = Ed25519PrivateKey.generate()
        self.user = user_of(self.key)

    def at(self, place):
        """The client for a Registry or a Server."""
        return Client(place.url, self.key)


def new_name():
    return f"name-{secrets.token_hex(6)}"


def claim(client, target=None, name=None):
    """The claimed Name. By default both it and its workspace are new."""
    return client.send(routes.CLAIM, Claim(name or new_name(), target or ulid.fresh())).name


def give(client, name, user):
    """The Name, once it is transferred."""
    return client.send(routes.TRANSFER, Transfer(name.name, user, name.revision)).name


def resolve(place, path):
    return Client(place.url).resolve(parse_address(path))


def refusal(call, *arguments):
    """The code that the call fails with."""
    with pytest.raises(OutlError) as caught:
        call(*arguments)
    return caught.value.code
