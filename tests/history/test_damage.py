"""Damage that shows without any history: wrong contents, wrong dates and live databases."""

import os
import re
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from outl_fs.sync import content
from tests.support.folders import PlainFolder
from tests.support.vault import Vault, prose

PDF = b"%PDF-1.7\n" + bytes(range(256)) * 40 + b"\n%%EOF\n"
JPEG = b"\xff\xd8\xff\xe0\x00\x10JFIF\x00" + bytes(range(256)) * 20 + b"\xff\xd9"
NGINX = (
    "<html>\r\n<head><title>502 Bad Gateway</title></head>\r\n<body>\r\n"
    "<center><h1>502 Bad Gateway</h1></center>\r\n<hr><center>nginx</center>\r\n"
    "</body>\r\n</html>\r\n<!-- padding -->\r\n"
)


def page(title, body="<p>Sorry.</p>"):
    return f"<!DOCTYPE html>\n<html><head><title>{title}</title></head><body>{body}</body></html>\n"


ERRORS = {
    "nginx": NGINX,
    "apache": page("503 Service Unavailable"),
    "iis": page("404 - File or directory not found.", "<h1>Server Error</h1>"),
    "cloudflare": page("example.org | 522: Connection timed out"),
    "challenge": page("Just a moment..."),
    "dropbox-page": page("Dropbox - Error - Simplify your life"),
    "nextcloud": page("Nextcloud").replace("<body>", '<body id="body-login"><p class="error">'),
    "sabre": '<?xml version="1.0" encoding="utf-8"?>\n<d:error xmlns:d="DAV:" xmlns:s="ns">\n'
    "<s:exception>NotFound</s:exception><s:message>No such file</s:message>\n</d:error>\n",
    "s3": '<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code><Message>No</Message></Error>',
    "dropbox": '{"error_summary": "path/not_found/", "error": {".tag": "path"}}',
    "graph": '{"error": {"code": "itemNotFound", "message": "It is not there."}}',
    "gateway": '{"message": "Forbidden"}',
    "plain": "404 page not found\n",
}


@pytest.fixture
def folder(tmp_path):
    return PlainFolder(tmp_path / "vault")


@pytest.mark.parametrize("ending", ["md", "kdbx", "pdf", "canvas", "png", "docx", "csv"])
def test_a_servers_error_is_damage_on_a_first_look(folder, ending):
    files = {f"{server}.{ending}": body for server, body in ERRORS.items()}
    assert folder.put(files).complaints() == sorted(("file.damaged", name) for name in files)


@pytest.mark.parametrize("bad", [b"", bytes(3), bytes(70_000), page("Sign in").encode()], ids=len)
def test_a_common_type_with_nothing_of_its_own_is_damage(folder, bad):
    names = [f"a.{each}" for each in ("PDF", "jpg", "kdbx", "xlsx", "zip", "mp3", "mp4", "epub")]
    folder.put(dict.fromkeys(names, bad))
    assert folder.paths("file.damaged") == sorted(names)


def test_what_is_only_unusual_is_not_damage(folder):
    folder.put(
        {
            "photo.png": JPEG,
            "drawing.png": '<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg"/>',
            "lfs.pdf": "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n",
            "secret.pdf": b"\0GITCRYPT\0" + bytes(range(256)),
            "secret.md": b"\0GITCRYPT\0" + bytes(range(256)),
            "padded.mp3": bytes(5000) + b"\xff\xfb\x90\x00",
            "export.xls": page("Report", "<table></table>"),
            "new.sqlite": b"",
            "New Microsoft Word Document.docx": b"",
            "~$letter.docx": bytes(162),
            "disk.iso": bytes(40_000),
            "node_modules/a/empty.png": b"",
            "404.html": NGINX,
            "reply.json": ERRORS["graph"],
            "quoted.md": f"The proxy said:\n\n```html\n{NGINX}```\n",
            "explained.md": f"{NGINX}\nThat is what I get when the app is down.\n",
            "clipped.md": page("500 ways to handle an error", "<h1>Not found in shops</h1>"),
            "status.md": "404 Not Found means that the server has no such page.\n",
            "template.md": "{{date}}\n",
            "board.canvas": '{"nodes": [], "edges": []}',
        }
    )
    assert folder.complaints() == []


def test_a_database_that_had_content_may_not_be_empty(folder):
    assert folder.put({"app.sqlite": b"SQLite format 3\0"}).complaints() == []
    assert folder.put({"app.sqlite": b""}).paths("file.damaged") == ["app.sqlite"]
    assert folder.paths("file.damaged", "--no-cache") == ["app.sqlite"]


@pytest.mark.parametrize("is_protected", [True, False])
def test_damage_after_a_healthy_check_is_one_finding_until_it_is_mended(tmp_path, is_protected):
    vault = Vault(tmp_path / "vault", is_protected=is_protected)
    assert vault.put({"paper.pdf": PDF}).problems() == []
    vault.put({"paper.pdf": bytes(len(PDF)), "topic-0/note-0.md": NGINX})
    assert vault.problems() == [("file.damaged", "error")] * 2
    assert vault.put({"paper.pdf": PDF, "topic-0/note-0.md": prose(0)}).problems() == []


def test_accepted_damage_is_quiet_until_the_file_changes(tmp_path):
    vault = Vault(tmp_path / "vault").put({"paper.pdf": b""})
    vault.follow(vault.one("file.damaged"), "--accept")
    assert vault.problems() == []
    assert vault.put({"paper.pdf": NGINX}).problems() == [("file.damaged", "error")]


def test_a_file_is_judged_only_once_its_transfer_is_over(tmp_path):
    vault = Vault(tmp_path / "vault")
    assert vault.put({"paper.pdf": PDF}).problems() == []
    vault.put({"paper.pdf": bytes(99), ".syncthing.paper.pdf.tmp": PDF[:50]})
    assert vault.put({"new.zip": b"", "new.zip.part": b"PK"}).problems() == []
    (vault.root / ".syncthing.paper.pdf.tmp").unlink()
    assert "brings back" in vault.one("file.damaged")["hint"]


def test_neither_a_placeholder_nor_an_unchanged_file_is_opened(folder, monkeypatch):
    opened, open_regular = [], content.open_regular
    monkeypatch.setattr(content, "open_regular", lambda p: opened.append(p) or open_regular(p))
    folder.put({"a.pdf": PDF, "b.pdf": bytes(9), ".c.pdf.icloud": b"", "d.pdf.nextcloud": b"\0"})
    assert folder.paths("file.damaged") == folder.paths("file.damaged") == ["b.pdf"]
    assert sorted(map(os.path.basename, opened)) == ["a.pdf", "b.pdf"]


@pytest.mark.parametrize("count", [1, 8])
@pytest.mark.parametrize("days", [None, 200], ids=["1970", "ahead"])
def test_wrong_dates_are_one_finding_that_its_hint_clears(tmp_path, count, days):
    vault = Vault(tmp_path / "my vault")
    for note in vault.notes[:count]:
        os.utime(note, (time.time() + days * 86400 if days else 0,) * 2)
    [finding] = vault.findings()
    assert (finding["id"], finding["details"]["count"]) == ("file.bad-time", count)
    assert ("200 days ahead" if days else "1970") in finding["message"]
    subprocess.run(re.search("run `(.+?)`", finding["hint"])[1], shell=True, check=True)
    assert vault.problems() == []


def test_an_old_file_and_another_time_zone_are_not_wrong_dates(tmp_path):
    vault = Vault(tmp_path / "vault")
    os.utime(vault.notes[0], (400_000_000,) * 2)
    os.utime(vault.notes[1], (time.time() + 14 * 3600,) * 2)
    assert vault.problems() == []


def test_accepting_wrong_dates_hides_no_later_one(tmp_path):
    vault = Vault(tmp_path / "vault")
    for note in vault.notes[:3]:
        os.utime(note, (0, 0))
    vault.follow(vault.one("file.bad-time"), "--accept")
    os.utime(vault.notes[0])
    assert vault.problems() == []
    os.utime(vault.notes[5], (0, 0))
    assert vault.problems() == [("file.bad-time", "warn")]


@pytest.fixture
def database(folder):
    (folder.root / "app [1]").mkdir()
    with closing(sqlite3.connect(folder.root / "app [1]/index.db")) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
        yield connection


@pytest.mark.parametrize(
    ("marker", "ignore_file"),
    [(".stfolder/", ".stignore"), (".sync_1a.db", ".sync-exclude.lst")],
)
def test_a_live_database_is_reported_until_its_line_is_added(folder, database, marker, ignore_file):
    assert folder.found("sync.database") == []
    finding = folder.put({marker: ""}).one("sync.database")
    assert finding["path"] == "app [1]/index.db"
    line = re.search("the line `(.+?)`", finding["hint"])[1]
    assert line.endswith("index.db*")
    assert folder.put({ignore_file: f"{line}\n"}).found("sync.database") == []


def test_the_line_for_a_database_never_excludes_a_note(folder, database):
    hint = folder.put({".stfolder/": "", "app [1]/index.db.md": "x"}).one("sync.database")["hint"]
    assert "*" not in hint
    assert "index.db-wal and index.db-shm" in hint


def test_a_closed_database_is_not_reported(folder, database):
    database.close()
    assert folder.put({".stfolder/": ""}).complaints() == []
