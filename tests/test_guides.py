"""The guides' commands are run as printed, and do what the guides say."""

import io
import json
import os
import re
import shlex
import shutil
import subprocess
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from outl_fs.cli.main import run
from outl_fs.system import host
from tests.support.machine import OUTL, REPOSITORY, isolated_environment, snapshot
from tests.support.schedulers import StandIns
from tests.support.vault import prose
from tests.support.watching import Webhook

RECIPES = {f"Recipes/{number}.md": prose(number) for number in range(6)}
NOTES = {"Plan.md": prose("plan"), "Boiler.md": "- the boiler warranty ends in May\n", **RECIPES}


def steps(guide, heading):
    """The shell blocks directly under a heading."""
    text = (REPOSITORY / f"docs/guides/{guide}.md").read_text(encoding="utf-8")
    section = re.search(rf"(?ms)^#+ {re.escape(heading)}\n(.*?)(?=^#+ |\Z)", text)[1]
    return re.findall(r"(?s)```sh\n(.*?)```", section)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def notes_in(root):
    found = {note.relative_to(root).as_posix(): note for note in root.rglob("*.md")}
    return {name: note.read_text() for name, note in found.items() if not name.startswith(".")}


class Computer:
    """A host with its own home and the usual paths. `outl` runs in this process, for speed."""

    def __init__(self, home, monkeypatch):
        self.home, self.vault, self._monkeypatch = home, home / "vault", monkeypatch
        self.state = home / ".local/state/outl-fs"
        self.host = host.host_from(home.name.encode().hex().ljust(32, "0"))
        home.mkdir()

    def type(self, script, *, exits=(), cwd=None):
        """What the lines print. `exits` has the first statuses, and the rest must be 0."""
        for name, value in isolated_environment(self.home).items():
            self._monkeypatch.setenv(name, value)
        self._monkeypatch.delenv("OUTL_DEVICE_DIR")
        self._monkeypatch.setattr(host, "this_host", lambda: self.host)
        self._monkeypatch.chdir(cwd or self.home)
        assert "https://" not in script, "A test may post only to its own webhook."
        printed, expected = "", iter(exits)
        for line in script.splitlines():
            status, output = self._run(line)
            assert status == next(expected, 0), (line, output)
            printed += output
        return printed

    def _run(self, line):
        program, *words = map(os.path.expanduser, shlex.split(line, comments=True))
        if program != "outl":
            return subprocess.call([shutil.which(program, path=os.defpath), *words]), ""
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
        arguments = words[:-2] if ">" in words else words
        with redirect_stdout(out), redirect_stderr(err):
            status = run(arguments)
        if ">" in words:
            Path(words[-1]).write_bytes(out.buffer.getvalue())
        return status, out.buffer.getvalue().decode() + err.getvalue()

    def data(self, command, **options):
        return json.JSONDecoder().raw_decode(self.type(f"{command} --json", **options))[0]["data"]

    def protect(self):
        self.type("outl protect ~/vault --no-schedule")

    def sync_to(self, other, folder="vault"):
        shutil.copytree(self.home / folder, other.home / folder, dirs_exist_ok=True)


@pytest.fixture
def computer(machine, tmp_path, monkeypatch, no_children):
    """Makes computers, which can reach no scheduler but the stand-ins."""
    schedulers = StandIns(machine, monkeypatch)
    (schedulers.folder / "cat").symlink_to(shutil.which("cat", path=os.defpath))
    monkeypatch.setattr("sys.argv", [OUTL])
    return lambda name: Computer(tmp_path / name, monkeypatch)


@pytest.fixture
def laptop(computer):
    made = computer("laptop")
    write(made.vault, NOTES)
    return made


def test_getting_started_ends_with_versions_a_job_and_a_watcher(laptop):
    before = snapshot(laptop.vault)
    laptop.type(*steps("getting-started", "Check a folder"))
    laptop.type(*steps("getting-started", "Protect it"))
    status = laptop.data("outl maintenance status")
    assert (status["every"], status["watcher"]["installed"]) == ("hourly", True)
    assert laptop.type("outl history show ~/vault/Plan.md") == NOTES["Plan.md"]
    assert snapshot(laptop.vault) == before


def test_a_protected_folder_gets_its_notes_back(laptop):
    laptop.protect()
    shutil.rmtree(laptop.vault / "Recipes")
    printed = laptop.type(*steps("missing-notes", "The folder was protected"), exits=[1])
    assert "file.deleted" in printed
    assert notes_in(laptop.vault) == NOTES
    laptop.type("outl undo")
    assert notes_in(laptop.vault).keys() == {"Plan.md", "Boiler.md"}


def test_a_loss_that_the_doctor_passes_over_is_in_history(laptop):
    laptop.protect()
    (laptop.vault / "Boiler.md").unlink()
    write(laptop.vault, {"Plan.md": NOTES["Plan.md"][:-12] + "\n"})
    laptop.type("outl doctor ~/vault --strict")
    laptop.type("".join(steps("missing-notes", "The doctor reports nothing")))
    assert notes_in(laptop.vault) == NOTES


def test_the_readmes_command_for_a_few_deleted_notes_brings_them_back(laptop):
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    laptop.protect()
    (laptop.vault / "Boiler.md").unlink()
    laptop.type(re.search(r"`(outl history restore [^`]*)`", readme)[1])
    assert notes_in(laptop.vault) == NOTES


def test_a_folder_that_is_gone_is_written_elsewhere(laptop):
    laptop.protect()
    shutil.rmtree(laptop.vault)
    laptop.type(*steps("missing-notes", "The whole folder is gone"))
    assert notes_in(laptop.home / "vault-recovered") == NOTES


@pytest.mark.parametrize("first", ["", "outl doctor ~/vault", "outl protect ~/vault"])
def test_an_unprotected_folder_gets_notes_from_a_trash_and_a_backup(laptop, first):
    at_once, by_name, from_backup = steps("missing-notes", "The folder was not protected")
    write(laptop.home / "backup/vault", NOTES)
    write(laptop.vault, {"Left.md": prose("left")})
    for trash in (".stversions", ".trash"):
        (laptop.vault / trash).mkdir()
    (laptop.vault / "Recipes").rename(laptop.vault / ".stversions/Recipes")
    (laptop.vault / "Plan.md").unlink()
    laptop.type(first)

    laptop.type(at_once)
    assert notes_in(laptop.vault).keys() == {*RECIPES, "Left.md", "Boiler.md"}
    (laptop.vault / "Boiler.md").rename(laptop.vault / ".trash/Boiler.md")
    laptop.type(by_name)
    assert "Boiler.md" in notes_in(laptop.vault)
    laptop.type(from_backup)
    assert notes_in(laptop.vault) == {**NOTES, "Left.md": prose("left")}


def test_a_workspace_that_was_rolled_back_gets_its_notes_without_protect(laptop):
    root = laptop.home / "notes"
    laptop.type("outl init ~/notes")
    before = {file: file.read_bytes() for file in root.rglob("*") if file.is_file()}
    laptop.type("outl -w ~/notes daily append call the plumber")
    for file, content in before.items():
        file.write_bytes(content)
    laptop.type(*steps("missing-notes", "The folder is an outl workspace"), exits=[1])
    assert "call the plumber" in "".join(notes_in(root).values())


def test_both_devices_report_a_loss_and_one_salvage_clears_both(laptop, computer):
    desktop = computer("desktop")
    laptop.protect()
    laptop.sync_to(desktop)
    desktop.type(*steps("second-device", "Protect the folder there too"))
    for each in (laptop, desktop):
        shutil.rmtree(each.vault / "Recipes")
        assert "file.deleted" in each.type("outl doctor ~/vault", exits=[1])
    desktop.type(*steps("second-device", "When notes are lost"))
    desktop.sync_to(laptop)
    laptop.type("outl doctor ~/vault --strict")
    assert notes_in(laptop.vault) == NOTES


def test_a_second_device_writes_its_own_log_without_init(laptop, computer):
    desktop = computer("desktop")
    laptop.type("outl init ~/notes")
    laptop.sync_to(desktop, "notes")
    desktop.type(*steps("second-device", "In an outl workspace"))
    desktop.sync_to(laptop, "notes")
    assert len(list(laptop.home.glob("notes/ops/ops-*.jsonl"))) == 2
    assert "written on the second device" in laptop.type("outl -w ~/notes daily today")


def with_history_file(script, computer, printed):
    path = re.search(r"\S+history\.sqlite", printed)[0].replace("~", str(computer.home))
    return script.replace("HISTORY_FILE", path)


@pytest.fixture
def old(laptop):
    """A computer whose history has an earlier version that its vault lacks."""
    laptop.protect()
    write(laptop.vault, {"Plan.md": NOTES["Plan.md"] + "- and then the roof\n"})
    laptop.type("outl doctor ~/vault")
    return laptop


def first_plan(computer):
    return computer.type("outl history show ~/vault/Plan.md --version 1")


def test_a_new_laptop_gets_the_history_the_settings_and_what_was_lost_on_the_way(old, computer):
    new = computer("new")
    old.type("outl -w ~/vault workspace set history-budget 5GB")
    stop, copy = steps("new-laptop", "On the old computer")
    old.type(with_history_file(copy, old, old.type(stop)))
    for name in ("outl-settings.json", "vault-history.sqlite"):
        shutil.copy(old.home / name, new.home)
    old.sync_to(new)
    shutil.rmtree(new.vault / "Recipes")

    prepare, put_back = steps("new-laptop", "On the new laptop")
    printed = new.type(prepare)
    assert "laptop/vault" in printed, "The import names the folder that it could not match."
    settings = new.home / "outl-settings.json"
    settings.write_text(settings.read_text().replace(str(old.home), str(new.home)))
    new.type(prepare.splitlines()[-1])
    assert "file.deleted" in new.type(with_history_file(put_back, new, printed), exits=[0, 1])

    new.type("outl salvage ~/vault")
    assert notes_in(new.vault) == notes_in(old.vault)
    assert first_plan(new) == NOTES["Plan.md"]
    [ours], [theirs] = (each.data("outl workspace list")["workspaces"] for each in (new, old))
    assert ours["settings"] == theirs["settings"]


def test_a_copied_home_starts_a_new_history_until_the_old_one_is_put_back(old):
    [history] = old.state.glob("folders/*/history.sqlite")
    aside = old.home.rename(old.home.with_name("aside"))
    shutil.copytree(aside, old.home)
    old.host = host.host_from("f" * 32)
    prepare, put_back = steps("new-laptop", "On the new laptop")
    old.type(f"cp {history} ~/vault-history.sqlite")
    printed = old.type(prepare.rpartition("outl catalog import")[0])
    assert first_plan(old) != NOTES["Plan.md"]
    old.type(with_history_file(put_back, old, printed))
    assert first_plan(old) == NOTES["Plan.md"]


def test_an_accepted_finding_does_not_come_along_with_the_history(old, computer):
    new = computer("new")
    shutil.rmtree(old.vault / "Recipes")
    old.type("outl doctor ~/vault --accept file.deleted")
    old.sync_to(new)
    new.protect()
    shutil.copy(*(next(each.state.glob("folders/*/history.sqlite")) for each in (old, new)))
    assert "file.deleted" in new.type("outl doctor ~/vault", exits=[1])


def test_history_follows_a_renamed_folder_and_a_moved_workspace(old):
    old.vault.rename(old.home / "renamed")
    old.type("outl doctor ~/renamed")
    assert old.type("outl history show ~/renamed/Plan.md --version 1") == NOTES["Plan.md"]

    old.type("outl init ~/notes\nmkdir ~/big-disk")
    write(old.home / "notes", {"assets/list.txt": "boots\n"})
    old.type("outl protect ~/notes --no-schedule\nrm ~/notes/assets/list.txt")
    old.type(*steps("new-laptop", "A new disk in the same computer"))
    assert old.type("outl history show ~/big-disk/notes/assets/list.txt") == "boots\n"


def test_monitoring_hears_of_a_test_and_of_a_loss(laptop):
    [alerts] = steps("monitoring", "Get alerts")
    [status] = steps("monitoring", "Check that it is running")
    strict, push = steps("monitoring", "Connect a monitoring system")
    laptop.type(strict, exits=[1])
    with Webhook() as webhook:
        laptop.type(alerts.replace("https://ntfy.sh/YOUR-TOPIC", webhook.url))
        assert len(webhook.posts) == 1
        laptop.type(status + push)
        laptop.type(strict, exits=[1])  # The stand-in for systemd starts no watcher.
        laptop.type("outl maintenance start --no-watch\n" + strict)
        shutil.rmtree(laptop.vault / "Recipes")
        laptop.type("outl maintenance run\n" + status, exits=[1, 1])
        assert "deleted" in webhook.posts[1].title
    report = json.loads((laptop.home / "outl-report.json").read_text())["data"]
    assert "file.deleted" in str(report["findings"]) and "file.deleted" in str(report["news"])
    laptop.type(*steps("monitoring", "Change the schedule"))
    assert laptop.data("outl maintenance status", exits=[1])["every"] == "daily"


def test_uninstalling_leaves_only_the_notes_and_the_devices_identity(laptop):
    laptop.type("outl protect ~/vault\noutl init ~/notes\noutl -w ~/notes daily append plumber")
    assert list(laptop.home.glob(".config/systemd/user/outl-fs-*"))
    before = snapshot(laptop.vault)
    printed = laptop.type(*steps("uninstalling", "Take what you still need"))
    assert ".local/state/outl-fs" in printed
    laptop.type(*steps("uninstalling", "Stop the background checks"))
    laptop.type(*steps("uninstalling", "Erase what it kept"))
    left = {name: file for name, file in snapshot(laptop.home).items() if file}
    assert [
        name for name in left if not name.startswith(("vault/", "notes/", ".config/outl/"))
    ] == []
    assert not any(b"plumber" in left[name][0] for name in left if name.startswith(".config/"))
    assert snapshot(laptop.vault) == before


def test_stopping_for_one_folder_erases_its_history(laptop):
    laptop.protect()
    laptop.type(*steps("uninstalling", "Stopping for one folder only"))
    assert list(laptop.state.rglob("history.sqlite")) == []
    assert notes_in(laptop.vault) == NOTES


def test_renaming_keeps_the_links(laptop):
    write(laptop.vault, {"Why?.md": "[[Plan]]\n", ".obsidian/app.json": "{}"})
    laptop.type(*steps("renaming", "Renaming notes"), cwd=laptop.vault)
    laptop.type(*steps("renaming", "Fix names that other systems refuse"), cwd=laptop.vault)
    notes = notes_in(laptop.vault)
    assert {"Plan for 2027.md", "archive/Boiler.md"} <= notes.keys() and "Why?.md" not in notes
    assert "[[Plan for 2027]]\n" in notes.values()
