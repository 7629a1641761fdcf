"""What release 0.1 stored is taken over whole, through kills and beside its running watcher."""

import shutil

import pytest

from tests.faults.engine import Rig
from tests.support.logs import append_bytes, logs_in
from tests.support.machine import Machine, problems, with_id
from tests.support.needs import need_programs
from tests.support.released import Released, unpack_release
from tests.support.watching import COPY, Watcher, plant_conflict


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return unpack_release(tmp_path_factory.mktemp("release"))


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "world" / "home")


@pytest.fixture
def old(machine, release):
    return Released(machine, release)


@pytest.fixture
def notes(old):
    root = old.init(old.home.parent / "sync/notes")
    old.run("-w", root, "page", "create", "ideas")
    return root


@pytest.fixture
def vault(old):
    root = old.home.parent / "sync/vault"
    root.mkdir(parents=True)
    (root / "plan.md").write_text("Plant the ferns.\n")
    old.run("-w", root, "workspace", "set", "label", "Plans")
    old.doctor(root, status=0)
    return root


def saved_files(root):
    return {file: file.read_bytes() for file in (*logs_in(root), *root.glob("pages/ideas.*"))}


def put_back(files):
    for file, content in files.items():
        file.write_bytes(content)


def test_a_kill_at_any_step_loses_nothing(machine, old, notes, vault, tmp_path):
    need_programs("strace")
    append_bytes(notes / f"ops/ops-{'0' * 26}.jsonl", b'{"ts":{"phys')
    old.run("salvage", notes, "--discard", "--confirm")
    earlier = saved_files(notes)
    old.run("-w", notes, "block", "append", "--page", "ideas", "--text", "precious")
    old.doctor(notes, status=0)
    put_back(earlier)
    (vault / "plan.md").write_text("")
    rig = Rig(machine, tmp_path / "trace")

    _, calls = rig.run(["doctor", "--all"])
    steps = [call for call in calls if call.name.startswith(("rename", "unlink", "mkdir"))]
    steps = [call for call in steps if any("/fs/state/" in path for path in call.paths)]
    assert len(steps) > 10
    for step in steps:
        rig.put_back()
        rig.run_with_fault(["doctor", "--all"], step, "signal=KILL")
        report = machine.doctor("--all", status=1)
        assert problems(report) == ["file.emptied", "log.lost-ops"], step.line
        assert with_id(report, "log.lost-ops")[0]["details"]["count"] == 2
        assert len(list(machine.store.glob("fs/state/folders/*/record"))) == 2


def test_a_vault_renamed_before_the_upgrade_keeps_its_entry(machine, vault):
    renamed = vault.rename(vault.with_name("renamed"))
    (renamed / "plan.md").write_text("")

    report = machine.doctor(renamed)

    assert (report["ref"], problems(report)) == ("workspace:1", ["file.emptied"])
    [entry] = machine.data("workspace", "list")["workspaces"]
    assert (entry["root"], entry["label"]) == (str(renamed), "Plans")


def test_a_vault_emptied_before_the_upgrade_is_known_to_be(machine, vault):
    (vault / "plan.md").unlink()

    [finding] = with_id(machine.doctor("--all", status=1), "workspace.offline")

    assert finding["details"]["presence"] == "emptied"


def test_an_older_watcher_keeps_its_settings_and_shares_the_witness(machine, old, notes):
    old.run("-w", notes, "workspace", "set", "ignore", "assets/*")
    plant_conflict(notes / "assets")
    with Watcher(old, notes) as watcher:
        watcher.wait_for("watching")
        machine.doctor("--all", status=0)
        machine.run("-w", notes, "name", "set", "garden")
        earlier = saved_files(notes)
        visitor = Machine(old.home.parent / "visitor")
        visitor.run("-w", notes, "block", "append", "--page", "ideas", "--text", "seen by it")
        watcher.wait_for("ops")
        for log in set(logs_in(notes)) - set(earlier):
            log.unlink()
        put_back(earlier)
        watcher.wait_for("finding")

        machine.run("salvage", notes)

        watcher.wait_for("cleared")
        assert [found for found, _ in watcher.found()] == ["log.lost-ops"]
    assert "- seen by it\n" in page_of(notes)
    assert len(list(machine.store.glob("fs/state/witness/*/site"))) == 1


def page_of(root):
    return (root / "pages/ideas.md").read_text()


def test_a_witness_that_an_older_watcher_begins_joins_its_folder(machine, old, notes):
    machine.run("-w", notes, "workspace", "set", "local-copies", "off")
    machine.run("-w", notes, "workspace", "set", "local-copies", "on")
    earlier = saved_files(notes)
    old.run("-w", notes, "block", "append", "--page", "ideas", "--text", "seen by it")
    put_back(earlier)

    assert machine.data("salvage", notes)["ops"] == 2
    assert len(list(machine.store.glob("fs/state/folders/*/record"))) == 1


def test_an_older_watcher_obeys_local_copies_off(machine, old, notes):
    with Watcher(old, notes) as watcher:
        watcher.wait_for("watching")
        machine.run("-w", notes, "workspace", "set", "local-copies", "off")
        machine.run("-w", notes, "daily", "append", "--text", "a secret")
        watcher.wait_for("ops")
    assert not list(machine.store.glob("fs/state/witness/*/*.zst"))


def test_a_salvage_in_progress_is_finished(machine, old, notes):
    earlier = saved_files(notes)
    old.run("-w", notes, "block", "append", "--page", "ideas", "--text", "precious")
    put_back(earlier)
    # A page that cannot be written leaves the salvage unfinished, as a kill would.
    page = notes / "pages/ideas.md"
    page.unlink()
    page.mkdir()
    old.run("salvage", notes)
    page.rmdir()
    page.write_bytes(earlier[page])

    machine.run("salvage", notes)

    assert "- precious\n" in page_of(notes)


def test_a_purge_finds_text_in_an_older_backup_of_several_folders(machine, old, notes, vault):
    for root in (notes / "assets", vault):
        plant_conflict(root)
    copies = [notes / "assets" / COPY, vault / COPY]
    old.run("conflicts", "resolve", *copies, "--keep", "original")

    machine.run("workspace", "forget", vault, "--purge", "--confirm")
    machine.run("undo")

    assert [copy.exists() for copy in copies] == [True, False]


def test_a_deleted_workspace_is_still_rebuilt(machine, old, notes, tmp_path):
    old.run("-w", notes, "block", "append", "--page", "ideas", "--text", "precious")
    shutil.rmtree(notes)

    machine.run("salvage", "--into", tmp_path / "again")

    assert "- precious\n" in page_of(tmp_path / "again")


def test_an_older_backup_follows_its_folder(machine, old, vault):
    old.run("conflicts", "resolve", plant_conflict(vault), "--keep", "original")
    renamed = vault.rename(vault.with_name("renamed"))

    machine.run("-w", renamed, "undo")

    assert (renamed / COPY).exists()
