"""`outl doctor --accept`."""

import re
import shlex
import shutil
from unittest.mock import ANY

import pytest

from outl_fs.oplog.ops import encode_op, now_ms
from outl_fs.outline.pages import page_id
from outl_fs.system import ulid
from tests.support.folders import TAG, ZEROED, PlainFolder
from tests.support.logs import Peer, append_bytes, logged_texts
from tests.support.machine import problems, snapshot, with_id

IDEAS = page_id("ideas")


def report_of(commands):
    return commands.data("doctor", status=ANY)


def follow_hint(commands, finding_id):
    """Run the accepting command that the first open finding of this id prints."""
    found = with_id(report_of(commands), finding_id)
    hint = next(each["hint"] for each in found if "accepted" not in each["details"])
    [command] = re.findall(r"`outl (doctor [^`]*--accept [^`]*)`", hint)
    return commands.data(*shlex.split(command), status=ANY)


@pytest.fixture
def peer(outl):
    peer = Peer()
    peer.first = peer.block(peer.page("ideas"), "first")
    peer.log = peer.deliver(outl.root)
    peer.deliver_page_files(outl.root, "ideas")
    return peer


def lose(outl, peer, text):
    """A block that this device reads, and that a rollback then takes from the log."""
    before = peer.log.read_bytes()
    peer.block(IDEAS, text)
    peer.deliver(outl.root)
    report_of(outl)
    peer.log.write_bytes(before)


def fork(outl, peer, text):
    before = peer.log.read_bytes()
    peer.block(IDEAS, text)
    shutil.copy(peer.deliver(outl.root), peer.log.with_stem(peer.log.stem + TAG))
    peer.log.write_bytes(before)


def a_line(peer):
    return encode_op(peer.set_property(IDEAS, "list", None))


def date_ahead(outl, peer, _):
    ahead = Peer(ms=now_ms() + 10 * 86_400_000)
    ahead.set_property(IDEAS, "list", None)
    ahead.deliver(outl.root)


def change_an_unknown_block(outl, peer, _):
    peer.set_property(ulid.fresh(), "key", "value")
    peer.deliver(outl.root)


DAMAGE = {
    "log.bad-line": lambda outl, peer, text: append_bytes(peer.log, f"{text}\n".encode()),
    "log.torn-tail": lambda outl, peer, text: append_bytes(peer.log, b"\n" + a_line(peer)[:70]),
    "log.glued": lambda outl, peer, text: append_bytes(peer.log, a_line(peer)[:-1] + a_line(peer)),
    "log.foreign-op": lambda outl, peer, text: append_bytes(peer.log, a_line(Peer())),
    "log.future-stamp": date_ahead,
    "log.forked": fork,
    "log.lost-ops": lose,
    "log.unknown-node": change_an_unknown_block,
}


@pytest.mark.parametrize("finding_id", DAMAGE)
def test_the_hint_accepts_this_damage_and_no_later_one(outl, peer, finding_id):
    DAMAGE[finding_id](outl, peer, "once")
    before = snapshot(outl.root)
    report = follow_hint(outl, finding_id)
    assert [each["id"] for each in report["accepted"]] == [finding_id]
    [finding] = with_id(report, finding_id)
    assert (finding["severity"], finding["details"]["accepted"]) == ("info", True)
    assert [each for each in problems(report_of(outl)) if each.startswith("log.")] == []
    assert snapshot(outl.root) == before

    DAMAGE[finding_id](outl, peer, "again")
    assert problems(report_of(outl)).count(finding_id) == 1


@pytest.mark.parametrize("finding_id", ["log.bad-line", "log.forked", "log.lost-ops"])
def test_accepting_releases_the_page_repairs_and_can_be_undone(outl, peer, finding_id):
    DAMAGE[finding_id](outl, peer, "gone")
    (outl.root / "pages/ideas.md").unlink()
    assert "page.repairs-held" in problems(report_of(outl))
    assert follow_hint(outl, finding_id)["repairable"] == ["write pages/ideas.md from the logs"]
    outl.run("undo")
    assert {finding_id, "page.repairs-held"} <= set(problems(report_of(outl)))


def test_a_salvage_leaves_accepted_ops_out_but_the_witness_keeps_them(outl, peer):
    lose(outl, peer, "unwanted")
    backup = follow_hint(outl, "log.lost-ops")["repair"]["backup_id"]
    lose(outl, peer, "wanted")
    outl.run("salvage")
    assert logged_texts(outl.root, "ideas") == ["first", "wanted"]
    assert problems(report_of(outl)) == []
    outl.run("undo", backup)
    outl.run("salvage")
    assert logged_texts(outl.root, "ideas") == ["first", "unwanted", "wanted"]


def test_a_discard_counts_and_erases_accepted_ops(outl, peer):
    lose(outl, peer, "unwanted")
    follow_hint(outl, "log.lost-ops")
    assert outl.data("salvage", "--discard", "--confirm")["ops"] == 2
    assert with_id(report_of(outl), "log.lost-ops") == []


def test_accepting_a_date_does_not_accept_the_loss_of_that_op(outl, peer):
    date_ahead(outl, peer, "")
    [finding] = with_id(follow_hint(outl, "log.future-stamp"), "log.future-stamp")
    (outl.root / finding["path"]).unlink()
    assert problems(report_of(outl)) == ["log.lost-ops"]


def test_lines_beyond_those_listed_are_accepted_too(outl, peer):
    append_bytes(peer.log, b"".join(b"rubbish %d\n" % number for number in range(30)))
    report = follow_hint(outl, "log.bad-line")
    assert (len(report["accepted"]), problems(report)) == (30, [])


def test_an_accepted_page_is_not_repaired(outl, peer):
    peer.edit(peer.first, "revised")
    peer.deliver(outl.root)
    report = outl.data("doctor", "--accept", "page.stale")
    assert (problems(report), report["repairable"]) == ([], [])


@pytest.mark.parametrize("name", ["note.md", "it's [a] note.md"])
def test_a_file_that_is_emptied_again_is_reported_again(vault, name):
    for _ in range(2):
        vault.put({name: "text", f"below/{name}": "text"}).report()
        vault.put({name: "", f"below/{name}": ""})
        assert len(follow_hint(vault, "file.emptied")["accepted"]) == 1
        assert len(follow_hint(vault, "file.emptied")["accepted"]) == 1
        assert "file.emptied" not in problems(vault.report())


@pytest.mark.parametrize("inside", ["", "/deep/note.md"])
def test_a_changed_conflict_copy_is_reported_again(vault, inside):
    vault.put({f"a{inside}": "ours", f"a{TAG}{inside}": "theirs"})
    assert problems(vault.report("--accept", "sync.conflict", status=0)) == []
    vault.put({f"a{TAG}{inside}": "others"})
    assert problems(vault.report()) == ["sync.conflict"]


def test_a_name_stays_accepted_when_its_note_is_edited(vault):
    text = vault.put({"why?.md": "one"}).text("--accept", "name.unportable", status=0)
    assert "accepted 1 finding" in text and "why?.md" in text.partition("\n\n")[0]
    vault.put({"why?.md": "one, two"})
    assert problems(vault.report()) == []
    assert "accepted already" in vault.text("--accept", "name.unportable", status=0)


def test_an_acceptance_follows_a_move(outl, peer, tmp_path):
    (outl.root / "scan.txt").write_bytes(ZEROED)
    outl.run("doctor", "--accept", "file.zeroed")
    outl.root = outl.root.rename(tmp_path / "moved")
    assert problems(report_of(outl)) == []


def test_accepting_needs_no_local_copies(outl, peer):
    outl.run("workspace", "set", "local-copies", "off")
    (outl.root / "scan.txt").write_bytes(ZEROED)
    assert problems(outl.data("doctor", "--accept", "file.zeroed")) == []


@pytest.mark.parametrize("glob", ["drafts", "drafts/*", "a.md", "{root}/drafts/a.md"])
def test_path_narrows_what_is_accepted(vault, glob):
    vault.put({"drafts/a.md": ZEROED, "b.md": ZEROED})
    report = vault.report(
        "--accept", "file.zeroed", "--path", glob.format(root=vault.root), status=1
    )
    assert [each["path"] for each in report["accepted"]] == ["drafts/a.md"]
    assert problems(report) == ["file.zeroed"]


def test_several_ids_are_accepted_in_every_folder_and_on_the_device(machine, tmp_path):
    roots = [PlainFolder(tmp_path / name, {"a.md": ZEROED}).root for name in ("one", "two")]
    for root in roots:
        machine.run("workspace", "add", root)
    binding = machine.plant_binding(tmp_path / "gone")
    ids = ["--accept", "file.zeroed", "--accept", "device.binding-stale"]
    report = machine.doctor("--all", *ids, status=0)
    expected = {str(binding), *(str(root / "a.md") for root in roots)}
    assert ({each["path"] for each in report["accepted"]}, report["repairable"]) == (expected, [])
    machine.run("doctor", "--repair")
    assert binding.exists()


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["--accept", "file.emptied"], "FINDING_NOT_FOUND"),
        (["--path", "b.md"], "FINDING_NOT_FOUND"),
        (["--accept", "file"], "INVALID_ARG"),
        (["--accept", "custom.*"], "INVALID_ARG"),
        (["--accept", "doctor.incomplete"], "INVALID_ARG"),
        (["--accept", "workspace.offline"], "INVALID_ARG"),
        (["--accept", "log.changed"], "INVALID_ARG"),
        (["--accept", "page.repairs-held"], "INVALID_ARG"),
        (["--accept", "page.repair-size"], "INVALID_ARG"),
    ],
)
def test_a_refusal_accepts_nothing(vault, arguments, code):
    vault.put({"a.md": ZEROED})
    assert vault.refusal("doctor", "--accept", "file.zeroed", *arguments) == code
    assert problems(vault.report()) == ["file.zeroed"]


def test_an_accepted_placeholder_leaves_the_check_incomplete(vault):
    vault.put({".away.md.icloud": "stand-in"})
    report = vault.report("--accept", "sync.placeholder", status=0)
    assert (problems(report), report["complete"]) == ([], False)
    assert "incomplete" in vault.text() and "All healthy" not in vault.text()
