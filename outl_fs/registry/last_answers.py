"""What a registry last said that each URL means, kept for when it cannot be asked."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from outl_fs.device.store import DeviceStore
from outl_fs.registry.address import Url
from outl_fs.registry.messages import Resolution
from outl_fs.system import durable, patient
from outl_fs.system.files import read_file

_SIZE_LIMIT = 1 << 20


class LastAnswer(msgspec.Struct):
    seconds: Annotated[int, msgspec.Meta(ge=0, le=1 << 34)]
    resolution: Resolution


def _file(store: DeviceStore, url: Url) -> Path:
    workspace = Url(url.origin, url.address._replace(block_id=None))
    digest = hashlib.sha256(str(workspace).encode()).hexdigest()[:32]
    return store.state_directory / "registry" / "answers-1" / f"{digest}.json"


def recall(store: DeviceStore, url: Url) -> LastAnswer | None:
    """A damaged answer counts as none, and the next one replaces it."""
    with suppress(OSError, msgspec.MsgspecError, ValueError, RecursionError):
        if content := read_file(_file(store, url), _SIZE_LIMIT):
            return msgspec.json.decode(content, type=LastAnswer)
    return None


def remember(store: DeviceStore, url: Url, found: Resolution) -> None:
    """A full disk does not stop the command, and does not leave an outdated answer."""
    file = _file(store, url)
    answer = LastAnswer(int(time.time()), msgspec.structs.replace(found, block_id=None))
    try:
        durable.make_directories(file.parent)
        durable.replace_file(file, msgspec.json.encode(answer))
    except OSError:
        forget(store, url)


def forget(store: DeviceStore, url: Url) -> None:
    with suppress(OSError):
        patient.unlink(_file(store, url))
