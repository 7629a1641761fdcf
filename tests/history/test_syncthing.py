"""Losses that real Syncthing spreads over three devices are undone on all three."""

import os
import shutil

from tests.support.syncthing import SyncthingGroup
from tests.support.vault import Vault, prose


def notes_in(root):
    return {str(path.relative_to(root)): path.read_text() for path in root.rglob("*.md")}


def test_every_note_ends_up_back_on_all_three_devices(tmp_path):
    laptop = Vault(tmp_path / "laptop", 50)
    roots = [laptop.root, tmp_path / "phone", tmp_path / "tablet"]
    _, phone, tablet = roots
    rolled_back, overwritten, truncated = (f"topic-{n}/note-{n}.md" for n in range(3))

    def notice_and_salvage(*ids):
        group.sync()
        assert [each for each, _ in laptop.problems()] == list(ids)
        laptop.follow(laptop.findings()[0], "salvage")
        group.sync()
        assert [notes_in(root) for root in roots] == [expected] * 3
        assert laptop.problems() == []

    with SyncthingGroup(tmp_path / "syncthing", roots) as group:
        group.sync()
        earlier = (phone / rolled_back).stat().st_mtime_ns
        for name in (rolled_back, overwritten, truncated):
            laptop.append(laptop.root / name, prose(name, 200 if name == truncated else 4))
        expected = notes_in(laptop.root)
        group.sync()
        assert laptop.problems() == []

        for number in range(25, 50):
            (phone / f"topic-{number % 5}/note-{number}.md").unlink()
        (phone / rolled_back).write_text(prose(0))
        os.utime(phone / rolled_back, ns=(earlier, earlier))
        (tablet / overwritten).write_text(prose(1) + prose("on the tablet", 2))
        (tablet / truncated).write_text("-\n")
        expected[overwritten] += prose("on the tablet", 2)
        notice_and_salvage("file.deleted", "file.overwritten", "file.rolled-back", "file.truncated")

        for folder in tablet.glob("topic-*"):
            shutil.rmtree(folder)
        (tablet / "2026-03-14.md").write_text("# Saturday\n")
        expected["2026-03-14.md"] = "# Saturday\n"
        notice_and_salvage("file.deleted")
