"""A throwaway device that runs the installed `outl` command."""

import json
import os
import subprocess
import sysconfig
import time
from pathlib import Path

from outl_fs.system import ulid

OUTL = str(Path(sysconfig.get_path("scripts"), "outl.exe" if os.name == "nt" else "outl"))
REPOSITORY = Path(__file__).resolve().parents[2]
VECTORS = REPOSITORY / "tests" / "vectors"


def isolated_environment(home):
    home.mkdir(parents=True, exist_ok=True)
    return {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "APPDATA": str(home / "AppData/Roaming"),
        "LOCALAPPDATA": str(home / "AppData/Local"),
        "WIN_PD_OVERRIDE_LOCAL_APPDATA": str(home / "AppData/Local"),
        "OUTL_DEVICE_DIR": str(home / "store"),
        "XDG_CONFIG_HOME": str(home / ".config"),
        "XDG_STATE_HOME": str(home / ".local/state"),
        "XDG_CACHE_HOME": str(home / ".cache"),
        "XDG_DATA_HOME": str(home / ".local/share"),
    }


def age(path, days):
    then = time.time() - days * 86400
    os.utime(path, (then, then), follow_symlinks=os.utime not in os.supports_follow_symlinks)


def snapshot(folder):
    """Every file's bytes and mtime, to show that nothing under a folder changed."""
    return {
        path.relative_to(folder).as_posix(): path.is_file()
        and (path.read_bytes(), path.stat().st_mtime_ns)
        for path in Path(folder).rglob("*")
    }


def with_id(report, finding_id):
    return [finding for finding in report["findings"] if finding["id"] == finding_id]


def problems(report):
    """The ids of a report's warnings and errors."""
    return sorted(each["id"] for each in report["findings"] if each["severity"] != "info")


class Machine:
    def __init__(self, home, prefix=()):
        """`prefix` is a command that wraps every run, such as strace or unshare."""
        self.home = home
        self.prefix = list(prefix)
        self.environment = {**os.environ, **isolated_environment(home)}

    @property
    def store(self):
        return Path(self.environment["OUTL_DEVICE_DIR"])

    def command(self, *arguments):
        return [*map(str, self.prefix), OUTL, *map(str, arguments)]

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen(self.command(*arguments), env=self.environment, **pipes | options)

    def run(self, *arguments, status=0, stdin="", env=None, cwd=None):
        """Run a command, and check its exit status unless that is None."""
        done = subprocess.run(
            self.command(*arguments),
            env=self.environment | (env or {}),
            cwd=cwd,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert status is None or done.returncode == status, done.stdout + done.stderr
        return done

    def data(self, *arguments, **options):
        envelope = json.loads(self.run(*arguments, "--json", **options).stdout)
        assert envelope["ok"], envelope
        return envelope["data"]

    def error(self, *arguments, status=1, **options):
        envelope = json.loads(self.run(*arguments, "--json", status=status, **options).stdout)
        assert not envelope["ok"], envelope
        return envelope["error"]

    def doctor(self, *arguments, status=None, **options):
        return self.data("doctor", *arguments, status=status, **options)

    def init(self, root):
        self.run("init", root)
        return root

    def actor(self, root):
        return self.data("workspace", "info", "-w", root)["actor"]

    def binding_files(self):
        return sorted((self.store / "actors").glob("[!.]*"))

    def plant_binding(self, root, days=40):
        """A binding as outl (Rust) writes it, for a root whose parent exists."""
        path = self.store / "actors" / ulid.fresh()
        path.parent.mkdir(parents=True, exist_ok=True)
        device = (root if root.exists() else root.parent).stat().st_dev
        path.write_text(
            f"actor={ulid.fresh()}\nroot={root}\nmachine={ulid.fresh()}\ndev={device}\n"
        )
        age(path, days)
        return path
