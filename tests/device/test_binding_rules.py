import shutil
import stat
import tomllib

from outl_fs.device.bindings import instance_name
from tests.support.machine import Machine, age, snapshot


def config_of(root):
    return tomllib.loads((root / ".outl/config.toml").read_text())["workspace"]


def id_of(root):
    return (root / ".outl/workspace-id").read_text().strip()


def test_the_first_binding_is_written_as_outl_writes_it(machine, notes):
    config = config_of(notes)
    binding = machine.store / "actors" / id_of(notes)
    assert binding.read_text().startswith(
        f"actor={config['actor_id']}\nroot={notes}\n"
        f"machine={config['actor_claimed_by']}\ndev={notes.stat().st_dev}\n"
    )
    assert stat.S_IMODE(binding.stat().st_mode) == 0o600
    assert stat.S_IMODE(binding.parent.stat().st_mode) == 0o700


def test_only_the_device_that_claimed_a_legacy_actor_adopts_it(notes, tmp_path):
    before = config_of(notes)
    assert Machine(tmp_path / "other").actor(notes) != before["actor_id"]
    assert config_of(notes) == before


def test_an_unclaimed_legacy_actor_is_never_adopted(machine, notes):
    legacy = config_of(notes)["actor_id"]
    (notes / ".outl/config.toml").write_text(f'[workspace]\nactor_id="{legacy}"\ncreated_at=""\n')
    shutil.rmtree(machine.store / "actors")
    assert machine.actor(notes) != legacy


def test_a_copy_forks_into_an_instance_binding(machine, notes, tmp_path):
    copy = shutil.copytree(notes, tmp_path / "copy")
    forked = machine.actor(copy)
    assert forked != machine.actor(notes)
    instance = machine.store / instance_name(id_of(notes), str(copy))
    assert instance.read_text().startswith(f"actor={forked}\nroot={copy}\n")


def test_a_move_keeps_its_actor(machine, notes, tmp_path):
    actor = machine.actor(notes)
    assert machine.actor(notes.rename(tmp_path / "moved")) == actor
    [binding] = machine.binding_files()
    assert f"root={tmp_path}/moved\n" in binding.read_text()


def test_a_binding_without_a_root_is_completed(machine, notes):
    actor = machine.actor(notes)
    [binding] = machine.binding_files()
    binding.write_text(actor)
    assert machine.actor(notes) == actor
    assert f"root={notes}\n" in binding.read_text()


def test_opening_a_bound_workspace_writes_no_record(machine, notes):
    age(machine.binding_files()[0], 40)
    before = snapshot(machine.store / "actors"), (machine.store / "machine-id").stat().st_mtime_ns
    machine.actor(notes)
    after = snapshot(machine.store / "actors"), (machine.store / "machine-id").stat().st_mtime_ns
    assert after == before
