"""Each kind of loss is noticed, with contents kept or with fingerprints alone."""

import base64
import os
import shutil
import time

import pytest

from tests.support.vault import Vault, prose


@pytest.fixture(params=[True, False], ids=["protected", "fingerprints"])
def make_vault(request, tmp_path):
    return lambda count=10: Vault(tmp_path / "vault", count, is_protected=request.param)


@pytest.fixture
def vault(make_vault):
    return make_vault()


@pytest.fixture
def later(monkeypatch):
    now = time.time
    return lambda days: monkeypatch.setattr(time, "time", lambda: now() + days * 86400)


@pytest.mark.parametrize("way", ["deleted", ".trash", ".Trash-1000"])
def test_half_the_notes_go(make_vault, way):
    vault = make_vault(500)
    (vault.root / way).mkdir()
    for note in vault.notes[:250]:
        note.unlink() if way == "deleted" else note.rename(vault.root / way / note.name)

    [finding] = vault.findings()

    assert (finding["id"], finding["severity"]) == ("file.deleted", "error")
    assert finding["details"]["count"] == 250
    assert finding["details"]["folders"] == {f"topic-{n}": 50 for n in range(5)}
    assert "250 files" in finding["message"] and "50 in topic-0/" in finding["message"]
    assert time.strftime("%Y-%m-%d") in finding["message"]
    assert vault.text().count("[file.") == 1


@pytest.mark.parametrize("count", [3, 30])
@pytest.mark.parametrize("makes_daily_note", [False, True])
def test_all_go_while_the_marker_stays(make_vault, count, makes_daily_note):
    vault = make_vault(count)
    for folder in vault.root.glob("topic-*"):
        shutil.rmtree(folder)
    if makes_daily_note:
        vault.put({"2026-03-14.md": "# Saturday\n"})

    [finding] = vault.findings()

    assert (finding["id"], finding["details"]["count"]) == ("file.deleted", count)
    assert "mount" not in vault.text()
    vault.follow(finding, "--accept")
    assert vault.problems() == []


def test_notes_from_one_template_are_not_found_in_a_new_one(tmp_path):
    vault, template = Vault(tmp_path / "vault", 1), prose("template", 20)
    notes = {f"{n}.md": f"# Day {n}\n{template}" for n in range(30)}
    assert vault.put(notes).problems() == []
    for name in notes:
        (vault.root / name).unlink()

    assert (
        vault.put({"new.md": f"# Today\n{template}"}).one("file.deleted")["details"]["count"] == 30
    )


def test_deletions_that_trickle_in_add_up_but_not_over_weeks(make_vault, later):
    vault = make_vault(200)
    for step in range(8):
        later(0 if step < 3 else 10)
        for note in vault.notes[step * 4 : step * 4 + 4]:
            note.unlink()
        assert bool(vault.problems()) == (step == 7)
    assert vault.one("file.deleted")["details"]["count"] == 20


@pytest.mark.parametrize(
    ("count", "old_time", "severity"),
    [(1, True, "error"), (1, False, "warn"), (20, True, "error"), (20, False, "error")],
)
def test_notes_go_back_to_earlier_bytes(make_vault, count, old_time, severity):
    vault = make_vault(25)
    roll_backs = [vault.append(note, prose("same for all", 2)) for note in vault.notes]
    assert vault.problems() == []
    for roll_back in roll_backs[:count]:
        roll_back(old_time=old_time)

    [finding] = vault.findings()

    assert (finding["id"], finding["severity"]) == ("file.rolled-back", severity)
    assert finding["details"]["count"] == count


def test_an_older_time_shows_a_rollback_of_one_word_or_to_bytes_never_seen(vault):
    roll_back = vault.append(vault.notes[0], "- milk\n")
    assert vault.problems() == []
    roll_back()
    vault.notes[1].write_text(prose(1, 4))
    os.utime(vault.notes[1], (time.time() - 86400,) * 2)

    assert vault.one("file.rolled-back")["details"]["count"] == 2


def test_an_edit_of_an_older_version_overwrites(vault):
    roll_back = vault.append(vault.notes[0], prose("four lines", 4))
    assert vault.problems() == []
    roll_back(old_time=False)
    vault.append(vault.notes[0], prose("two others", 2))

    assert vault.problems() == [("file.overwritten", "warn")]


def test_text_without_spaces_is_measured_too(tmp_path):
    vault = Vault(tmp_path / "vault")
    roll_back = vault.append(
        vault.notes[0], "明日は朝早く起きて駅前の病院へ薬を取りに行く予定です\n"
    )
    assert vault.problems() == []
    roll_back(old_time=False)
    vault.append(vault.notes[0], "牛乳を買う\n")

    assert vault.problems() == [("file.overwritten", "warn")]


@pytest.mark.parametrize("rest", [prose("long", 1), "\n", "-", prose("long", 200)[:3000]])
def test_a_long_note_is_cut_short(vault, rest):
    vault.put({"long.md": prose("long", 200)}).report()

    assert vault.put({"long.md": rest}).problems() == [("file.truncated", "warn")]


@pytest.mark.parametrize(
    ("line", "cut_after"),
    [
        ("Ring the bank about the card, then", "card, "),
        ("银行卡的事情明天再打电话问一下", "明天"),
        ("カードの件は明日また銀行に電話する", "明日"),
    ],
)
def test_a_note_stops_inside_a_line_near_its_end(vault, line, cut_after):
    text = f"{prose('start', 20)}{line}\n{prose('end', 2)}"
    vault.put({"a.md": text}).report()

    vault.put({"a.md": text[: text.index(cut_after) + len(cut_after)]})

    assert vault.problems() == [("file.truncated", "warn")]


def test_a_short_note_is_cut_to_its_heading(tmp_path):
    vault = Vault(tmp_path / "vault")
    vault.put({"a.md": "# Errands\n" + prose("short", 2)}).report()

    assert vault.put({"a.md": "# Errands\n"}).problems() == [("file.truncated", "warn")]


def test_a_lost_line_counts_though_most_of_its_words_are_elsewhere_in_the_note(vault):
    link = "- https://library.example.org/shelves/travel/europe/"
    earlier = f"{link}norway\n{prose('links')}"
    for text in (earlier, f"{earlier}{link}portugal by slow train\n"):
        assert vault.put({"a.md": text}).problems() == []

    assert vault.put({"a.md": earlier}).problems() == [("file.rolled-back", "warn")]


def test_an_overwrite_is_seen_though_each_save_stamps_a_new_time(vault):
    def save(stamp, text):
        return vault.put({"a.md": f"---\nupdated: {stamp}\n---\n{prose('base')}{text}"})

    assert save("2024-03-09T08:15", "").problems() == []
    assert save("2025-11-27T19:36", prose("here", 2)).problems() == []

    assert save("2026-01-30T21:47", "- milk\n").problems() == [("file.overwritten", "warn")]


def test_an_overwrite_takes_the_end_of_a_long_paragraph(vault):
    paragraph = prose("paragraph", 8).replace("\n", " ")
    for text in (paragraph, paragraph + prose("more", 1)):
        assert vault.put({"a.md": text}).problems() == []

    vault.put({"a.md": f"{paragraph}\n- milk\n"})

    assert vault.problems() == [("file.overwritten", "warn")]


ACCENTED = "- Café, naïve, déjà vu, Ёлка, 東京\n" + prose("accented")


@pytest.mark.parametrize(
    ("harm", "expected"),
    [
        (lambda text: text + text, "file.doubled"),
        (lambda text: text + b"\n" + text, "file.doubled"),
        (lambda text: text.decode("latin-1").encode(), "file.garbled"),
        (base64.b64encode, "file.garbled"),
        (base64.encodebytes, "file.garbled"),
        (lambda text: b"- Short" + text[6:], "file.garbled"),
        (lambda text: text.decode().encode("cp1252", "replace"), "file.garbled"),
    ],
)
def test_a_note_is_doubled_or_garbled(vault, harm, expected):
    vault.put({"a.md": ACCENTED}).report()

    assert vault.put({"a.md": harm(ACCENTED.encode())}).problems() == [(expected, "warn")]

    assert vault.put({"a.md": ACCENTED}).problems() == []


def test_content_changes_while_size_and_time_do_not(vault):
    note = vault.notes[0]
    status = note.stat()
    note.write_bytes(note.read_bytes().replace(b"a", b"o", 1))
    os.utime(note, ns=(status.st_atime_ns, status.st_mtime_ns))

    assert "size and time" in vault.one("file.damaged")["message"]


def test_forty_deleted_notes_return(make_vault):
    vault = make_vault(100)
    saved = {note: note.read_bytes() for note in vault.notes[:40]}
    for note in saved:
        note.unlink()
    vault.follow(vault.one("file.deleted"), "--accept")
    for note, content in saved.items():
        note.write_bytes(content)

    assert vault.problems() == [("file.returned", "warn")]
    assert vault.one("file.returned")["details"]["count"] == 40

    for note in saved:
        note.unlink()
    assert vault.problems() == []


@pytest.mark.parametrize("is_checked_between", [True, False])
def test_an_edit_lands_at_the_old_path_of_a_renamed_folder(vault, is_checked_between):
    (vault.root / "topic-0").rename(vault.root / "renamed")
    assert not is_checked_between or vault.problems() == []

    vault.put({"topic-0/note-0.md": prose(0) + prose("late", 1)})

    assert vault.paths("file.stranded") == ["topic-0/note-0.md"]


@pytest.mark.parametrize("harm", ["", "-\n", prose(0, 1)], ids=["emptied", "a dash", "one line"])
def test_a_finding_stands_through_edits_and_months_until_the_text_returns(vault, later, harm):
    note = vault.notes[0]
    note.write_text(harm)
    [(finding_id, _)] = vault.problems()
    for days in (1, 30, 400):
        later(days)
        vault.append(note, prose(days, 1))
        assert [each for each, _ in vault.problems()] == [finding_id]
    note = note.rename(vault.root / "moved.md")
    assert vault.paths(finding_id) == ["moved.md"]

    vault.append(note, prose(0))

    assert vault.problems() == []


def test_deleted_notes_that_come_back_end_the_finding(make_vault):
    vault = make_vault(30)
    aside = shutil.move(vault.root / "topic-0", vault.root.parent)
    shutil.rmtree(vault.root / "topic-1")
    assert vault.one("file.deleted")["details"]["count"] == 12

    shutil.copytree(aside, vault.root / "under another name")

    assert vault.one("file.deleted")["details"]["folders"] == {"topic-1": 6}


def test_accepting_is_by_path_and_hides_no_later_loss(make_vault):
    vault = make_vault(50)
    for folder in ("topic-0", "topic-1"):
        shutil.rmtree(vault.root / folder)

    vault.report("--accept", "file.deleted", "--path", "topic-0/*")
    assert vault.one("file.deleted")["details"]["folders"] == {"topic-1": 10}
    vault.report("--accept", "file.deleted", status=0)

    shutil.rmtree(vault.root / "topic-2")
    assert vault.one("file.deleted")["details"]["folders"] == {"topic-2": 10}


def test_a_check_of_something_else_or_a_lost_scan_hides_nothing(make_vault, machine):
    vault = make_vault(30)
    shutil.rmtree(vault.root / "topic-0")
    vault.report("--only", "sync.conflict")
    shutil.rmtree(vault.root / "topic-1")
    for scan in machine.store.glob("fs/state/folders/*/scan-*"):
        scan.unlink()

    assert vault.one("file.deleted")["details"]["count"] == 12


@pytest.mark.parametrize("is_put_aside", [False, True])
def test_a_new_folder_at_the_same_path_answers_for_the_old_ones_notes(vault, is_put_aside):
    vault.root.rename(vault.root.with_name("aside")) if is_put_aside else shutil.rmtree(vault.root)

    vault.put({"Welcome.md": "# Welcome\n"})

    assert vault.one("file.deleted")["details"]["count"] == 10
