"""Carrying names and settings from one device to another."""

import json
import shutil
from pathlib import Path

import pytest

from outl_fs.system import ulid
from tests.support.commands import Commands
from tests.support.machine import Machine

LIMIT = 256 * 1024


def exported(outl):
    return json.loads(outl.run("catalog", "export"))


def entries(outl):
    return outl.data("workspace", "list")["workspaces"]


def offering(outl, *offered, **fields):
    """A document that gives the first entry these names."""
    stamps = {"created_at": "1999-01-01T00:00:00Z", "created_by": "forged"}
    workspace = {
        "workspace_id": entries(outl)[0]["workspace_id"],
        "root": "/elsewhere/notes",
        "names": [{"name": name, **stamps} for name in offered],
        "settings": {},
    }
    return {"version": 1, "workspaces": [workspace | fields]}


def saved(document):
    content = document if isinstance(document, bytes) else json.dumps(document).encode()
    Path("catalog.json").write_bytes(content)
    return "catalog.json"


def test_an_export_holds_the_document_and_no_identity(outl):
    outl.run("name", "set", "garden")
    outl.run("workspace", "set", "label", "Garden")
    [name] = outl.data("name", "list")["names"]
    workspace = {
        "workspace_id": name["workspace_id"],
        "root": str(outl.root),
        "names": [{key: name[key] for key in ("name", "created_at", "created_by")}],
        "settings": {"label": "Garden"},
    }
    assert exported(outl) == {"version": 1, "workspaces": [workspace]}


def test_another_device_matches_by_id_and_keeps_its_own_ref_and_actor(outl, tmp_path):
    outl.run("name", "set", "garden")
    for key, value in {"label": "Garden", "skip": "sync.conflict", "local-copies": "off"}.items():
        outl.run("workspace", "set", key, value)
    laptop = Machine(tmp_path / "laptop")
    laptop.init(tmp_path / "first")
    actor = laptop.actor(shutil.copytree(outl.root, tmp_path / "synced"))
    laptop.run("catalog", "import", saved(exported(outl)))
    first, synced = laptop.data("workspace", "list")["workspaces"]
    assert (first["names"], synced["names"]) == ([], ["garden"])
    assert (synced["ref"], synced["actor"]) == ("workspace:2", actor)
    assert synced["settings"] == entries(outl)[0]["settings"]


def test_an_import_merges_as_one_change(outl):
    outl.run("name", "set", "garden")
    outl.run("workspace", "set", "ignore", "*.tmp")
    before = exported(outl)
    outl.run("catalog", "import", saved(offering(outl, "a", "b", settings={"label": "New"})))
    [entry] = entries(outl)
    assert sorted(entry["names"]) == ["a", "b", "garden"]
    assert entry["settings"] == {"ignore": ["*.tmp"], "label": "New"}
    outl.run("catalog", "undo")
    assert exported(outl) == before


def test_an_import_cannot_forge_who_and_when(outl):
    outl.run("name", "set", "garden")
    [ours] = outl.data("name", "list")["names"]
    outl.run("catalog", "import", saved(offering(outl, "garden", "plants")))
    garden, plants = outl.data("name", "list")["names"]
    assert garden == ours
    assert plants["created_by"] == ours["created_by"]
    assert plants["created_at"] >= ours["created_at"]


def test_an_import_sets_no_actor_ref_or_approval(outl, machine):
    before = entries(outl), exported(outl)
    claims = {"actor": ulid.fresh(), "ref": "workspace:7", "approvals": ["check.py"]}
    machine.run("catalog", "import", saved(offering(outl, **claims)), status=None)
    assert (entries(outl), exported(outl)) == before


def test_an_unknown_id_is_not_matched_by_its_root(outl):
    document = offering(outl, "garden", workspace_id=ulid.fresh(), root=str(outl.root))
    outl.run("catalog", "import", saved(document))
    assert [entry["names"] for entry in entries(outl)] == [[]]


def test_two_copies_each_get_their_own_names_back(outl, tmp_path):
    shutil.copytree(outl.root, tmp_path / "copy")
    for name, path in (("garden", "notes"), ("spare", "copy")):
        outl.run("name", "set", name, "-w", path)
    file = saved(exported(outl))
    for name in ("garden", "spare"):
        outl.run("name", "remove", name)
    outl.run("catalog", "import", file)
    assert [entry["names"] for entry in entries(outl)] == [["garden"], ["spare"]]


def test_an_import_retargets_a_name_only_with_force(outl, tmp_path):
    Commands(tmp_path / "other").run("name", "set", "garden")
    file = saved(offering(outl, "free", "garden"))
    assert outl.refusal("catalog", "import", file) == "NAME_TAKEN"
    assert [entry["names"] for entry in entries(outl)] == [[], ["garden"]]
    outl.run("catalog", "import", file, "--force")
    assert [entry["names"] for entry in entries(outl)] == [["free", "garden"], []]


def test_an_invalid_document_leaves_nothing(outl):
    before = exported(outl), outl.data("catalog", "log")
    for document in [
        *(b"", b"{", b"\xff\xfe\xfd", b"[]", b"[" * 100_000),
        {"version": 1, "workspaces": [7]},
        offering(outl, "fine", "Not Fine"),
        offering(outl, "fine", "42"),
        offering(outl, "fine", "doctor"),
        offering(outl, "fine", settings={"colour": "red"}),
        offering(outl, "fine", settings={"label": 7}),
        offering(outl, "fine", settings={"ignore": [7]}),
    ]:
        assert outl.refusal("catalog", "import", saved(document)) == "INVALID_ARG"
    outl.run("catalog", "import", saved(offering(outl, "fine") | {"version": 2}), status=1)
    assert (exported(outl), outl.data("catalog", "log")) == before


def test_a_file_may_be_256_kib_and_no_more(outl):
    content = json.dumps(offering(outl, "garden")).encode()
    assert outl.refusal("catalog", "import", saved(content.ljust(LIMIT + 1))) == "LIMIT_EXCEEDED"
    outl.run("catalog", "import", saved(content.ljust(LIMIT)))
    assert entries(outl)[0]["names"] == ["garden"]


def test_the_document_cannot_outgrow_what_an_import_accepts(outl):
    names = [{"name": f"{'n' * 58}-{number}"} for number in range(3000)]
    assert outl.refusal("catalog", "import", saved(offering(outl, names=names))) == "LIMIT_EXCEEDED"
    assert entries(outl)[0]["names"] == []


def test_an_import_checks_skipped_ids_as_workspace_set_does(outl):
    file = saved(offering(outl, settings={"skip": ["no.such-check"]}))
    assert outl.refusal("catalog", "import", file) == "INVALID_ARG"


def test_the_export_of_a_large_document_can_be_imported(outl):
    outl.run("catalog", "import", saved(offering(outl, *(f"n{each}" for each in range(2000)))))
    outl.run("catalog", "import", saved(outl.run("catalog", "export")))
    assert len(entries(outl)[0]["names"]) == 2000


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"version": "1", "workspaces": []}', "`version` is no number"),
        (b'{"version": 1, "workspaces": [{"names": [{}]}]}', "`name` is missing"),
    ],
)
def test_a_refused_import_names_the_key_at_fault(outl, content, cause):
    outl.run("catalog", "import", "-", stdin=content, status=1)
    assert cause in outl.stderr
