"""What an alert says, where it goes, and when it counts as told."""

import base64
import json
import re
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from outl_fs.alerts import desktop
from outl_fs.alerts.webhook import post
from outl_fs.alerts.wording import Alert, alert_about
from outl_fs.doctor.kinds import all_kinds
from outl_fs.system import children, power
from tests.support.vault import Vault, prose
from tests.support.watching import plant_conflict

START, RUN = ("maintenance", "start"), ("maintenance", "run")
TEST, STATUS = ("maintenance", "test"), ("maintenance", "status")


@pytest.fixture
def vault(machine, stand_ins, monkeypatch):
    monkeypatch.setattr(power, "take_low_priority", lambda: None)
    # The webhook's thread would make every child a fresh interpreter, which is slow.
    monkeypatch.setattr(children, "can_start", lambda: False)
    return Vault(machine.home / "vault")


def lose(vault):
    for note in vault.notes[:6]:
        note.unlink()


def news(vault):
    return [each["id"] for each in vault.data(*RUN, status=1)["news"]]


def on_platform(monkeypatch, platform):
    monkeypatch.setattr(desktop, "sys", SimpleNamespace(platform=platform))


def test_an_alert_says_what_happened_to_which_notes_and_what_to_run(vault, webhook):
    vault.run(*START, "--notify", webhook.url)
    lose(vault)
    assert (news(vault), news(vault)) == (["file.deleted"], [])
    [alert] = webhook.posts
    assert re.fullmatch(r"6 notes were deleted from ~/vault (on .* )?at \d\d:\d\d", alert.title)
    assert "topic-0/note-0.md" in alert.text
    assert prose(0).split()[1] not in alert.text
    [standing] = vault.data(*STATUS, status=1)["standing"]
    assert (standing["message"], standing["told"]) == (alert.title, True)

    vault.follow({"hint": alert.text}, "salvage")
    assert vault.data(*RUN)["news"] == vault.data(*STATUS)["standing"] == []


@pytest.mark.parametrize("status", [500, 302])
def test_an_alert_that_the_webhook_did_not_take_is_sent_again(vault, webhook, status):
    vault.run(*START, "--notify", webhook.url, "--after", "true")
    lose(vault)
    webhook.status = status
    assert news(vault) == ["file.deleted"]
    assert f"status {status}" in vault.stderr
    assert b"No channel has taken" in vault.run(*STATUS, status=1)
    webhook.status = 200
    assert (news(vault), news(vault), len(webhook.posts)) == (["file.deleted"], [], 1)


def test_the_url_is_never_shown(vault, webhook, machine):
    url = webhook.url.replace("//", "//me:secret%20word@")
    said = vault.run("protect", "--notify", "-", stdin=url.encode())
    webhook.status = 403
    lose(vault)
    for command in (TEST, RUN, STATUS, ("doctor",)):
        said += vault.run(*command, status=1) + vault.stderr.encode()
        said += vault.run(*command, "--json", status=1)
    said += vault.run(*START, "--json") + vault.run(*START, "--notify", "ftp://secret", status=1)
    assert b"secret" not in said + vault.stderr.encode()
    login = webhook.refused[0].headers["Authorization"].removeprefix("Basic ")
    assert base64.b64decode(login) == b"me:secret word"
    files = [path for path in machine.home.rglob("*") if path.is_file()]
    [record] = [path for path in files if b"secret-topic" in path.read_bytes()]
    assert record.stat().st_mode & 0o077 == 0
    vault.run("maintenance", "stop")
    assert not record.exists()


@pytest.mark.parametrize("pasted", ["{} ", "\ufeff{}\r\n", "<{}>", "'{}'", "\u201c{}\u201d"])
def test_a_url_is_taken_as_people_paste_it(vault, webhook, pasted):
    vault.run(*START, "--notify", pasted.format(webhook.url))
    vault.run(*TEST)
    assert len(webhook.posts) == 1


@pytest.mark.parametrize(
    "url",
    ["ntfy.sh/t", "file:///t", "http://", "http://a:b/", "http://a/\nb", " ", "http://me:1#x@a/"],
)
def test_what_is_no_url_installs_nothing(vault, url):
    error = json.loads(vault.run(*START, "--notify", url, "--json", status=1))["error"]
    assert (error["code"], vault.data(*STATUS)["installed"]) == ("INVALID_ARG", False)


@pytest.mark.parametrize(
    "name", ["日記.md", "a\r\nX-Actions: b.md", "=?UTF-8?B?YQ==?=", "\udcff.md"]
)
def test_a_name_stays_text_in_a_header(webhook, name):
    alert = alert_about([("/vault", all_kinds()["file.emptied"].finding(f"{name} is empty"))])
    assert post(webhook.url + "/é", alert._replace(details="é" * 5000)) is None
    [sent] = webhook.posts
    assert (sent.title, "X-Actions" in sent.headers) == (alert.title, False)
    assert len(sent.text.encode()) < 4096


@pytest.mark.parametrize("kind", ["page.concurrent-edit", "doctor.incomplete"])
def test_a_message_that_may_quote_a_note_is_left_out(kind):
    finding = all_kinds()[kind].finding('"my diary"', path="pages/a.md", hint="keep my diary")
    text = "\n".join(alert_about([("/vault", finding)])[:2])
    assert "diary" not in text
    assert "pages/a.md in /vault" in text
    assert "`outl doctor /vault`" in text


def test_many_problems_make_one_short_alert():
    conflict = all_kinds()["sync.conflict"]
    found = [(f"/{n % 7}", conflict.finding("a copy", path=f"{n}.md")) for n in range(700)]
    alert = alert_about(found)
    assert alert.title == f"100 {conflict.many} in /0"
    assert alert.details.endswith("And 2 more problems: `outl doctor --all` lists them.")


def test_with_no_channel_it_warns_and_news_stays_news_until_one_takes_it(vault, stand_ins):
    for command in (START, ("protect",), ("protect",)):
        vault.run(*command)
        assert "no alert can reach you" in vault.stderr
    assert b"No channel" in vault.run(*TEST, status=1)
    lose(vault)
    stand_ins.add("notify-send", "exit 1")
    assert news(vault) == news(vault) == ["file.deleted"]
    vault.run(*START, "--after", "true")
    assert "reach you" not in vault.stderr
    assert (news(vault), news(vault)) == (["file.deleted"], [])


def test_output_that_is_thrown_away_tells_nobody(vault, machine):
    lose(vault)
    assert machine.start(*RUN, stdout=subprocess.DEVNULL, stderr=None).wait() == 1
    assert (news(vault), news(vault)) == (["file.deleted"], [])


def test_crons_mail_counts_unless_it_is_turned_off(vault, stand_ins):
    stand_ins.add("sendmail", "cat > letter")
    stand_ins.table.write_text('MAILTO=""\n')
    vault.run(*START, "--scheduler", "cron")
    lose(vault)
    assert news(vault) == news(vault) == ["file.deleted"]
    stand_ins.table.write_text(stand_ins.table.read_text().replace('""', "me"))
    assert (news(vault), news(vault)) == (["file.deleted"], [])
    vault.run(*TEST)
    assert (stand_ins.folder / "letter").read_text().startswith("To: me\nSubject: This is a test")


def test_a_test_goes_by_every_channel(vault, webhook, stand_ins, tmp_path):
    stand_ins.add("notify-send", "")
    vault.run(*START, "--notify", webhook.url, "--after", f"/bin/cat > {tmp_path}/report")
    sent = vault.data(*TEST)["channels"]
    assert [each["channel"] for each in sent if each["taken"]] == ["webhook", "desktop", "after"]
    [told] = json.loads((tmp_path / "report").read_text())["data"]["news"]
    assert told["message"] == webhook.posts[0].title
    assert told["message"] in stand_ins.calls("notify-send")[0]


def test_a_run_that_fails_says_so_once(vault, webhook, machine):
    vault.run(*START, "--notify", webhook.url)
    [job] = machine.store.rglob("job.json")
    job.with_name("folders.json").mkdir()
    vault.run(*RUN, status=1)
    vault.run(*RUN, status=1)
    [alert] = webhook.posts
    assert "folders.json" in alert.text


def test_osascript_counts_only_once_its_owner_has_seen_it_work(vault, stand_ins, monkeypatch):
    on_platform(monkeypatch, "darwin")
    monkeypatch.setattr(desktop, "_OSASCRIPT", str(stand_ins.add("osascript", "")))
    vault.run(*START, "--scheduler", "launchd")
    assert "macOS may hide" in vault.stderr
    plant_conflict(vault.root)
    assert news(vault) == news(vault) == ["sync.conflict"]
    assert b"--seen" in vault.run(*TEST, status=1)
    vault.run(*TEST, "--seen")
    assert (news(vault), news(vault)) == (["sync.conflict"], [])


def test_a_name_is_no_markup_for_notify_send(stand_ins):
    sender = stand_ins.add("notify-send", "")
    assert desktop.show(str(sender), Alert("-a.md", r"<b>\n & c.md")) is None
    assert stand_ins.calls("notify-send")[0].endswith(r"-- -a.md &lt;b&gt;\\n &amp; c.md")


@pytest.mark.parametrize("setting", ["Enabled", "DisabledForUser", ""])
def test_a_toast_gets_its_text_as_data_and_counts_if_enabled(stand_ins, monkeypatch, setting):
    on_platform(monkeypatch, "win32")
    monkeypatch.setenv("SYSTEMROOT", str(stand_ins.folder))
    body = f'printf %s "$OUTL_ALERT_TITLE" > shown; echo {setting}'
    powershell = stand_ins.add("System32/WindowsPowerShell/v1.0/powershell.exe", body)
    problem = desktop.show(desktop.program(), Alert("it's $(a).md", "b"))
    assert (problem is None) == (setting == "Enabled")
    assert powershell.with_name("shown").read_text() == "it's $(a).md"
    assert "$(a)" not in powershell.with_name("powershell.exe.calls").read_text()


@pytest.mark.parametrize("ruined", [b"", bytes(900)], ids=["emptied", "zeroed"])
def test_a_note_that_is_salvaged_and_lost_again_between_two_runs_is_news(vault, ruined):
    vault.notes[0].write_bytes(ruined)
    [first] = news(vault)
    assert news(vault) == []
    vault.run("salvage")
    vault.notes[0].write_bytes(ruined)
    assert (news(vault), news(vault)) == ([first], [])


def test_a_protected_workspace_that_goes_before_the_first_run_is_an_error(vault, machine, webhook):
    notes = machine.init(machine.home / "notes")
    machine.run("protect", notes, "--notify", webhook.url)
    shutil.rmtree(notes)
    machine.run(*RUN, status=1)
    assert f"{notes} does not exist" in webhook.posts[0].text
    machine.run("workspace", "forget", notes)
    machine.run(*RUN)


@pytest.mark.parametrize("ending", ["forgotten", "moved", "stopped"])
def test_status_lists_nothing_that_no_check_will_clear(vault, machine, ending):
    vault.run(*START)
    lose(vault)
    news(vault)
    if ending == "forgotten":
        machine.run("workspace", "forget", vault.root)
    elif ending == "moved":
        machine.run("salvage", vault.root.rename(machine.home / "moved"))
    else:
        machine.run("maintenance", "stop")
    assert json.loads(machine.run(*STATUS, "--json", status=1).stdout)["data"]["standing"] == []


def test_a_failed_run_is_sent_until_a_channel_takes_it(vault, webhook):
    vault.run(*START, "--notify", webhook.url)
    (job,) = vault.root.parent.glob("store/fs/state/maintenance/*/job.json")
    (job.parent / "told.lock").mkdir()
    webhook.status = 500
    vault.run(*RUN, status=1)
    webhook.status = 200
    vault.run(*RUN, status=1)
    vault.run(*RUN, status=1)
    assert len(webhook.refused) == 1
    assert [post.title for post in webhook.posts] == ["The scheduled check of your notes failed"]
