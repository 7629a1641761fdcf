"""A plain folder's doctor is quick only while it leaves the workspace's code unloaded."""


def test_a_plain_folder_loads_no_outline_and_no_archive_library(machine, tmp_path):
    vault = tmp_path / "vault"
    vault.mkdir()
    (vault / "note.md").write_text("text")

    done = machine.run("doctor", vault, env={"PYTHONPROFILEIMPORTTIME": "1"})

    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"outl_fs.workspace.index", "tomllib", "zipfile"}
