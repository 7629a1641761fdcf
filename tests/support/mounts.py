"""Real filesystems on loop devices, tmpfs and FUSE, all taken down when the test ends."""

import itertools
import os
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.needs import need_programs, need_root

_MEGABYTES = {"ext4": 16, "btrfs": 128, "xfs": 300, "exfat": 16}


def run(*command):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout.strip()


def wait_until(condition, what):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)


def _is_released(device):
    try:
        os.close(os.open(device, os.O_RDONLY | os.O_EXCL))
    except OSError:
        return False
    return True


class Mounts:
    def __init__(self, directory):
        self._directory = directory
        self._numbers = itertools.count()
        self._mounted = []
        self._devices = []
        self._device_at = {}
        self._daemons = []

    def __enter__(self):
        need_root()
        need_programs("mount", "umount")
        probe = self._directory / "mount-probe"
        probe.mkdir()
        if subprocess.run(["mount", "-t", "tmpfs", "probe", probe], capture_output=True).returncode:
            pytest.skip("needs permission to mount")
        run("umount", probe)
        probe.rmdir()
        return self

    def __exit__(self, *exception):
        for daemon in self._daemons:
            daemon.kill()
        for daemon in self._daemons:
            daemon.wait()
        for point in reversed(self._mounted):
            subprocess.run(["umount", "--lazy", "--no-canonicalize", point], capture_output=True)
        for device in self._devices:
            subprocess.run(["losetup", "--detach", device], capture_output=True)
        for image in self._directory.glob("drive-*.img"):
            image.unlink()

    def drive(self, filesystem="ext4"):
        """A formatted disk image."""
        need_programs(f"mkfs.{filesystem}")
        image = self._directory / f"drive-{next(self._numbers)}.img"
        with image.open("wb") as file:
            file.truncate(_MEGABYTES[filesystem] << 20)
        run(f"mkfs.{filesystem}", image)
        return image

    def clone(self, image):
        """A copy of the blocks that have reached the disk, with the same UUID and inodes."""
        copy = self._directory / f"drive-{next(self._numbers)}.img"
        run("cp", "--sparse=always", image, copy)
        return copy

    def attach(self, image):
        """A loop device that is ours until the test ends, so no other has its `st_dev`."""
        need_programs("losetup")
        self._devices.append(run("losetup", "--find", "--show", image))
        return self._devices[-1]

    def mount_device(self, device, point, filesystem="ext4"):
        if filesystem == "exfat":
            need_programs("mount.exfat-fuse")
            filesystem = "exfat-fuse"
        # xfs refuses a clone beside its original unless told not to compare UUIDs.
        options = ["-o", "nouuid"] if filesystem == "xfs" else []
        self.mount(point, "-t", filesystem, *options, device)
        self._device_at[point] = device
        return point

    def bindfs(self, source, point):
        """A FUSE view of `source` that caches nothing. Returns the daemon, to stop or kill."""
        need_programs("bindfs")
        for folder in (source, point):
            folder.mkdir(parents=True, exist_ok=True)
        command = ["bindfs", "-f", "-o", "attr_timeout=0,entry_timeout=0", source, point]
        daemon = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self._daemons.append(daemon)
        self._mounted.append(point)
        wait_until(Path(point).is_mount, f"bindfs at {point}")
        return daemon

    def mount(self, point, *arguments):
        point.mkdir(parents=True, exist_ok=True)
        run("mount", *arguments, point)
        self._mounted.append(point)
        return point

    def plug(self, image, point):
        return self.mount(point, "-o", "loop", image)

    def tmpfs(self, point, size="1m"):
        return self.mount(point, "-t", "tmpfs", "-o", f"size={size}", "tmpfs")

    def bind(self, source, point):
        return self.mount(point, "--bind", source)

    def make_read_only(self, folder):
        self.bind(folder, folder)
        run("mount", "-o", "remount,bind,ro", folder)

    def unplug(self, point):
        run("umount", point)
        self._mounted.remove(point)
        if device := self._device_at.pop(point, None):
            # A FUSE daemon, or another test's mount namespace, may hold it a moment longer.
            wait_until(lambda: _is_released(device), f"{device} to be released")
