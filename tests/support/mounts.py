"""Real filesystems on loop devices, tmpfs and FUSE, all taken down when the test ends."""

import itertools
import subprocess

import pytest

from tests.support.needs import need_programs, need_root

_MEGABYTES = {"ext4": 16, "btrfs": 128, "xfs": 300, "exfat": 16}


def run(*command):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout.strip()


class Mounts:
    def __init__(self, directory):
        self._directory = directory
        self._numbers = itertools.count()
        self._mounted = []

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
        for point in reversed(self._mounted):
            subprocess.run(["umount", "--lazy", "--no-canonicalize", point], capture_output=True)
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
