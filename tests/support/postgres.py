"""A real, throwaway PostgreSQL, reached through a socket in its own directory."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg


def programs():
    """The directory with initdb, or None. Debian keeps it off PATH."""
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(each).resolve().parent for each in found if each), None)


class Postgres:
    def __init__(self, directory):
        self.directory = directory
        self._databases = itertools.count()

    def run(self, program, *arguments, check=True):
        # PostgreSQL refuses to run as root.
        user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
        done = subprocess.run(
            [programs() / program, *map(str, arguments)],
            cwd=self.directory,
            capture_output=True,
            text=True,
            **user,
        )
        assert done.returncode == 0 or not check, done.stdout + done.stderr

    def start(self):
        options = f"-k {self.directory} -h '' -c fsync=off"
        self.run("pg_ctl", "-D", "data", "-l", "log", "-o", options, "start")

    def stop(self):
        self.run("pg_ctl", "-D", "data", "-m", "immediate", "stop", check=False)

    def promote(self):
        self.run("pg_ctl", "-D", "data", "promote")

    def dsn(self, database="postgres", *others):
        """With `others`, it names those servers too, as for a failover."""
        hosts = ",".join(str(each.directory) for each in (self, *others))
        return f"host={hosts} user=outl dbname={database}"

    def new_database(self):
        """Its name."""
        name = f"registry{next(self._databases)}"
        sql(self.dsn(), f"CREATE DATABASE {name}")
        return name


def sql(dsn, query, *values):
    """The rows, if the statement gives any."""
    with psycopg.connect(dsn, autocommit=True) as connection:
        cursor = connection.execute(query, values or None)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def running_postgres(primary=None):
    """A new cluster, or a standby of `primary`."""
    # Not in pytest's directory, which only its owner can enter.
    with tempfile.TemporaryDirectory(prefix="outl-fs-pg-") as directory:
        if os.geteuid() == 0:
            shutil.chown(directory, "nobody")
        server = Postgres(Path(directory))
        if primary:
            source = "-h", primary.directory, "-U", "outl"
            server.run("pg_basebackup", *source, "-D", "data", "-R", "-c", "fast", "-N")
        else:
            server.run("initdb", "-D", "data", "-U", "outl", "-A", "trust", "-E", "UTF8", "-N")
        try:
            server.start()
            yield server
        finally:
            server.stop()
