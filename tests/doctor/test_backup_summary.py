import json

import pytest

from outl_fs.backup.model import SUMMARY_NAME, Backup, Origin
from outl_fs.errors import OutlError


@pytest.fixture
def backup(tmp_path):
    made = Backup(tmp_path, 1.5, "undo", Origin.PERSON, "/n\udcff", 2, False, {"/n": "id"})
    (tmp_path / SUMMARY_NAME).write_bytes(made.to_bytes())
    return made


def rewrite(backup, indent=2, **changes):
    fields = json.loads(backup.to_bytes()) | changes
    (backup.directory / SUMMARY_NAME).write_bytes(
        json.dumps(fields, indent=indent).encode() + b"\n"
    )


def test_a_summary_reads_the_same_however_it_is_laid_out(backup):
    assert Backup.load(backup.directory) == backup
    rewrite(backup, indent=None)
    assert Backup.load(backup.directory) == backup


@pytest.mark.parametrize(
    "change",
    [
        {"version": 2},
        {"created": "1.5"},
        {"command": 5},
        {"origin": "nobody"},
        {"workspace": []},
        {"files": True},
        {"files": float("inf")},
        {"only_copy": 0},
        {"folders": {"/n": 1}},
        {"folders": []},
    ],
)
def test_a_summary_with_a_wrong_field_is_refused(backup, change):
    rewrite(backup, **change)
    with pytest.raises(OutlError):
        Backup.load(backup.directory)
