"""The commands that leave one of everything that outl-fs stores. New kinds of file belong here."""

import fcntl
import os
import signal
import time
from contextlib import chdir
from datetime import UTC, datetime

from outl_fs.system import ulid
from tests.stored.laptop import DRIVE, HOME, MACHINE_ID
from tests.support.needs import under_strace
from tests.support.syncthing_mock import ANSWERS, answering, server
from tests.support.watching import plant_conflict

NOTES, OLD_PLACE, PRIVATE = HOME / "notes", HOME / "old-place", HOME / "private"
VAULT, TRAVELLING, DIARY = HOME / "vault", HOME / "travelling", HOME / "diary"
DRAFTS, SHED = HOME / "drafts", HOME / "shed"
SYNCTHING_SOCKET = HOME / "syncthing.sock"
WEBHOOK = "https://alerts.example/topic"  # Nothing is ever sent to it.
ENTRY = "Walked to the mill and back along the river, and saw two herons on the weir.\n"


def live_through(laptop, mounts):
    mounts.tmpfs(laptop.outside(DRIVE), "4m")
    _share_the_home_with_another_host(laptop)
    _write_notes(laptop)
    _accept_damage(laptop)
    _cut_a_protected_note_short(laptop)
    _fill_the_catalog(laptop)
    _settle_a_conflict(laptop)
    _lose_a_note(laptop)
    laptop.run("maintenance", "start", "--scheduler", "cron", "--every", "daily")
    laptop.run("maintenance", "run", status=1)
    laptop.run("maintenance", "start", "--no-watch", "--notify", WEBHOOK)
    _overwrite_a_hand_edit(laptop)
    _interrupt_a_salvage(laptop)
    _interrupt_a_move(laptop)


def _append(laptop, text):
    laptop.run("-w", NOTES, "block", "append", "--page", "garden", "--text", text)


def _own_log(laptop):
    return laptop.outside(NOTES) / f"ops/ops-{laptop.actor(NOTES)}.jsonl"


def _share_the_home_with_another_host(laptop):
    laptop.become("f" * 32)
    laptop.init(DRIVE / "archive")
    laptop.become(MACHINE_ID)
    laptop.actor(DRIVE / "archive")


def _write_notes(laptop):
    laptop.init(OLD_PLACE)
    laptop.run("-w", OLD_PLACE, "page", "create", "garden", "--content", '{"text": "Ferns"}')
    laptop.run("workspace", "move", OLD_PLACE, NOTES)
    with open(laptop.outside(NOTES) / f"ops/.lock-{laptop.actor(NOTES)}", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _append(laptop, "By the standby")
    with open(laptop.outside(NOTES) / "pages/garden.md", "a") as page:
        page.write("- From an editor\n")
    laptop.run("-w", NOTES, "reconcile")


def _accept_damage(laptop):
    """Another device's log, with an op on a block that nothing creates, and a torn line."""
    actor = ulid.fresh()
    laptop.outside(NOTES / f"ops/ops-{actor}.jsonl").write_text(
        f'{{"ts":{{"physical_ms":1,"logical":0,"actor":"{actor}"}},"actor":"{actor}",'
        f'"op":{{"SetCollapsed":{{"node":"{ulid.fresh()}","value":true,"old_value":false}}}}}}\n'
        '{"ts":{"phys'
    )
    laptop.run("salvage", NOTES, "--discard", "--confirm")
    laptop.run("doctor", NOTES, "--repair", "--force", "--only", "log.unknown-node")


def _cut_a_protected_note_short(laptop):
    """Syncthing says that the phone did it, and is not running after that."""
    laptop.outside(DIARY / ".stfolder").mkdir(parents=True)
    note = laptop.outside(DIARY / "monday.md")
    note.write_text(ENTRY)
    laptop.outside(DIARY / "week.md").write_text("Rain every day.\n")
    laptop.outside(DIARY / "week 2.md").write_text("Sun at last, so we dug the beds.\n")
    laptop.run("protect", DIARY, "--no-schedule")
    note.write_text("-")

    config = laptop.outside(HOME / ".config/syncthing/config.xml")
    config.parent.mkdir(parents=True)
    config.write_text(
        f'<folder id="diary" path="{DIARY}"><device id="AAAAAAA-1"/><device id="BBBBBBB-2"/>'
        '</folder>\n<device id="BBBBBBB-2" name="phone"></device>\n'
        f"<gui><address>{SYNCTHING_SOCKET}</address><apikey>made-up</apikey></gui>\n"
    )
    change = {
        "modifiedBy": "BBBBBBB",
        "modified": datetime.fromtimestamp(note.stat().st_mtime, UTC).isoformat(),
        "size": 1,
        "version": [f"BBBBBBB:{int(time.time())}"],
    }
    answers = ANSWERS | {"db/file": {"local": change, "global": change}}
    # A socket's address is limited to about 100 bytes.
    with chdir(laptop.home):
        with server(answering(answers), SYNCTHING_SOCKET.name):
            laptop.run("doctor", DIARY)
        os.unlink(SYNCTHING_SOCKET.name)


def _fill_the_catalog(laptop):
    laptop.outside(VAULT).mkdir()
    laptop.outside(VAULT / "plan.md").write_text("Plant the ferns.\n")
    laptop.run("workspace", "add", VAULT)
    laptop.run("-w", laptop.init(PRIVATE), "workspace", "set", "local-copies", "off")
    laptop.run("-w", NOTES, "check", "new", "house")
    laptop.run("-w", NOTES, "check", "approve", "house", "--confirm")
    laptop.run("-w", NOTES, "workspace", "set", "label", "Café")
    laptop.run("-w", NOTES, "name", "set", "garden")


def _settle_a_conflict(laptop):
    copy = plant_conflict(laptop.outside(VAULT))
    laptop.run("conflicts", "resolve", VAULT / copy.name, "--keep", "original")


def _lose_a_note(laptop):
    files = [_own_log(laptop), *laptop.outside(NOTES).glob("pages/garden.*")]
    older = {file: file.read_bytes() for file in files}
    _append(laptop, "Lost by sync")
    for file, content in older.items():
        file.write_bytes(content)


def _overwrite_a_hand_edit(laptop):
    laptop.init(DRAFTS)
    laptop.outside(DRAFTS / ".stfolder").mkdir()
    laptop.run("-w", DRAFTS, "page", "create", "letter", "--content", '{"text": "Dear Bo"}')
    page = laptop.outside(DRAFTS / "pages/letter.md")
    before = page.read_text()
    page.write_text(before + "- Typed by hand\n")
    laptop.run("doctor", DRAFTS)
    page.write_text(before)
    os.utime(page, (time.time() - 5, time.time() - 5))
    laptop.run("doctor", DRAFTS)


def _interrupt_a_salvage(laptop):
    """It is killed with the change back in a log, and the page not yet written."""
    laptop.init(SHED)
    laptop.run("-w", SHED, "page", "create", "tools", "--content", '{"text": "Spade"}')
    files = [*laptop.outside(SHED).glob("ops/*.jsonl"), *laptop.outside(SHED).glob("pages/tools.*")]
    older = {file: file.read_bytes() for file in files}
    laptop.run("-w", SHED, "block", "append", "--page", "tools", "--text", "Rake")
    for file, content in older.items():
        file.write_bytes(content)
    laptop.prefix = [*under_strace("inject=fsync:signal=KILL"), "-P", SHED / "ops"]
    laptop.run("salvage", SHED, status=-signal.SIGKILL)
    laptop.prefix = []


def _interrupt_a_move(laptop):
    laptop.init(TRAVELLING)
    destination = DRIVE / "arrived"
    strace = under_strace("inject=?mkdir,mkdirat:signal=KILL")
    laptop.prefix = [*strace, "-P", destination / "pages"]
    laptop.run("workspace", "move", TRAVELLING, destination, status=-signal.SIGKILL)
    laptop.prefix = []
