"""Folders as people really keep them, about which the doctor has nothing to say."""

import shutil
import subprocess
import textwrap

import pytest

from tests.support.folders import MARKERS, TAG, ZEROED, PlainFolder
from tests.support.machine import VECTORS
from tests.support.needs import need_programs

PNG = b"\x89PNG\r\n\x1a\n" + bytes(300)
ZIP = b"PK\x03\x04" + bytes(300)

OBSIDIAN = {
    ".stfolder/syncthing-folder-1a2b3c.txt": "marker\n",
    ".stignore": "",
    ".DS_Store": b"\0\0\0\1Bud1" + bytes(500),
    "._Home.md": b"\0\5\x16\7\0\2\0\0Mac OS X        " + bytes(4000),
    ".obsidian/app.json": "{}",
    ".obsidian/workspace.json": '{"main": {}}\n',
    ".obsidian/workspace-mobile.json": '{"main": {}}\n',
    ".obsidian/plugins/obsidian-git/main.js": f"const help = `\n{MARKERS}`;\n",
    ".trash/Untitled.md": "",
    ".trash/Untitled 2.md": "",
    "Home.md": "Home\n=======\n\n> > > quoted\n\nMore\n=======\n",
    "Untitled.md": "",
    "Untitled 1.md": "",
    "Daily/2026-03-01.md": "",
    "Daily/2026-03-02.md": "- [ ] call Ana\r\n",
    "Plan.md": "plan\n",
    "Plan 2027.md": "plan\n",
    "Plan 01.md": "plan\n",
    "Plan (draft).md": "plan\n",
    "Plan-final.md": "plan\n",
    "Conflict resolution (notes).md": "notes\n",
    "Git.md": f"How a conflict looks:\n\n```diff\n{MARKERS}```\n",
    "Apollo 13.md": "film\n",
    "cafe\u0301.md": "decomposed\n",
    "日本語 🚀.md": "こんにちは\n",
    "Board.canvas": "{}",
    "Attachments/Pasted image 20260301101500.png": PNG,
}
LOGSEQ = {
    "logseq/config.edn": "{:meta/version 1}\n",
    "logseq/custom.css": "",
    "logseq/bak/pages/ideas/2026-03-01T10_15_00.000Z.Desktop.md": "- old\n",
    "logseq/.recycle/pages_gone.md": "- gone\n",
    "journals/2026_03_01.md": "-\n",
    "journals/2026_03_02.md": "- a merge\n\t- ```\n" + textwrap.indent(f"{MARKERS}```", "\t  "),
    "pages/contents.md": "",
    "pages/ideas.md": "- new\n  id:: 65e1b2c3-0000-4000-8000-000000000000\n",
    "pages/project___alpha.md": "- a\n",
    "pages/What is it%3F.md": "- a\n",
    "assets/image_1709288100000_0.png": PNG,
}
DOCUMENTS = {
    "Taxes/2025/Return (signed).pdf": b"%PDF-1.7\n" + bytes(300),
    "Taxes/Form 1040.pdf": b"%PDF-1.7\n" + bytes(300),
    "Taxes/export.csv": "a,b\n1,2\n".encode("utf-16"),
    "Book/Chapter 1.docx": ZIP,
    "Book/Chapter 2.docx": ZIP,
    "Book/Contract.docx": ZIP,
    "Book/Console.txt": "text\n",
    "Photos/IMG_0001.JPG": b"\xff\xd8\xff\xe0" + bytes(300),
    "Photos/IMG_0001.MOV": b"\0\0\0\x14ftypqt  " + bytes(300),
    "Photos/holiday.ts": b"\x47\x40\x00\x10" + b"\xff\x00" * 50 + bytes(300),
    "Photos/Thumbs.db": b"\xd0\xcf\x11\xe0" + bytes(500),
    "Photos/.nomedia": "",
    "Music/Symphony No. 5.mp3": b"ID3" + bytes(300),
    "disk.iso": bytes(32768) + b"\1CD001",
    "backup.tar": b"a.txt" + bytes(507),
    "Empty folder/": "",
}


@pytest.mark.parametrize("files", [OBSIDIAN, LOGSEQ, DOCUMENTS], ids=["obsidian", "logseq", "docs"])
def test_a_healthy_folder_is_silent(tmp_path, files):
    folder = PlainFolder(tmp_path / "folder", files)
    assert folder.complaints() == folder.complaints() == []
    assert folder.report("--strict", status=0)["complete"] is True
    assert folder.text("--quiet", status=0) == ""
    assert "All healthy." in folder.text(status=0)


def test_a_git_repository_is_silent(tmp_path):
    need_programs("git")
    files = {"pkg/__init__.py": "", "README.rst": "Title\n=======\n", "Cargo.lock": "v = 3\n"}
    folder = PlainFolder(tmp_path / "project", files)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in ("init -b main", "add .", "commit -m one", "gc", "branch main-2", "tag v2"):
        subprocess.run([*git, *command.split()], cwd=folder.root, check=True, capture_output=True)
    assert folder.complaints() == folder.complaints() == []


def test_a_workspace_from_rust_has_no_findings_about_its_files(tmp_path):
    root = shutil.copytree(VECTORS / "rust-workspace/workspace", tmp_path / "copy")
    only = ["--only", "sync", "--only", "name", "--only", "file"]
    assert PlainFolder(root, {".stfolder/": ""}).complaints(*only) == []


@pytest.mark.parametrize(
    "archive",
    [
        ".stversions",
        ".dropbox.cache",
        ".debris",
        ".sync/Archive",
        ".Trash",
        ".tmp.drivedownload",
        "logseq/bak",
        "logseq/.recycle",
        "@eaDir",
        "#recycle",
        ".snapshot",
    ],
)
def test_the_archives_of_providers_are_skipped(tmp_path, archive):
    files = {f"{archive}/a.md": ZEROED, f"{archive}/a{TAG}.md": MARKERS, f"{archive}/b?.md": "x"}
    assert PlainFolder(tmp_path / "folder").put(files).complaints() == []


@pytest.mark.parametrize("name", ["bak", "archive", "sync", "Backup", "Rubbish", "Trash"])
def test_a_folder_of_the_owner_is_no_archive(tmp_path, name):
    folder = PlainFolder(tmp_path / "folder", {f"{name}/a.md": ZEROED})
    assert folder.complaints() == [("file.zeroed", f"{name}/a.md")]
