"""With `local-copies off`, no command leaves a folder's text outside it."""

import shutil
import zipfile

import pytest
import zstandard

from tests.support.logs import Peer, logs_in
from tests.support.machine import problems
from tests.support.watching import COPY, plant_conflict

SECRET = "a-private-thought"


def content_of(file):
    if file.suffix == ".zst":
        with zstandard.open(file) as stream:
            return stream.read()
    if file.suffix == ".zip":
        with zipfile.ZipFile(file) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    return file.read_bytes()


def holders(machine, text=SECRET):
    files = [path for path in machine.home.rglob("*") if path.is_file()]
    return [file for file in files if text.encode() in content_of(file)]


def with_a_stale_page(root, text):
    peer = Peer()
    block = peer.block(peer.page("ideas"), text)
    peer.deliver_page_files(root, "ideas")
    peer.edit(block, "revised")
    peer.deliver(root)
    return root / "pages/ideas.md"


def turn(machine, root, value):
    return machine.run("-w", root, "workspace", "set", "local-copies", value)


def test_a_repair_of_all_refuses_only_the_private_folder(machine, notes, tmp_path):
    turn(machine, notes, "off")
    private = with_a_stale_page(notes, SECRET)
    public = with_a_stale_page(machine.init(tmp_path / "public"), "for anyone")

    done = machine.run("doctor", "--all", "--repair", status=1)

    assert "OUTL_BACKUP_DIR" in done.stdout
    assert (SECRET in private.read_text(), "revised" in public.read_text()) == (True, True)
    assert holders(machine) == []


def test_a_purge_takes_its_text_out_of_a_shared_backup(machine, notes, tmp_path):
    with_a_stale_page(notes, SECRET)
    public = with_a_stale_page(machine.init(tmp_path / "public"), "for anyone")
    machine.run("doctor", "--all", "--repair")
    assert any(file.suffix == ".zip" for file in holders(machine))

    machine.run("workspace", "forget", notes, "--purge", "--confirm")

    assert holders(machine) == []
    machine.run("undo")
    assert "for anyone" in public.read_text()


def test_a_purge_finds_backups_from_before_a_rename(machine, tmp_path):
    vault = tmp_path / "vault"
    vault.mkdir()
    plant_conflict(vault).write_text(SECRET)
    machine.run("workspace", "add", vault)
    machine.run("conflicts", "resolve", vault / COPY, "--keep", "original")
    machine.doctor(vault.rename(tmp_path / "renamed"))

    machine.run("workspace", "forget", "1", "--purge", "--confirm")

    assert holders(machine) == []


@pytest.mark.parametrize("way", ["set", "import", "undo"])
def test_the_witness_is_erased_however_the_setting_arrives(machine, notes, tmp_path, way):
    turn(machine, notes, "off")
    exported = tmp_path / "exported.json"
    exported.write_text(machine.run("catalog", "export").stdout)
    turn(machine, notes, "on")
    machine.run("-w", notes, "daily", "append", "--text", SECRET)
    assert holders(machine)

    if way == "set":
        turn(machine, notes, "off")
    else:
        machine.run("catalog", way, *([exported] if way == "import" else []))

    assert holders(machine) == []
    assert not list(machine.store.glob("fs/state/witness/*/site"))


def test_a_loss_that_nobody_has_seen_yet_survives_the_setting_until_salvaged(machine, notes):
    [log] = logs_in(notes)
    earlier = {file: file.read_bytes() for file in (log, *notes.glob("journals/*"))}
    machine.run("-w", notes, "daily", "append", "--text", SECRET)
    for file, content in earlier.items():
        file.write_bytes(content)

    assert "outl salvage" in turn(machine, notes, "off").stderr

    assert problems(machine.doctor(notes)) == ["log.lost-ops"]
    machine.run("salvage", notes)
    assert SECRET in next(notes.glob("journals/*.md")).read_text()
    assert not list(machine.store.glob("fs/state/witness/*/*"))


@pytest.mark.parametrize("is_renamed", [False, True])
@pytest.mark.parametrize("named", ["docs", "docs/{}", "docs/{}/daily"])
def test_a_private_vault_is_refused_however_it_is_reached(machine, tmp_path, named, is_renamed):
    vault = tmp_path / "docs/vault"
    (vault / "daily").mkdir(parents=True)
    for file in (plant_conflict(vault / "daily"), vault / "daily/a.md"):
        file.write_text(SECRET)
    turn(machine, vault, "off")
    if is_renamed:
        vault = vault.rename(vault.with_name("renamed"))

    machine.run(
        "conflicts", "resolve", "--redundant", tmp_path / named.format(vault.name), status=1
    )

    assert (vault / "daily" / COPY).exists()
    assert holders(machine) == []


def test_the_setting_covers_a_workspace_inside_the_folder(machine, tmp_path):
    inner = machine.init(tmp_path / "documents/inner")
    machine.run("-w", inner, "daily", "append", "--text", SECRET)

    turn(machine, inner.parent, "off")

    with_a_stale_page(inner, SECRET)
    machine.run("doctor", inner, "--repair", status=1)
    assert holders(machine) == []


@pytest.mark.parametrize(
    "erase", ["workspace forget {} --purge --confirm", "salvage {} --discard --confirm"]
)
def test_what_is_kept_of_a_forgotten_workspace_can_still_be_erased(machine, notes, erase):
    machine.run("-w", notes, "daily", "append", "--text", SECRET)
    shutil.rmtree(notes)
    machine.run("workspace", "forget", "--missing")

    machine.run(*(word.format(notes) for word in erase.split()))

    assert holders(machine) == []
