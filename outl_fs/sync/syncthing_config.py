"""What Syncthing's config.xml says. Syncthing writes that file, so its shape is regular."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple


class Device(NamedTuple):
    id: str
    name: str
    is_paused: bool


class Folder(NamedTuple):
    id: str
    path: str  # It may start with `~`.
    is_paused: bool
    marker: str
    archive: str  # Where it keeps versions, unless that is `.stversions`.
    device_ids: tuple[str, ...]  # This device's own is among them.


@dataclass(frozen=True)
class Config:
    file: str
    folders: list[Folder]
    devices: dict[str, Device]  # By short id.
    address: str  # Of the web page and the API. Empty if they are off.
    uses_tls: bool
    key: str = field(repr=False)

    def name_of(self, device_id: str) -> str:
        """A device's name, or else its short id."""
        device = self.devices.get(short_id(device_id))
        return device.name if device and device.name else short_id(device_id)


def short_id(device_id: str) -> str:
    return device_id.partition("-")[0]


def parse_config(file: str, text: str) -> Config:
    first, *commented = text.split("<!--")
    text = first + "".join(part.partition("-->")[2] for part in commented)
    # The template for new folders has no id, and names the whole home.
    folders = [_folder(tag, body) for tag, body in _elements("folder", text) if tag.get("id")]
    devices = {
        short_id(tag["id"]): Device(tag["id"], tag["name"], _is_true(_value("paused", body)))
        for tag, body in _elements("device", text)
        if tag.get("id") and "name" in tag  # Inside a folder, a device has no name.
    }
    tag, body = next(_elements("gui", text), ({}, ""))
    address = _value("address", body) if _is_true(tag.get("enabled", "true")) else ""
    uses_tls = _is_true(tag.get("tls", ""))
    return Config(file, folders, devices, address, uses_tls, _value("apikey", body))


def _folder(tag: dict[str, str], body: str) -> Folder:
    _, versioning = next(_elements("versioning", body), ({}, ""))
    archive = _value("fsPath", versioning)
    for parameter, _ in _elements("param", versioning):
        if parameter.get("key") == "versionsPath":
            archive = archive or parameter.get("val", "")
    return Folder(
        tag["id"],
        tag.get("path", ""),
        _is_true(_value("paused", body)),
        _value("markerName", body) or ".stfolder",
        archive,
        tuple(device["id"] for device, _ in _elements("device", body) if device.get("id")),
    )


def _elements(name: str, text: str) -> Iterator[tuple[dict[str, str], str]]:
    """The attributes and the content of each element of that name."""
    for element in re.split(rf"<{name}(?=[\s>])", text)[1:]:
        tag, _, rest = element.partition(">")
        pairs = re.findall(r'\b(\w+)="([^"]*)"', tag)
        body = "" if tag.endswith("/") else rest.partition(f"</{name}>")[0]
        yield {key: html.unescape(value) for key, value in pairs}, body


def _value(name: str, text: str) -> str:
    _, body = next(_elements(name, text), ({}, ""))
    return html.unescape(body.strip())


def _is_true(text: str) -> bool:
    """A person who edits the file may use any spelling that Go accepts."""
    return text.lower() in ("true", "t", "1")
