import pytest

from outl_fs.device import gc
from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError, Skipped
from tests.support.machine import age


def verdicts():
    return [judgement.verdict for _, judgement in gc.survey(DeviceStore())]


def test_a_record_without_dev_is_collectable_once_its_parent_holds_something(machine, tmp_path):
    (tmp_path / "mnt").mkdir()
    file = machine.plant_binding(tmp_path / "mnt" / "notes")
    file.write_text(file.read_text().partition("dev=")[0])
    age(file, 40)
    assert verdicts() == ["inconclusive"]
    (tmp_path / "mnt" / "other").mkdir()
    assert verdicts() == ["stale"]


def test_an_icloud_placeholder_is_not_a_deleted_root(machine, tmp_path):
    machine.plant_binding(tmp_path / "notes")
    (tmp_path / ".notes.icloud").touch()
    assert verdicts() == ["inconclusive"]


@pytest.mark.parametrize(
    "name", ["iroh/identity.key", "backups/a.git", "actors/../iroh/identity.key", "machine-id"]
)
def test_the_collector_refuses_any_path_but_a_binding(machine, tmp_path, name):
    content = machine.plant_binding(tmp_path / "gone").read_bytes()
    neighbour = machine.store / name
    neighbour.parent.mkdir(parents=True, exist_ok=True)
    neighbour.write_bytes(content)
    age(neighbour, 40)
    [binding] = DeviceStore().bindings()

    with pytest.raises(OutlError):
        gc.Collector(DeviceStore()).prune(binding._replace(name=name))
    assert neighbour.read_bytes() == content


def test_the_collector_follows_no_symlink(machine, tmp_path):
    file = machine.plant_binding(tmp_path / "gone")
    (file.parent / "link").symlink_to(file)
    [binding] = DeviceStore().bindings()
    file.parent.rename(tmp_path / "elsewhere")
    file.parent.symlink_to(tmp_path / "elsewhere")

    with pytest.raises(Skipped, match="symbolic link"):
        gc.Collector(DeviceStore()).prune(binding)
    assert file.exists()


def test_a_binding_rewritten_since_the_listing_is_kept(machine, tmp_path):
    file = machine.plant_binding(tmp_path / "gone")
    [binding] = DeviceStore().bindings()
    file.write_text(file.read_text().replace("gone", "moved"))
    age(file, 40)

    with pytest.raises(Skipped, match="changed"):
        gc.Collector(DeviceStore()).prune(binding)
    assert file.exists()


def test_scratch_at_the_top_goes_only_if_a_writer_named_it(machine):
    machine.store.mkdir()
    for name in (".machine-id.7.0.new", ".actor.7.1.tmp", ".config.toml.7.0.tmp", ".gitignore"):
        (machine.store / name).touch()
        age(machine.store / name, 2)
    stale = [path.name for path in gc.stale_scratch(DeviceStore())]
    assert stale == [".actor.7.1.tmp", ".machine-id.7.0.new"]
