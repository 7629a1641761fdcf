"""Starting, replicas, limits, and a database that fails."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx
import psutil
import psycopg
import pytest

from outl_fs.registry import routes
from outl_fs.registry.messages import Claim, Deactivate
from outl_fs.registry.server import operating
from outl_fs.registry.server.protocol import MOST_CLIENTS
from outl_fs.registry.server.schema import LOCK_SPACE, MIGRATIONS
from outl_fs.system import ulid
from tests.support.mounts import wait_until
from tests.support.postgres import running_postgres, sql
from tests.support.registry import Person

SERVE = "registry", "serve", "--listen", "127.0.0.1:0", "--database"
OURS = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = %s"


@pytest.fixture(scope="module")
def http():
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    with httpx.Client(trust_env=False, timeout=30, limits=limits) as client:
        yield client


@pytest.fixture
def empty(postgres):
    return postgres.dsn(postgres.new_database())


def claim(server, name):
    workspace_id = ulid.fresh()
    assert Person().at(server).send(routes.CLAIM, Claim(name, workspace_id)).changed
    return workspace_id


def assert_unavailable(response):
    assert (response.status_code, response.json()["code"]) == (503, "UNAVAILABLE")
    assert response.headers["Retry-After"] == "1"


def assert_alive_but_unavailable(http, server):
    with ThreadPoolExecutor() as threads:
        for response in threads.map(http.get, [f"{server.url}/handbook", f"{server.url}/readyz"]):
            assert_unavailable(response)
    assert http.get(f"{server.url}/healthz").status_code == 200


def once_ready(http, server, name):
    wait_until(lambda: http.get(f"{server.url}/readyz").status_code == 200, "readiness")
    return http.get(f"{server.url}/{name}").json()["workspace_id"]


def test_servers_that_start_together_on_an_empty_database_migrate_once(empty, registries, http):
    with psycopg.connect(empty) as holder:
        # All have seen that the database is empty before any may go on.
        holder.execute("SELECT pg_advisory_xact_lock(%s, 0)", (LOCK_SPACE,))
        servers = [registries.launch(empty) for _ in range(3)]
        waiting = f"SELECT pid {OURS} AND wait_event = 'advisory'"
        wait_until(lambda: len(sql(empty, waiting, "outl-registry")) == 3, "all three")
    urls = [server.wait().url for server in servers]
    [(version, origin)] = sql(empty, "SELECT version, origin FROM registry")
    assert version == len(MIGRATIONS)
    assert origin in urls
    workspace_id = claim(servers[0], "handbook")
    for server in servers:
        found = http.get(f"{server.url}/handbook").json()
        assert (found["workspace_id"], found["server"]) == (workspace_id, origin)
        assert server.log.read_text() == ""


def test_a_newer_schema_is_refused_and_left_alone(empty, machine):
    operating.operate(empty, lambda db: operating.configure(db, None, None))
    newer = sql(empty, "UPDATE registry SET version = version + 1 RETURNING *")
    assert "newer" in machine.error(*SERVE, empty)["message"]
    assert sql(empty, "SELECT * FROM registry") == newer


def test_another_origin_is_refused(registry, machine):
    error = machine.error(*SERVE, registry.dsn, "--origin", "https://other.example")
    assert error["code"] == "INVALID_ARG"
    assert f"this database belongs to the registry {registry.url}." in error["message"]
    assert registry.sql("SELECT origin FROM registry") == [(registry.url,)]


def test_a_change_through_a_replica_or_in_sql_shows_at_once_in_another(registry, registries, http):
    replica, owner, workspace_id = registries.replica(registry.dsn), Person(), ulid.fresh()
    name = f"n{workspace_id.lower()}"

    def statuses():
        return [http.get(f"{each.url}/{name}").status_code for each in (registry, replica)]

    assert statuses() == [404, 404]
    claimed = owner.at(registry).send(routes.CLAIM, Claim(name, workspace_id)).name
    assert statuses() == [200, 200]
    owner.at(replica).send(routes.DEACTIVATE, Deactivate(name, claimed.revision))
    assert statuses() == [410, 410]
    registry.sql("UPDATE names SET active = true WHERE name = %s", name)
    assert statuses() == [200, 200]


@contextmanager
def stopped(cluster):
    pid = (cluster.directory / "data" / "postmaster.pid").read_text().split()[0]
    processes = [psutil.Process(int(pid))]
    try:
        processes[0].suspend()  # First, so that it neither starts nor reaps a child meanwhile.
        for child in processes[0].children():
            child.suspend()
            processes.append(child)
        yield
    finally:
        for process in reversed(processes):
            process.resume()


@pytest.fixture
def primary(postgres):
    """A cluster that a test may harm."""
    with running_postgres() as cluster:
        yield cluster


def test_a_database_that_hangs_gives_503_until_it_goes_on(primary, registries, http):
    server = registries.replica(primary.dsn())
    workspace_id = claim(server, "handbook")
    with stopped(primary):
        assert_alive_but_unavailable(http, server)
    assert once_ready(http, server, "handbook") == workspace_id


def test_a_standby_is_never_read_until_it_is_promoted(primary, registries, http):
    with running_postgres(primary) as standby:
        both = primary.dsn("postgres", standby)
        server = registries.replica(both)
        workspace_id = claim(server, "handbook")
        [(written,)] = sql(primary.dsn(), "SELECT pg_current_wal_lsn()")
        replayed = "SELECT pg_last_wal_replay_lsn() >= %s::pg_lsn"
        wait_until(lambda: sql(standby.dsn(), replayed, written)[0][0], "replication")

        primary.stop()
        late = [registries.launch(dsn) for dsn in (standby.dsn(), primary.dsn())]
        assert_alive_but_unavailable(http, server)
        with ThreadPoolExecutor() as threads:
            list(threads.map(lambda each: assert_alive_but_unavailable(http, each.wait()), late))

        standby.promote()
        for each in server, late[0]:
            assert once_ready(http, each, "handbook") == workspace_id
        newer = claim(server, "minutes")
        assert http.get(f"{late[0].url}/minutes").json()["workspace_id"] == newer


def test_replicas_under_load_keep_to_one_budget(empty, registries, http):
    operating.operate(empty, lambda db: operating.configure(db, None, 3))
    servers = [each.wait() for each in [registries.launch(empty) for _ in range(2)]]
    workspace_id = claim(servers[0], "handbook")
    assert once_ready(http, servers[1], "handbook") == workspace_id
    counts = f"SELECT count(*), count(*) FILTER (WHERE wait_event = 'relation') {OURS}"
    seen = []
    with psycopg.connect(empty) as holder, ThreadPoolExecutor(16) as threads:
        # Setting a connection up does not touch this table, but every lookup waits for it.
        holder.execute("LOCK TABLE workspaces")
        asked = [threads.submit(http.get, f"{each.url}/handbook") for each in servers * 8]
        while not any(each.done() for each in asked):
            seen += sql(empty, counts, "outl-registry")
        holder.rollback()
    assert max(working for _, working in seen) == 3
    # Each replica may open one more, to ask for a slot.
    assert max(opened for opened, _ in seen) <= 3 + len(servers)
    assert {each.result().status_code for each in asked} == {200, 503}
    assert [once_ready(http, each, "handbook") for each in servers] == [workspace_id] * 2


def test_overload_gives_503_only_after_a_wait_and_passes(empty, registries, http):
    server = registries.replica(empty, "--pool", "1")
    workspace_id = claim(server, "handbook")
    with psycopg.connect(empty) as holder, ThreadPoolExecutor(100) as threads:
        holder.execute("LOCK TABLE workspaces")
        asked = [threads.submit(http.get, f"{server.url}/handbook") for _ in range(100)]
        assert http.get(f"{server.url}/healthz").status_code == 200
        for each in asked:
            assert_unavailable(each.result())
            # Clients that are refused at once ask again at once, and crowd out the real work.
            assert each.result().elapsed.total_seconds() > 0.9
    assert http.get(f"{server.url}/handbook").json()["workspace_id"] == workspace_id


def test_past_its_limit_a_server_refuses_only_the_later_clients(empty, registries, http):
    server = registries.replica(empty)
    port = int(server.url.rpartition(":")[2])
    with ExitStack() as stack:
        first, *_ = [
            stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=30))
            for _ in range(MOST_CLIENTS)
        ]
        assert_unavailable(http.get(f"{server.url}/readyz"))
        first.sendall(b"GET /readyz HTTP/1.1\r\nHost: x\r\n\r\n")
        assert first.recv(12) == b"HTTP/1.1 200"
    wait_until(lambda: http.get(f"{server.url}/readyz").status_code == 200, "room")
    assert server.log.read_text() == ""


@pytest.mark.parametrize(
    "dsn",
    [
        "password=open sesame host=127.0.0.1 port={port}",
        "postgresql://outl:%sesame@127.0.0.1:{port}/registry",
        "postgresql://outl:open@sesame@127.0.0.1:{port}/registry?hostaddr=127.0.0.1",
        "postgresql://outl:sesame/open@127.0.0.1:{port}/registry?hostaddr=127.0.0.1",
    ],
)
def test_the_password_in_a_malformed_connection_string_is_never_printed(machine, dsn):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        dsn = dsn.format(port=deaf.getsockname()[1])
        done = machine.run("registry", "configure", "--database", dsn, status=1)
    assert "sesame" not in done.stdout + done.stderr
    assert "--database is not a connection string" in done.stderr
