"""The record of this device's scheduled job, and of its recent runs."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from outl_fs.device.store import DeviceStore
from outl_fs.system import durable, host, patient
from outl_fs.system.documents import DamagedDocument, decode_document, encode_document
from outl_fs.system.files import read_file

VERSION = 1
PERIODS = {"hourly": timedelta(hours=1), "daily": timedelta(days=1), "weekly": timedelta(weeks=1)}
_RUNS_KEPT = 100
_SIZE_LIMIT = 1 << 30
_GRACE = timedelta(hours=1)


class Job(NamedTuple):
    scheduler: str  # "cron", "launchd", "schtasks" or "systemd".
    every: str
    minute: int
    hour: int  # Local time. Unused when hourly.
    weekday: int  # As cron counts: 0 is Sunday. Used only when weekly.
    executable: str
    after: str | None
    installed_at: float

    def next_run(self, after: float) -> float:
        start = datetime.fromtimestamp(after)
        moment = start.replace(minute=self.minute, second=0, microsecond=0)
        while not (
            moment > start
            and (self.every == "hourly" or moment.hour == self.hour)
            and (self.every != "weekly" or moment.isoweekday() % 7 == self.weekday)
        ):
            moment += timedelta(hours=1)
        return moment.timestamp()

    def is_overdue(self, last_run: float | None, now: float) -> bool:
        """Whether two runs in a row were missed. One alone may be due to a sleeping laptop."""
        since = max(self.installed_at, last_run or 0)
        return now > self.next_run(self.next_run(since)) + _GRACE.total_seconds()


class Run(NamedTuple):
    at: float
    seconds: float
    errors: int
    warnings: int
    denied: list[str]  # Folders that the system refused to this run.
    failure: str | None = None  # Why the run itself, or its --after command, failed.

    @property
    def is_ok(self) -> bool:
        return not self.errors and not self.failure


class ScheduleRecords:
    def __init__(self, store: DeviceStore) -> None:
        # Hosts that share a home each have their own scheduler.
        self.directory = (
            store.state_directory / "maintenance" / (host.this_host().fingerprint or "host")
        )

    def read(self, name: str) -> Any:
        """The record of that name. None if it is missing or damaged: a later run rewrites it."""
        path = self._path(name)
        content = read_file(path, _SIZE_LIMIT) or b""
        try:
            document = decode_document(content, dict[str, Any], version=VERSION, source=path)
        except DamagedDocument:
            return None
        return document.get(name)

    def write(self, name: str, value: object) -> None:
        durable.make_directories(self.directory)
        durable.replace_file(self._path(name), encode_document({name: value}, version=VERSION))

    def _path(self, name: str) -> Path:
        return self.directory / f"{name}.json"

    def job(self) -> Job | None:
        try:
            return Job(**self.read("job"))
        except TypeError:
            return None

    def set_job(self, job: Job | None) -> None:
        self.write("job", job._asdict() if job else None)

    def webhook(self) -> str | None:
        """Where alerts are posted. It is a secret, so it is kept apart from the job."""
        url = self.read("webhook")
        return url if isinstance(url, str) else None

    def set_webhook(self, url: str | None) -> None:
        self._set_or_drop("webhook", url or None)

    def wants_watcher(self) -> bool | None:
        """Whether the watcher is installed beside the job. None if nobody has chosen."""
        choice = self.read("watcher")
        return choice if isinstance(choice, bool) else None

    def set_wants_watcher(self, choice: bool | None) -> None:
        self._set_or_drop("watcher", choice)

    def forget_problems(self) -> None:
        """With nothing left to look, what stood would be listed for ever."""
        self._set_or_drop("open", None)
        self._set_or_drop("told", None)

    def _set_or_drop(self, name: str, value: object) -> None:
        if value is None:
            patient.unlink(self._path(name), missing_ok=True)
        elif value != self.read(name):
            self.write(name, value)

    def runs(self) -> list[Run]:
        """Oldest first."""
        try:
            return [Run(**each) for each in self.read("runs")]
        except TypeError:
            return []

    def add_run(self, run: Run) -> None:
        """Record a run, replacing any that started at the same moment."""
        runs = [each for each in self.runs() if each.at != run.at]
        runs.append(run)
        self.write("runs", [each._asdict() for each in runs[-_RUNS_KEPT:]])
