"""The main commands through the installed outl.exe, in the default code page."""

import os
import re
import subprocess

from outl_fs.system.programs import windows_program
from tests.support.folders import TAG
from tests.support.machine import problems, with_id
from tests.support.vault import Vault, prose

WRITTEN = "- Grüße aus 東京, naïve Ελληνικά 🌿\n" + prose("later")


def paste(machine, hint, word):
    """Give cmd.exe, as printed, the command in a hint that has this word."""
    [command] = [each for each in re.findall(r"`(outl [^`]+)`", hint) if word in each]
    line = f'"{windows_program("cmd.exe")}" /d /s /c "{command}"'
    done = subprocess.run(line, env=machine.environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_vault_is_protected_and_its_losses_are_undone(machine, tmp_path, no_children):
    vault = Vault(tmp_path / "Zoë's 笔记 & $more", is_protected=False)
    root, note = vault.root, vault.root / "日記" / "café.md"
    vault.put({"日記/café.md": prose("café"), "index.md": "See [[café]].\r\n"})
    assert root.name in machine.run("protect", root, "--no-schedule").stdout
    roll_back = vault.append(note, WRITTEN)
    whole = note.read_bytes()
    assert vault.problems() == []

    roll_back()
    [loss] = with_id(machine.doctor(root, status=1), "file.rolled-back")
    assert loss["path"] == "日記/café.md"
    paste(machine, loss["hint"], "salvage")
    assert note.read_bytes() == whole
    assert "café.md" in machine.run("history", "search", "東京", root).stdout

    vault.put({f"日記/café{TAG}.md": whole + "- später\n".encode()})
    paste(machine, vault.one("sync.conflict")["hint"], "--auto")
    assert [file.name for file in note.parent.iterdir()] == ["café.md"]
    assert note.read_bytes() == whole + "- später\n".encode()

    renamed = machine.run("rename", r"日記\café.md", r"日記\茶.md", cwd=root).stdout
    assert (root / "index.md").read_bytes() == "See [[茶]].\r\n".encode()
    machine.run("undo", re.search(r"outl undo ([\w-]+)", renamed)[1])
    assert (root / "index.md").read_bytes() == "See [[café]].\r\n".encode()
    assert os.listdir(note.parent) == ["café.md"]
    assert vault.problems() == []


def test_a_workspace_is_written_edited_by_hand_and_repaired(machine, tmp_path):
    root = machine.init(tmp_path / "Zoë's 笔记")
    machine.run("daily", "append", stdin="Grüße aus 東京 🌿\r\n", cwd=root)
    machine.run("page", "create", "茶", "--content", '[{"text": "Ελληνικά"}]', cwd=root)
    page = root / "pages" / "茶.md"
    assert b"\r" not in page.read_bytes()

    page.write_bytes((page.read_bytes() + "- von Hand, später\n".encode()).replace(b"\n", b"\r\n"))
    machine.run("reconcile", "-w", root)
    assert "Grüße aus 東京 🌿" in machine.run("search", "東京", cwd=root / "pages").stdout

    page.unlink()
    assert problems(machine.doctor(root, "--repair")) == []
    assert "- Ελληνικά\n- von Hand, später\n".encode() in page.read_bytes()
