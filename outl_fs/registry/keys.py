"""The user's signing key. It is all that proves who owns a name, so it is never replaced."""

from collections.abc import Callable
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from outl_fs.device.store import DeviceStore
from outl_fs.errors import OutlError
from outl_fs.system import durable
from outl_fs.system.files import read_file
from outl_fs.system.text import decode_saved_text, with_line_feeds

_SIZE_LIMIT = 1 << 16


def key_file(store: DeviceStore) -> Path:
    return store.state_directory / "registry" / "key-1.pem"


def read_key(file: Path) -> Ed25519PrivateKey | None:
    content = read_file(file, _SIZE_LIMIT, follow=True)
    if content is None:
        return None
    try:
        text = with_line_feeds(decode_saved_text(content))
        key = serialization.load_pem_private_key(text.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise OutlError(
            "BAD_KEY",
            f"{file} is not an unencrypted Ed25519 key",
            "Put it back from a backup. Without the file a new key is made, which owns nothing.",
        )
    return key


def ensure_key(file: Path) -> tuple[Ed25519PrivateKey, bool]:
    """The key, and whether it was made just now."""
    if key := read_key(file):
        return key, False
    fresh = Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    durable.make_directories(file.parent)
    is_ours = durable.create_file(file, fresh)
    if key := read_key(file):
        return key, is_ours
    raise OutlError("BAD_KEY", f"{file} is a link to nothing", "Put back the key that it led to.")


def signing_key(store: DeviceStore, notify: Callable[[list[str]], None]) -> Ed25519PrivateKey:
    """This user's key. If it has to be made, they are told."""
    file = key_file(store)
    key, is_new = ensure_key(file)
    if is_new:
        notify([f"made your signing key, {file}. Back it up: it alone proves what you own."])
    return key
