"""What enters the catalog, how it is listed, and what takes it out again."""

import re
import shutil

import pytest

from outl_fs.system import ulid
from tests.support.commands import Commands, on_a_terminal
from tests.support.machine import Machine, age, snapshot, with_id


def entries(outl):
    return outl.data("workspace", "list")["workspaces"]


def refs(outl):
    return {entry["root"].rpartition("/")[2]: entry["ref"] for entry in entries(outl)}


def made_elsewhere(tmp_path, name):
    return Machine(tmp_path / "other-home").init(tmp_path / name)


def test_init_adds_an_entry_that_agrees_with_the_device_store(outl):
    [entry] = entries(outl)
    info = outl.data("workspace", "info")
    assert (entry["ref"], entry["root"]) == ("workspace:1", str(outl.root))
    assert (entry["workspace_id"], entry["actor"]) == (info["workspace_id"], info["actor"])
    assert (entry["names"], entry["provider"], entry["state"]) == ([], None, "online")
    assert (entry["last_check"], entry["settings"]) == (None, {})


def test_opening_adds_a_workspace_once_however_its_path_is_spelt(outl, tmp_path):
    (tmp_path / "link").symlink_to(made_elsewhere(tmp_path, "garden"))
    for path in ("link", "garden", "./garden/", "notes/../garden"):
        outl.run("page", "list", "-w", path)
    assert refs(outl) == {"notes": "workspace:1", "garden": "workspace:2"}


def test_a_plain_folder_is_added_once_and_left_untouched(outl, tmp_path):
    (tmp_path / "vault" / ".stfolder").mkdir(parents=True)
    before = snapshot(tmp_path / "vault")
    for _ in range(2):
        outl.run("workspace", "add", "vault")
    _, entry = entries(outl)
    assert (entry["ref"], entry["workspace_id"], entry["actor"]) == ("workspace:2", None, None)
    assert (entry["state"], entry["provider"].lower()) == ("online", "syncthing")
    assert snapshot(tmp_path / "vault") == before


@pytest.mark.parametrize("path", ["./absent", "./file"])
def test_only_a_folder_can_be_added(outl, tmp_path, path):
    (tmp_path / "file").touch()
    outl.run("workspace", "add", path, status=1)
    assert list(refs(outl)) == ["notes"]


def test_a_copy_has_its_own_ref_and_actor(outl, tmp_path):
    shutil.copytree(outl.root, tmp_path / "copy")
    outl.run("workspace", "info", "-w", "copy")
    original, copy = entries(outl)
    assert (original["ref"], copy["ref"]) == ("workspace:1", "workspace:2")
    assert original["workspace_id"] == copy["workspace_id"]
    assert original["actor"] != copy["actor"]


def test_a_renamed_workspace_keeps_its_ref(outl, tmp_path):
    Commands(tmp_path / "garden")
    outl.root = outl.root.rename(tmp_path / "archive")
    outl.run("workspace", "info")
    assert refs(outl) == {"archive": "workspace:1", "garden": "workspace:2"}


def test_another_workspace_at_the_same_root_is_another_entry(outl, tmp_path):
    shutil.rmtree(Commands(tmp_path / "garden").root)
    assert entries(outl)[1]["state"] == "missing"
    Commands(tmp_path / "garden")
    assert [(entry["ref"], entry["state"]) for entry in entries(outl)[1:]] == [
        ("workspace:2", "replaced"),
        ("workspace:3", "online"),
    ]


@pytest.mark.parametrize("name", ["it's a:1 100%41", "caf\u00e9\n", "a\udcffb"])
def test_any_folder_name_can_be_an_entry(outl, tmp_path, name):
    (tmp_path / name / "drafts").mkdir(parents=True)
    outl.run("workspace", "add", str(tmp_path / name))
    assert [entry["state"] for entry in entries(outl)] == ["online", "online"]
    outl.run("doctor", "workspace:2")


def test_bindings_of_rust_are_migrated_unless_stale(machine, tmp_path):
    original = made_elsewhere(tmp_path, "garden")
    workspace_id = (original / ".outl" / "workspace-id").read_text().strip()
    copy = shutil.copytree(original, tmp_path / "copy")
    machine.plant_binding(original).rename(machine.store / "actors" / workspace_id)
    machine.plant_binding(copy).rename(machine.store / "actors" / f"{workspace_id}.{'0' * 16}")
    machine.plant_binding(tmp_path / "gone")
    machine_id = ulid.fresh()
    (machine.store / "machine-id").write_text(f"{machine_id}\n")
    for file in machine.binding_files():
        file.write_text(re.sub("machine=.*", f"machine={machine_id}", file.read_text()))
        age(file, 40)
    (machine.store / "actors" / ulid.fresh()).write_text("damaged")

    listed = machine.data("workspace", "list")["workspaces"]
    assert {entry["root"] for entry in listed} == {str(original), str(copy)}
    assert {entry["workspace_id"] for entry in listed} == {workspace_id}
    assert {entry["ref"] for entry in listed} == {"workspace:1", "workspace:2"}


def test_a_terminal_gets_a_table(outl, machine):
    outl.run("name", "set", "garden")
    shown = on_a_terminal(machine, "workspace", "list")
    assert all(word in shown for word in ("Number", "State", "garden", "online"))


def test_doctor_all_checks_each_entry_and_records_the_result(outl, machine, tmp_path):
    (tmp_path / "vault").mkdir()
    (tmp_path / "vault" / "a.md").write_text("ours\n")
    (tmp_path / "vault" / "a.sync-conflict-20260102-030405-ABCDEFG.md").write_text("theirs\n")
    outl.run("workspace", "add", "vault")
    assert len(with_id(machine.doctor("--all", status=1), "sync.conflict")) == 1
    checks = [entry["last_check"] for entry in entries(outl)]
    assert [check["errors"] for check in checks] == [0, 1]
    assert all(check["at"] for check in checks)


def test_an_unplugged_workspace_is_only_noted(outl, machine, mounts, tmp_path):
    drive = mounts.plug(mounts.drive(), tmp_path / "mnt")
    machine.init(drive / "garden")
    mounts.unplug(drive)
    assert [entry["state"] for entry in entries(outl)] == ["online", "offline"]
    [finding] = with_id(machine.doctor("--all", status=0), "workspace.offline")
    assert finding["severity"] == "info"


def test_forgetting_touches_no_file_and_can_be_undone(outl, tmp_path):
    garden = Commands(tmp_path / "garden")
    garden.run("name", "set", "plants")
    garden.run("workspace", "set", "label", "Plants")
    listed, files = entries(outl), snapshot(garden.root)
    outl.run("workspace", "forget", "plants")
    assert list(refs(outl)) == ["notes"]
    assert outl.data("name", "list")["names"] == []
    outl.run("catalog", "undo")
    assert (entries(outl), snapshot(garden.root)) == (listed, files)


def test_doctor_all_passes_over_what_was_forgotten(outl, machine, tmp_path):
    shutil.rmtree(Commands(tmp_path / "garden").root)
    outl.run("workspace", "forget", "2")
    assert with_id(machine.doctor("--all", status=0), "workspace.offline") == []


def test_a_forgotten_ref_goes_to_no_other_workspace(outl, tmp_path):
    Commands(tmp_path / "garden")
    outl.run("workspace", "forget", "2")
    Commands(tmp_path / "recipes")
    outl.run("catalog", "undo")
    assert refs(outl) == {"notes": "workspace:1", "garden": "workspace:2", "recipes": "workspace:3"}


def private_copies(machine):
    patterns = ("state/witness/*/site", "cache/*/index-*.sqlite", "state/backups/2*")
    return [set((machine.store / "fs").glob(pattern)) for pattern in patterns]


def use_and_repair(workspace):
    workspace.run("daily", "append", "--text", "water the ferns")
    [journal] = workspace.root.glob("journals/*.md")
    copy = journal.with_name(f"{journal.stem}.sync-conflict-20260102-030405-ABCDEFG.md")
    age(shutil.copy(journal, copy), 3)
    workspace.run("conflicts", "resolve", "--redundant")


def test_a_purge_needs_confirming_and_erases_only_that_workspaces_copies(outl, machine, tmp_path):
    use_and_repair(outl)
    kept = private_copies(machine)
    garden = Commands(tmp_path / "garden")
    use_and_repair(garden)
    both, files = private_copies(machine), snapshot(garden.root)
    assert [len(paths) for paths in both] == [2, 2, 2]

    assert outl.refusal("workspace", "forget", "2", "--purge") == "CONFIRM_REQUIRED"
    assert (len(entries(outl)), private_copies(machine)) == (2, both)
    outl.run("workspace", "forget", "2", "--purge", "--confirm")
    assert (len(entries(outl)), private_copies(machine)) == (1, kept)
    assert snapshot(garden.root) == files


def test_a_plain_forget_keeps_the_copies_and_the_actor(outl, machine, tmp_path):
    garden = Commands(tmp_path / "garden")
    use_and_repair(garden)
    before, actor = private_copies(machine), garden.data("workspace", "info")["actor"]
    outl.run("workspace", "forget", "2")
    assert private_copies(machine) == before
    assert garden.data("workspace", "info")["actor"] == actor
    assert "garden" in refs(outl)


def test_gc_retires_an_entry_with_its_binding(outl, machine, tmp_path):
    garden = Commands(tmp_path / "garden")
    garden.run("name", "set", "plants")
    shutil.rmtree(garden.root)
    for binding in machine.binding_files():
        age(binding, 40)
    machine.doctor("--repair")
    assert len(machine.binding_files()) == 1
    assert outl.data("name", "list")["names"] == []
    Commands(tmp_path / "recipes")
    assert refs(outl) == {"notes": "workspace:1", "recipes": "workspace:3"}


def test_purging_a_folder_spares_the_backups_of_a_workspace_inside_it(outl, machine, tmp_path):
    use_and_repair(Commands(tmp_path / "documents" / "garden"))
    outl.run("workspace", "add", "documents")
    before = private_copies(machine)
    outl.run("workspace", "forget", "3", "--purge", "--confirm")
    assert private_copies(machine) == before


def test_purging_a_replaced_entry_spares_the_backups_of_its_successor(outl, machine, tmp_path):
    shutil.rmtree(Commands(tmp_path / "garden").root)
    use_and_repair(Commands(tmp_path / "garden"))
    *_, backups = private_copies(machine)
    outl.run("workspace", "forget", "2", "--purge", "--confirm")
    assert private_copies(machine)[-1] == backups
