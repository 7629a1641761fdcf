"""A workspace worth moving, and moves that are really killed on the way."""

import itertools
import os
import signal
import sys
import traceback

import pytest

from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.move.steps import move_workspace
from outl_fs.system.attributes import read_xattrs
from outl_fs.workspace.workspace import init_workspace, open_workspace

_CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.symlink", "os.utime")


def furnished(root):
    init_workspace(root).close()
    picture = root / "assets/picture"
    picture.write_bytes(bytes(range(256)) * 100)
    picture.chmod(0o640)
    os.setxattr(picture, "user.colour", b"green")
    os.utime(picture, ns=(10**18, 10**18 + 7))
    (root / "assets/link").symlink_to("nowhere")
    return root


def described(root):
    return {
        str(path.relative_to(root)): (
            path.lstat().st_mode,
            path.lstat().st_mtime_ns,
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
            read_xattrs(path),
        )
        for path in root.rglob("*")
        if path.name != "lost+found"
    }


def actor_at(root):
    with open_workspace(root) as workspace:
        return workspace.actor


def code_of(call, *arguments):
    with pytest.raises(OutlError) as caught:
        call(*arguments)
    return caught.value.code


def start_move(source, destination, before_change):
    """Move in a child, which calls `before_change(number, event, path)` ahead of each change."""
    if child := os.fork():
        return child
    try:
        numbers = itertools.count()

        def hook(event, arguments):
            if event in _CHANGES:
                before_change(next(numbers), event, str(arguments[0]))

        sys.addaudithook(hook)
        move_workspace(DeviceStore(), source, destination)
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def killed_move(source, destination, is_the_moment):
    """False if the move ended before that moment came."""

    def kill(*change):
        if is_the_moment(*change):
            os.kill(os.getpid(), signal.SIGKILL)

    status = os.waitstatus_to_exitcode(os.waitpid(start_move(source, destination, kill), 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0
