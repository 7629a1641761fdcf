"""What a Windows task runs, with `pythonw`. It is a script, and imports nothing of ours.

A task cannot set variables, and a console program that it starts gets a window. The command
started here has a hidden console, which git and whatever else it runs inherit.
"""

import json
import os
import subprocess
import sys

# The exit status with which a watcher asks to be started again, after an upgrade.
RESTART = 75


def main() -> int:
    environment = os.environ | json.loads(sys.argv[1])
    status = RESTART
    while status == RESTART:
        status = subprocess.call(
            json.loads(sys.argv[2]),
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    return status


if __name__ == "__main__":
    sys.exit(main())
