import re
import subprocess
from pathlib import Path

from tests.support.machine import REPOSITORY


def test_the_script_serves_and_leaves_nothing_behind(postgres, machine, notes):
    command = [REPOSITORY / "scripts/dev-registry", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as script:
        try:
            scratch = Path(re.search(r"host=(\S+)", script.stdout.readline())[1])
            url = script.stdout.readline().split()[-1]
            machine.run("registry", "claim", "handbook", "--server", url, "-w", notes)
            assert machine.data("workspace", "info", "-w", f"{url}/handbook")["root"] == str(notes)
        finally:
            script.terminate()
    assert not scratch.exists()
