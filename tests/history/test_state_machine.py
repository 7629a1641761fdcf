"""Whatever is done to a folder, in any order, every recorded version comes back byte for byte."""

import json
import os
import shutil
import tempfile
from pathlib import Path
from unittest.mock import ANY

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from tests.support.vault import Vault, prose

paths = st.builds(
    "{}/{}".format, st.sampled_from(["a", "b", "ü d"]), st.sampled_from(["x.md", "y.md", "z.bin"])
)
contents = st.one_of(
    st.binary(max_size=200),
    st.builds(
        lambda number, lines, encoding: prose(number, lines).encode(encoding),
        st.integers(0, 3),
        st.integers(0, 8),
        st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    ),
)
picks = st.integers(0, 59)


class Folder(RuleBasedStateMachine):
    def __init__(self, scratch):
        super().__init__()
        self.vault = Vault(Path(tempfile.mkdtemp(dir=scratch)) / "vault", 1)
        self.seen = set()

    def files(self):
        return sorted(path for path in self.vault.root.glob("[!.]*/*") if path.is_file())

    def pick(self, number):
        return self.files()[number % len(self.files())]

    @rule(path=paths, content=contents, is_replaced=st.booleans(), is_old=st.booleans())
    def write(self, path, content, is_replaced, is_old):
        name = f"{path}.part" if is_replaced else path
        self.vault.put({name: content})
        if is_old:
            os.utime(self.vault.root / name, (1.6e9, 1.6e9))
        os.replace(self.vault.root / name, self.vault.root / path)

    @precondition(lambda self: len(self.files()) > 1)
    @rule(number=picks)
    def delete(self, number):
        self.pick(number).unlink()

    @rule(number=picks, path=paths, is_copied=st.booleans())
    def move_or_copy(self, number, path, is_copied):
        source, target = self.pick(number), self.vault.root / path
        target.parent.mkdir(exist_ok=True)
        if source != target:
            (shutil.copy2 if is_copied else os.replace)(source, target)

    @rule(first=picks, second=picks)
    def swap(self, first, second):
        one, other, aside = self.pick(first), self.pick(second), self.vault.root / "aside"
        if one != other:
            one.rename(aside)
            other.rename(one)
            aside.rename(other)

    @rule()
    def rename_the_folder(self):
        self.vault.root = self.vault.root.rename(f"{self.vault.root}x")

    @rule(flags=st.sampled_from([[], [], ["--no-cache"]]))
    def check(self, flags):
        self.vault.report(*flags)
        for file in self.files():
            assert self.vault.run("history", "show", str(file)) == file.read_bytes()
            self.seen.add(file.read_bytes())

    @rule()
    def salvage_and_undo(self):
        self.check([])
        before = {file: file.read_bytes() for file in self.files()}
        answer = json.loads(self.vault.run("salvage", str(self.vault.root), "--json", status=ANY))
        if {file: file.read_bytes() for file in self.files()} != before:
            self.vault.run("undo")
        assert {file: file.read_bytes() for file in self.files()} == before, answer

    def teardown(self):
        self.check([])
        assert self.seen <= set(self.vault.kept())


def test_every_recorded_version_comes_back(tmp_path):
    run_state_machine_as_test(
        seed(14)(lambda: Folder(tmp_path)),
        settings=settings(
            max_examples=15,
            stateful_step_count=25,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
