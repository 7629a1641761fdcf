"""`outl init` and `outl workspace info`."""

import tomllib

from tests.support.machine import snapshot


def test_init_makes_the_layout_and_binds_the_claimed_actor(machine, tmp_path):
    root = tmp_path / "new" / "notes"
    made = machine.data("init", root)
    folders = {path.name for path in root.iterdir() if path.is_dir()}
    assert {".outl", "ops", "pages", "journals", "templates", "assets"} <= folders
    assert (root / ".outl/workspace-id").read_text().strip() == made["workspace_id"]
    config = tomllib.loads((root / ".outl/config.toml").read_text())["workspace"]
    assert config["actor_id"] == made["actor"] == machine.actor(root)
    assert config["actor_claimed_by"] == machine.data("device", "info")["machine_id"]
    assert machine.store / "actors" / made["workspace_id"] in machine.binding_files()


def test_a_second_init_changes_nothing(machine, notes):
    before = snapshot(notes), snapshot(machine.store / "actors")
    assert machine.run("init", notes).stdout.startswith(f"Initialized outl workspace at {notes}\n")
    assert (snapshot(notes), snapshot(machine.store / "actors")) == before


def test_init_keeps_the_files_that_it_finds(machine, tmp_path):
    root = tmp_path / "notes"
    files = {"pages/mine.md": "- mine\n", ".outl/workspace-id": "chosen", ".outl/orphans.log": "x"}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    assert machine.data("init", root)["workspace_id"] == "chosen"
    assert {name: (root / name).read_text() for name in files} == files


def test_init_never_guesses_the_folder(machine, tmp_path):
    before = snapshot(tmp_path)
    machine.run("init", env={"OUTL_WORKSPACE": str(tmp_path / "notes")}, status=2)
    assert machine.error("init", "")["code"] == "INVALID_ARG"
    assert snapshot(tmp_path) == before


def test_init_refuses_a_folder_that_holds_the_store(machine):
    assert machine.error("init", machine.home)["code"] == "STORE_IN_WORKSPACE"
    assert not (machine.home / ".outl").exists()


def test_a_file_in_place_of_a_folder_is_explained_and_kept(machine, tmp_path):
    blocker = tmp_path / "notes/pages"
    blocker.parent.mkdir()
    blocker.write_text("mine")
    message = machine.error("init", blocker.parent)["message"]
    assert str(blocker) in message
    assert "A file stands where a folder belongs" in message
    assert blocker.read_text() == "mine"


def test_a_damaged_config_is_named_and_kept(machine, notes):
    config = notes / ".outl/config.toml"
    config.write_text("[workspace")
    assert f"{config} is not valid TOML" in machine.error("init", notes)["message"]
    assert config.read_text() == "[workspace"


def test_info_on_a_plain_folder_creates_nothing(machine, tmp_path):
    (tmp_path / "plain").mkdir()
    before = snapshot(tmp_path)
    assert machine.error("workspace", "info", "-w", "plain")["code"] == "NO_WORKSPACE"
    assert snapshot(tmp_path) == before
