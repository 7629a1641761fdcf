"""The JSON envelope, errors as text, and exit codes."""

import json

import pytest


@pytest.mark.parametrize(
    "command",
    ["--json device info", "device --json list", "doctor --json", "restore --list --json"],
)
def test_success_is_one_line_wherever_the_flag_stands(machine, command):
    [line] = machine.run(*command.split()).stdout.splitlines()
    envelope = json.loads(line)
    assert list(envelope) == ["ok", "data", "error"]
    assert (envelope["ok"], type(envelope["data"]), envelope["error"]) == (True, dict, None)


def test_a_failure_is_an_envelope_or_a_message_on_stderr(machine):
    done = machine.run("workspace", "info", "--json", status=1)
    envelope = json.loads(done.stdout)
    assert (envelope["ok"], envelope["data"], done.stderr) == (False, None, "")
    assert envelope["error"]["code"] == "NO_WORKSPACE"
    assert "outl init" in envelope["error"]["message"]
    done = machine.run("workspace", "info", status=1)
    assert done.stdout == ""
    assert done.stderr.startswith("error (NO_WORKSPACE): ")


def test_a_doctor_that_finds_an_error_exits_1_with_ok_still_true(machine, tmp_path):
    envelope = json.loads(machine.run("doctor", tmp_path / "gone", "--json", status=1).stdout)
    assert (envelope["ok"], envelope["data"]["error_count"]) == (True, 1)


def test_wrong_usage_exits_2_with_no_envelope(machine):
    done = machine.run("doctor", "--json", "--no-such-flag", status=2)
    assert done.stdout == ""
    assert "--no-such-flag" in done.stderr


def test_an_odd_name_is_exact_in_json_and_inert_in_text(machine, tmp_path):
    folder = tmp_path / 'café "\x1b[31m\u202e'
    assert machine.doctor(folder, status=1)["workspace"] == str(folder)
    assert not {"\x1b", "\u202e"} & set(machine.run("doctor", folder, status=1).stdout)
