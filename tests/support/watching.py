"""A running `outl watch --json`, and what it has said."""

import json
import tempfile

from tests.support.mounts import wait_until

COPY = "a.sync-conflict-20260102-030405-ABCDEFG.md"


def plant_conflict(folder):
    (folder / "a.md").write_text("- ours\n")
    (folder / COPY).write_text("- theirs\n")
    return folder / COPY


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
