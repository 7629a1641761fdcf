"""Guards that others usually stand in front of, each met on its own. See scripts/break-guards."""

import pytest

from outl_fs.device.gc import Collector
from outl_fs.device.store import DeviceStore
from outl_fs.errors import Skipped
from tests.support.logs import Peer, add, page_files


def test_the_second_look_keeps_a_binding_whose_volume_has_left(machine, tmp_path):
    drive = tmp_path / "drive"
    drive.mkdir()
    (drive / "other").touch()
    record = machine.plant_binding(drive / "notes")
    assert [each["verdict"] for each in machine.data("device", "list")["bindings"]] == ["stale"]
    store = DeviceStore(machine.store)
    (binding,) = store.bindings()
    drive.rename(tmp_path / "unplugged")
    with pytest.raises(Skipped, match="its record was kept"):
        Collector(store).prune(binding)
    assert record.read_bytes() == binding.content


def test_nothing_is_dropped_without_a_backup(machine, tmp_path):
    record = machine.plant_binding(tmp_path / "gone")
    content = record.read_bytes()
    obstacle = DeviceStore(machine.store).backups.directory
    obstacle.parent.mkdir(parents=True, exist_ok=True)
    obstacle.write_text("a file where the backups belong")
    done = machine.run("doctor", "--repair", status=1)
    assert record.read_bytes() == content
    assert "no backup" in done.stdout


def test_a_sidecar_that_is_ahead_of_the_logs_is_not_replaced(notes):
    peer = Peer()
    page = peer.page("ideas")
    peer.block(page, "delivered")
    peer.deliver(notes)
    peer.block(page, "on its way")
    peer.deliver_page_files(notes, "ideas")
    (notes / "pages/ideas.md").unlink()
    before = page_files(notes, "ideas")
    add(notes, "ideas", "written here")
    assert page_files(notes, "ideas") == before
