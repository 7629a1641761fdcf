"""The commands that leave one of everything that outl-fs stores. New kinds of file belong here."""

import fcntl
import signal

from outl_fs.system import ulid
from tests.stored.laptop import DRIVE, HOME, MACHINE_ID
from tests.support.needs import under_strace
from tests.support.watching import plant_conflict

NOTES, OLD_PLACE, PRIVATE = HOME / "notes", HOME / "old-place", HOME / "private"
VAULT, TRAVELLING, DIARY = HOME / "vault", HOME / "travelling", HOME / "diary"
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
    laptop.outside(DIARY).mkdir()
    laptop.outside(DIARY / "monday.md").write_text(ENTRY)
    laptop.run("protect", DIARY, "--no-schedule")
    laptop.outside(DIARY / "monday.md").write_text("-")
    laptop.run("doctor", DIARY)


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


def _interrupt_a_move(laptop):
    laptop.init(TRAVELLING)
    destination = DRIVE / "arrived"
    strace = under_strace("inject=?mkdir,mkdirat:signal=KILL")
    laptop.prefix = [*strace, "-P", destination / "pages"]
    laptop.run("workspace", "move", TRAVELLING, destination, status=-signal.SIGKILL)
    laptop.prefix = []
