"""Hosts that share a home directory, and containers."""

from shutil import copytree

import pytest

from tests.support.machine import Machine, with_id
from tests.support.needs import need_programs, need_root

CONTAINER = {"container": "docker"}


@pytest.fixture
def host(machine, tmp_path):
    """Makes a machine with this test's home and the given /etc/machine-id."""
    need_root()
    need_programs("unshare", "mount")

    def make(machine_id):
        file = tmp_path / f"machine-id-{machine_id}"
        file.write_text(f"{machine_id}\n")
        script = 'mount --bind "$0" /etc/machine-id && exec "$@"'
        return Machine(machine.home, ["unshare", "-m", "sh", "-c", script, file])

    return make


def test_two_hosts_that_take_turns_have_exactly_two_actors(host, tmp_path):
    one, other = host("a" * 32), host("b" * 32)
    root = one.init(tmp_path / "notes")
    actors = [each.actor(root) for each in (one, other) * 3]
    assert actors == actors[:2] * 3
    assert actors[0] != actors[1]
    assert with_id(one.doctor(root), "device.cloned") == []


def test_each_host_keeps_its_actors_through_a_copy_and_a_move(host, tmp_path):
    hosts = [host("a" * 32), host("b" * 32)]
    root = hosts[0].init(tmp_path / "notes")
    copy = copytree(root, tmp_path / "copy")
    before = [each.actor(folder) for folder in (root, copy) for each in hosts]
    moved = root.rename(tmp_path / "moved")
    assert [each.actor(folder) for folder in (moved, copy) for each in hosts] == before
    assert len(set(before)) == 4


def test_a_new_host_gets_no_actor_from_a_read_only_store(host, machine, mounts, notes):
    mounts.make_read_only(machine.store)
    assert host("b" * 32).actor(notes) is None


def test_having_no_fingerprint_is_only_info_in_a_container(host):
    [finding] = with_id(host("").doctor(env=CONTAINER), "device.no-fingerprint")
    assert finding["severity"] == "info"


@pytest.mark.parametrize("filesystem", ["tmpfs", "overlay", "ext4"])
def test_minting_in_a_container_warns_unless_the_store_lasts(mounts, notes, tmp_path, filesystem):
    home = tmp_path / "container"
    if filesystem == "overlay":
        layers = mounts.tmpfs(tmp_path / "layers")
        options = [f"{name}={layers / name}" for name in ("lowerdir", "upperdir", "workdir")]
        for name in ("lowerdir", "upperdir", "workdir"):
            (layers / name).mkdir()
        mounts.mount(home, "-t", "overlay", "-o", ",".join(options), "overlay")
    elif filesystem == "tmpfs":
        mounts.tmpfs(home)
    else:
        mounts.plug(mounts.drive(), home)

    runs = [Machine(home).run("workspace", "info", "-w", notes, env=CONTAINER) for _ in range(2)]
    assert ["OUTL_DEVICE_DIR" in done.stderr for done in runs] == [filesystem != "ext4", False]
