"""Stand-ins for the schedulers' programs, alone on PATH so that no real one can be reached."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

from tests.support.machine import OUTL

AWKWARD = """50% of $HOME's "notes" \\% \\\\ a=b é"""

_PROGRAMS = {
    "crontab": """
        if [ "$1" = - ]; then cat > table; exit; fi
        [ -e table ] || { echo "no crontab for someone" >&2; exit 1; }
        cat table""",
    "systemctl": """
        case $2 in
            restart) touch "$3";;
            disable) rm -f "$4";;
            is-active) [ -e "$3" ] || { echo inactive; exit 3; };;
        esac""",
    # An agent that was booted out lingers for one more try, and `no-login` stands for ssh.
    "launchctl": """
        [ ! -e no-login ] || exit 125
        label=${2##*/}
        case $1 in
            bootstrap)
                label=$(basename "$3" .plist)
                if [ -e $label.unloading ]; then rm $label.unloading; exit 5; fi
                [ ! -e $label.loaded ] || exit 5
                touch $label.loaded;;
            bootout) [ -e $label.loaded ] || exit 3; mv $label.loaded $label.unloading;;
            print|kickstart) [ -e $label.loaded ] || exit 113;;
        esac""",
}


class StandIns:
    def __init__(self, machine, monkeypatch):
        self.folder = machine.home / "stand-ins"
        self.folder.mkdir()
        self.table = self.folder / "table"
        for name, body in _PROGRAMS.items():
            self.add(name, body)
        machine.environment["PATH"] = str(self.folder)
        monkeypatch.setenv("PATH", str(self.folder))

    def add(self, name, body):
        program = self.folder / name
        program.parent.mkdir(parents=True, exist_ok=True)
        name = program.name
        program.write_text(
            f'#!/bin/sh\nPATH=/usr/bin:/bin\ncd "${{0%/*}}"\nprintf "%s\\n" "$*" >> {name}.calls\n'
            f'if grep -qsxF -e "$1" -e "${{2:-$1}}" {name}.refuses; then\n'
            f'echo "Permission denied" >&2; exit 1; fi\n{body}\n'
        )
        program.chmod(0o755)
        return program

    def refuse(self, name, *arguments):
        (self.folder / f"{name}.refuses").write_text("".join(f"{each}\n" for each in arguments))

    def calls(self, name):
        return (self.folder / f"{name}.calls").read_text().splitlines()


def command_in_unit(unit):
    """The arguments and the whole environment with which systemd would start a service."""
    arguments, environment = [], {"PATH": os.environ["PATH"]}
    for line in unit.read_text().splitlines():
        key, _, value = line.replace("%%", "%").partition("=")
        if key == "ExecStart":
            arguments = shlex.split(value.replace("$$", "$"))
        elif key == "Environment":
            environment.update(each.split("=", 1) for each in shlex.split(value))
    return arguments, environment


def launcher_in(folder):
    """A copy of the installed command."""
    folder.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(OUTL, folder))


def start_from(launcher, machine, *arguments):
    done = subprocess.run(
        [launcher, "maintenance", "start", "--json", *arguments],
        env=machine.environment,
        capture_output=True,
        check=True,
    )
    return json.loads(done.stdout)["data"]
