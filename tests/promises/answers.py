"""The keys of --json answers. Each scenario, in any test file, has a file of pins of its own:

answers = Answers()
answers.ask("name set", "garden", "-w", root)
answers.hold_to("names")  # json-names.txt
"""

import json

from outl_fs.system import ulid
from scripts.manual.scratch import outl
from tests.promises import pins


def key_paths(value, above=""):
    """Such as `pages[].slug`. A key that is an id shows as `*`."""
    if isinstance(value, list):
        for item in value:
            yield from key_paths(item, f"{above}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            path = f"{above}.{'*' if ulid.parse(key) else key}".removeprefix(".")
            yield path
            yield from key_paths(item, path)


class Answers:
    def __init__(self):
        self._lines = set()

    def ask(self, command, *arguments, status=0):
        """Run a command in this process, note its keys, and return its data."""
        words = [*command.split(), *map(str, arguments), "--json"]
        envelope = json.loads(outl(*words, status=status))
        assert envelope["ok"], envelope
        self.note(command, envelope["data"])
        return envelope["data"]

    def note(self, command, data):
        """For an answer that came some other way. `command` may end with a flag that shapes it."""
        self._lines |= {f"outl {command}: {path}" for path in key_paths(data)}

    def hold_to(self, scenario):
        pins.hold_to(f"json-{scenario}", self._lines)


def commands_with_pinned_keys():
    lines = (line for file in pins.FOLDER.glob("json-*.txt") for line in pins.pinned(file))
    return {line.partition(":")[0].partition(" -")[0] for line in lines}
