"""A workspace with custom checks."""

import json
import shlex

from tests.support.commands import Commands


def printing(**finding):
    line = json.dumps({"id": "found", "message": "something is amiss"} | finding)
    return f"printf '%s\\n' {shlex.quote(line)}\n"


class Checks(Commands):
    def write(self, name, script, shell="/bin/sh"):
        run = self.root / ".outl/checks" / name / "run"
        run.parent.mkdir(parents=True, exist_ok=True)
        run.write_text(f"#!{shell}\n{script}")
        run.chmod(0o755)
        return run

    def approved(self, name, script, **options):
        run = self.write(name, script, **options)
        self.run("check", "approve", name, "--confirm")
        return run

    def statuses(self):
        return {each["name"]: each["status"] for each in self.data("check", "list")["checks"]}

    def findings(self, *arguments, status=0):
        found = self.data("doctor", *arguments, status=status)["findings"]
        return [each for each in found if each["id"].startswith(("custom.", "check.", "doctor."))]

    def ids(self, *arguments, status=0):
        return [each["id"] for each in self.findings(*arguments, status=status)]
