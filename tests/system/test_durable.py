import os
import stat
import subprocess

import pytest

from outl_fs.system import durable, ulid
from outl_fs.system.attributes import attributes_for
from outl_fs.system.text import printable, shell_word
from tests.support.machine import Machine
from tests.support.needs import need_programs, under_strace


def test_creating_never_overwrites(tmp_path):
    assert durable.create_file(tmp_path / "record", b"first")
    assert not durable.create_file(tmp_path / "record", b"second")
    assert (tmp_path / "record").read_bytes() == b"first"
    assert not list(tmp_path.glob(".record*"))


def test_a_store_without_hard_links_still_binds(machine, tmp_path):
    linkless = Machine(machine.home, under_strace("inject=link,linkat:error=EPERM"))
    notes = linkless.init(tmp_path / "notes")
    [binding] = (machine.store / "actors").iterdir()
    assert binding.read_text().startswith(f"actor={machine.actor(notes)}\n")


@pytest.mark.parametrize(("write", "call"), [("create_file", "link"), ("replace_file", "replace")])
def test_a_writer_whose_scratch_is_collected_still_succeeds(tmp_path, monkeypatch, write, call):
    publish = getattr(os, call)

    def collected_first(scratch, target):
        monkeypatch.setattr(os, call, publish)
        os.unlink(scratch)
        publish(scratch, target)

    monkeypatch.setattr(os, call, collected_first)
    getattr(durable, write)(tmp_path / "record", b"content")
    assert (tmp_path / "record").read_bytes() == b"content"


def test_a_replaced_file_keeps_its_mode(tmp_path):
    page = tmp_path / "page.md"
    page.touch()
    page.chmod(0o640)
    durable.replace_file(page, b"new", attributes_for(page))
    assert stat.S_IMODE(page.stat().st_mode) == 0o640


def test_ulids_are_read_as_outl_reads_them():
    assert ulid.parse("8" + "z" * 25) == "0" + "Z" * 25
    assert not any(map(ulid.parse, ("0" * 25, "0" * 25 + "U", "0" * 26 + "\n")))


@pytest.mark.parametrize("name", ["a b", "it's $HOME", "\x1b[2Jx\n!", "caf\udce9", "é"])
def test_any_name_can_be_shown_and_pasted_into_a_shell(name):
    need_programs("bash")
    assert printable(name).isprintable()
    echoed = subprocess.check_output(["bash", "-c", f"printf %s {shell_word(name)}"])
    assert echoed == os.fsencode(name)
