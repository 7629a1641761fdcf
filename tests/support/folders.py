"""A synced folder that is no workspace, and damage to put in it."""

from unittest.mock import ANY

from tests.support.commands import Commands
from tests.support.machine import with_id

TAG = ".sync-conflict-20260301-101500-ABCDEF2"
ZEROED = bytes(64) + b"the rest of the note\n"
MARKERS = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> origin/main\n"


class PlainFolder(Commands):
    """A folder that `init` never ran in."""

    def __init__(self, root, files=None):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self.put({"Welcome.md": "# Welcome\n"} if files is None else files)

    def put(self, files):
        """A name that ends in a slash is a directory."""
        for name, content in files.items():
            path = self.root / name
            (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
            if not name.endswith("/"):
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def report(self, *arguments, status=ANY):
        report = self.data("doctor", str(self.root), *arguments, status=status)
        unfinished = with_id(report, "doctor.incomplete")
        assert unfinished == [], unfinished
        return report

    def text(self, *arguments, status=ANY):
        return self.run("doctor", str(self.root), *arguments, status=status).decode()

    def found(self, finding_id, *arguments):
        return with_id(self.report(*arguments), finding_id)

    def one(self, finding_id):
        findings = self.found(finding_id)
        assert len(findings) == 1, findings
        return findings[0]

    def paths(self, finding_id, *arguments):
        return sorted(each["path"] for each in self.found(finding_id, *arguments))

    def complaints(self, *arguments):
        areas = ("sync.", "name.", "file.")
        return sorted(
            (each["id"], each["path"])
            for each in self.report(*arguments)["findings"]
            if each["severity"] != "info" or each["id"].startswith(areas)
        )
