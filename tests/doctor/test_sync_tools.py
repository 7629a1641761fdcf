"""Two devices and a real sync tool between them."""

import pytest

from tests.support.logs import log_of
from tests.support.machine import problems, with_id
from tests.support.sync_tools import Device, rclone_bisync, syncthing, unison


@pytest.mark.parametrize("tool", [syncthing, unison, rclone_bisync])
def test_own_actors_converge_and_what_a_shared_actor_loses_is_salvaged(tmp_path, tool):
    left, right = devices = Device(tmp_path / "left"), Device(tmp_path / "right")
    left.machine.init(left.root)
    left.data("page", "create", "ideas")
    with tool(tmp_path / "tool", left.root, right.root) as sync:
        sync()
        left.write("left 1")
        right.write("right 1")
        sync()
        assert left.notes() == right.notes() == ["left 1", "right 1"]
        for device in devices:
            assert [each for each in problems(device.doctor()) if each.startswith("log.")] == []

        shared = left.machine.actor(left.root)
        right.take_actor(shared)
        left.write("left 2")
        right.write("right 2, which is longer")
        sync()
        everything = ["left 1", "left 2", "right 1", "right 2, which is longer"]
        for device in devices:
            shown = device.machine.run("page", "render", "ideas", "-w", device.root, status=None)
            assert not all(text in shown.stdout for text in everything)
            report = device.doctor(status=1)
            assert any(shared in each["path"] for each in with_id(report, "log.forked"))

        log = log_of(left.root, shared)
        before = log.exists() and log.read_bytes()
        assert left.data("salvage")["ops"] > 0
        assert (log.exists() and log.read_bytes()) == before
        sync()
        for device in devices:
            assert device.notes() == everything
            assert device.data("salvage")["ops"] == 0
            assert problems(device.doctor("--repair")) == []
            assert device.page_file() == [f"- {text}" for text in everything]
