"""Lookups among 100,000 names, on loopback: steady, at full speed, flooded, steady again."""

import asyncio
import json
import random
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil
from measure import OUTL

from outl_fs.system import ulid

USUAL_NAMES = 100_000
RATE = 500
STEADY_SECONDS = 20
FLOOD_SECONDS = 5
USUAL_CLIENTS = 8  # Enough to keep the server busy, and too few to queue for long.
FLOODS = 400, 1200  # The second is more clients than a server takes.


def steady_and_overloaded(bench):
    sys.path.append(str(Path(__file__).resolve().parents[1]))
    import resource

    from tests.support.postgres import running_postgres

    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(most_files[0], 4096), most_files[1]))
    count, names = USUAL_NAMES * bench.scale, bench.directory / "names.jsonl"
    with names.open("w") as file:
        for number in range(count):
            owner, workspace_id = f"ed25519:{number % 1000:064x}", ulid.encode(number)
            line = {"name": f"team-{number}", "owner": owner, "workspace_id": workspace_id}
            print(json.dumps(line), file=file)
    with running_postgres() as postgres:
        bench.environment["OUTL_REGISTRY_DATABASE"] = postgres.dsn()
        bench.time([OUTL, "registry", "configure", "--changes", "off"])
        bench.time([OUTL, "registry", "load", names])
        command = [OUTL, "registry", "serve", "--listen", "127.0.0.1:0", "--json"]
        with psutil.Popen(command, env=bench.environment, stdout=subprocess.PIPE) as server:
            try:
                url = json.loads(server.stdout.readline())["data"]["listening"]
                asyncio.run(_measure(_Lookups(int(url.rpartition(":")[2]), count), server))
            finally:
                server.terminate()


class _Lookups:
    """Bare HTTP, since a full client would take more of the two cores than the server does."""

    def __init__(self, port, count):
        self._port, self.count, self._idle = port, count, []

    async def _connection(self):
        while self._idle:
            reader, writer, since = self._idle.pop()
            # The server closes one after five idle seconds, perhaps just as we write to it.
            if time.perf_counter() - since < 2:
                return reader, writer
            writer.close()
        return await asyncio.open_connection("127.0.0.1", self._port)

    async def one(self, due):
        """The status, and the seconds since it was due, so that a stall delays no measurement."""
        reader, writer = await self._connection()
        number = random.randrange(self.count)
        writer.write(f"GET /team-{number} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        if b"connection: close" in head:
            writer.close()
        else:
            self._idle.append((reader, writer, time.perf_counter()))
        status = int(head.split()[1])
        assert status == 503 or json.loads(body)["workspace_id"] == ulid.encode(number)
        return status, time.perf_counter() - due

    async def steadily(self, seconds):
        started, tasks = time.perf_counter(), []
        for number in range(RATE * seconds):
            due = started + number / RATE
            await asyncio.sleep(due - time.perf_counter())
            tasks.append(asyncio.create_task(self.one(due)))
        return await asyncio.gather(*tasks)

    async def without_pause(self, clients):
        """The answers that come within FLOOD_SECONDS. No client heeds Retry-After."""
        end, results = time.perf_counter() + FLOOD_SECONDS, []

        async def again_and_again():
            while (now := time.perf_counter()) < end:
                status, taken = await self.one(now)
                if now + taken < end:
                    results.append((status, taken))

        await asyncio.gather(*(again_and_again() for _ in range(clients)))
        while self._idle:
            self._idle.pop()[1].close()
        return results


def _served(results):
    return sum(status == 200 for status, _ in results)


def _summary(results, status, seconds):
    times = sorted(taken for each, taken in results if each == status)
    if not times:
        return f"no {status}s"
    middle, slow = (1000 * times[int(len(times) * share)] for share in (0.5, 0.99))
    return f"{len(times) / seconds:,.0f} {status}s a second, p50 {middle:.1f} ms, p99 {slow:.1f} ms"


async def _measure(lookups, server):
    def row(work, results, seconds, required, ratio=None):
        figures = "; ".join(_summary(results, status, seconds) for status in (200, 503))
        if ratio is not None:
            figures += f"; {ratio:.2f} of the usual rate"
        memory = server.memory_info().rss / (1 << 20)
        print(f"| {work} | {figures} | {memory:.0f} MiB | {required} | |", flush=True)

    await lookups.steadily(2)
    steady, target = f"{RATE} lookups a second", "p99 < 20 ms"
    results = await lookups.steadily(STEADY_SECONDS)
    row(f"{steady}, {lookups.count:,} names", results, STEADY_SECONDS, target)
    usual = await lookups.without_pause(USUAL_CLIENTS)
    row(f"The usual rate: {USUAL_CLIENTS} clients without pause", usual, FLOOD_SECONDS, "")
    for clients in FLOODS:
        flood = await lookups.without_pause(clients)
        ratio = _served(flood) / _served(usual)
        row(
            f"A flood: {clients:,} clients without pause",
            flood,
            FLOOD_SECONDS,
            "0.5 of the usual rate",
            ratio,
        )
    row(f"{steady}, straight after", await lookups.steadily(FLOOD_SECONDS), FLOOD_SECONDS, target)
