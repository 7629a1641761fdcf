"""Real Syncthing instances that share one folder and talk only to each other, on loopback."""

import http.client
import json
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from xml.etree import ElementTree

from tests.support.mounts import wait_until
from tests.support.needs import need_programs

_HOST = "127.0.0.1"
_FOLDER = "shared"
_KEY = "test"
_TEMPORARY = ".syncthing.*.tmp"
# Left to its defaults, Syncthing contacts public servers as soon as it starts.
_PRIVATE = {
    "globalAnnounceEnabled": "false",
    "localAnnounceEnabled": "false",
    "announceLANAddresses": "false",
    "relaysEnabled": "false",
    "natEnabled": "false",
    "stunKeepaliveStartS": "0",
    "crashReportingEnabled": "false",
    "urAccepted": "-1",
    "autoUpgradeIntervalH": "0",
    "startBrowser": "false",
}


def _free_ports(count):
    with ExitStack() as held:
        listeners = [held.enter_context(socket.create_server((_HOST, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


def _contents(folder):
    files = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if not name.match(_TEMPORARY)}


class _Instance:
    def __init__(self, home, folder, port, api_port):
        self.name = folder.name
        self.home, self.folder, self._api_port = home, folder, api_port
        self.address = f"tcp://{_HOST}:{port}"
        folder.mkdir(parents=True, exist_ok=True)
        home.mkdir(parents=True)
        command = ["syncthing", "generate", f"--home={home}", "--skip-port-probing"]
        subprocess.run([*command, "--no-default-folder"], check=True, capture_output=True)
        self._config = ElementTree.parse(home / "config.xml")
        self.id = self._config.find("device").get("id")

    def share_with(self, others):
        root = self._config.getroot()
        options = _PRIVATE | {"listenAddress": self.address, "reconnectionIntervalS": "5"}
        for name, value in options.items():
            root.find(f"options/{name}").text = value
        root.find("gui/address").text = f"{_HOST}:{self._api_port}"
        root.find("gui/apikey").text = _KEY
        root.find("device").set("name", self.name)
        for other in others:
            device = ElementTree.SubElement(root, "device", id=other.id, name=other.name)
            ElementTree.SubElement(device, "address").text = other.address
        folder = ElementTree.SubElement(root, "folder", id=_FOLDER, path=str(self.folder))
        folder.attrib |= {"fsWatcherEnabled": "false", "rescanIntervalS": "0"}
        for each in (self, *others):
            ElementTree.SubElement(folder, "device", id=each.id)
        ElementTree.SubElement(folder, "maxConflicts").text = "10"
        self._config.write(self.home / "config.xml")

    @contextmanager
    def running(self):
        command = ["syncthing", "serve", f"--home={self.home}", "--no-restart", "--no-upgrade"]
        with (self.home / "output").open("wb") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            wait_until(self._is_up, "Syncthing to start")
            yield
        finally:
            process.terminate()  # Its monitor passes this on to the worker, unlike a kill.
            process.wait()

    def call(self, method, path, body=None):
        connection = http.client.HTTPConnection(_HOST, self._api_port, timeout=30)
        try:
            connection.request(method, f"/rest/{path}", body, headers={"X-API-Key": _KEY})
            response = connection.getresponse()
            answer = response.read()
        finally:
            connection.close()
        if response.status != 200:
            raise ConnectionError(f"{path}: {response.status} {answer!r}")
        return json.loads(answer or "null")

    def belong_to(self, home):
        """Put its settings where a user with that home has them. A device has its folder's name."""
        link = home / ".local/state/syncthing"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(self.home)

    def scan(self):
        self.call("POST", f"db/scan?folder={_FOLDER}")

    def set_paused(self, is_paused):
        self.call("PATCH", f"config/folders/{_FOLDER}", json.dumps({"paused": is_paused}))

    def is_idle(self):
        status = self.call("GET", f"db/status?folder={_FOLDER}")
        return status["state"] == "idle" and not status["needTotalItems"]

    def _is_up(self):
        try:
            return self.is_idle()
        except ConnectionError:
            return False


class SyncthingGroup:
    """Nothing is watched: changes travel only on `sync`, so those in between are concurrent."""

    def __init__(self, directory, folders):
        need_programs("syncthing")
        ports = _free_ports(2 * len(folders))
        self._instances = [
            _Instance(directory / str(number), folder, ports.pop(), ports.pop())
            for number, folder in enumerate(folders)
        ]
        for instance in self._instances:
            instance.share_with([other for other in self._instances if other is not instance])

    def __getitem__(self, number):
        return self._instances[number]

    def __enter__(self):
        with ExitStack() as started:
            for instance in self._instances:
                started.enter_context(instance.running())
            self._started = started.pop_all()
        return self

    def __exit__(self, *exception):
        self._started.close()

    def sync(self):
        """Return once every folder holds the same files and no instance has work left."""
        # A pull that meets an unscanned change backs off for a minute. Resuming scans first.
        first, *others = self._instances
        for instance in others:
            instance.set_paused(True)
        first.scan()
        for instance in others:
            instance.set_paused(False)
        wait_until(self._is_settled, "Syncthing to settle")

    def _is_settled(self):
        try:
            first, *others = (_contents(instance.folder) for instance in self._instances)
        except FileNotFoundError:  # A transfer has just finished.
            return False
        is_equal = all(other == first for other in others)
        return is_equal and all(instance.is_idle() for instance in self._instances)


class SyncthingPair(SyncthingGroup):
    def __init__(self, directory, left, right):
        super().__init__(directory, [left, right])
