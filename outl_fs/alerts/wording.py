"""What an alert says: what happened, to which notes, and what to run.

An alert leaves the device, so it holds names and never the text of a note.
"""

import os
import re
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from outl_fs.doctor.diagnose import Area, Report
from outl_fs.doctor.findings import Finding, Severity
from outl_fs.system.text import counted, first_few, printable, shell_word

DEVICE = ""  # Stands in for a root, for the findings that belong to no folder.

_PROBLEMS_SHOWN = 5
_NOTE_ENDINGS = (".md", ".markdown", ".txt", ".org", ".canvas")
# The message of any other finding may quote a note, as that of a crash or a custom check can.
_QUOTES_NO_NOTE = (
    "device.",
    "file.",
    "history.",
    "log.lost-ops",
    "maintenance.",
    "sync.",
    "workspace.offline",
)
# How the checks of a workspace show the text in question, after the rest of a message.
_EVIDENCE = re.compile(r': ".*"( and [\d,]+ more)?')
# What is said of one note, and of several, before the name of the folder.
_LOSSES = {
    "file.deleted": ("was deleted from", "were deleted from"),
    "file.rolled-back": ("went back to an earlier version in", "went back to earlier versions in"),
    "file.overwritten": ("was overwritten in", "were overwritten in"),
    "file.truncated": ("was cut short in", "were cut short in"),
    "file.doubled": ("was doubled in", "were doubled in"),
    "file.garbled": ("was garbled in", "were garbled in"),
    "file.returned": ("came back to", "came back to"),
    "file.stranded": ("was edited at its old path in", "were edited at their old paths in"),
}


class Alert(NamedTuple):
    title: str  # One line.
    details: str  # The rest, with what to run.
    is_urgent: bool = False


def alert_about(news: Iterable[tuple[str, Finding]]) -> Alert:
    """One alert for findings, each with its root. Losses come first, then other errors."""
    groups: dict[tuple[str, str, object], list[Finding]] = {}
    for root, finding in sorted(news, key=lambda pair: _rank(pair[1])):
        event = finding.details.get("first") if finding.id in _LOSSES else None
        groups.setdefault((root, finding.id, event), []).append(finding)
    lines = []
    for (root, _, _), findings in list(groups.items())[:_PROBLEMS_SHOWN]:
        lines += _lines_about(root, findings)
    if (more := len(groups) - _PROBLEMS_SHOWN) > 0:
        lines.append(f"And {counted(more, 'more problem')}: `outl doctor --all` lists them.")
    title, *rest = map(printable, lines)
    is_urgent = any(_rank(findings[0]) != (True, True) for findings in groups.values())
    return Alert(title, "\n".join(rest), is_urgent)


def _rank(finding: Finding) -> tuple[bool, bool]:
    return finding.id not in _LOSSES, finding.severity is not Severity.ERROR


def _lines_about(root: str, findings: Sequence[Finding]) -> list[str]:
    first = findings[0]
    if len(findings) > 1 and first.id not in _LOSSES:
        lines = [f"{len(findings):,} {first.kind.many} {_place(root)}"]
        if paths := sorted({each.path for each in findings if each.path}):
            lines.append(first_few(paths))
        return [*lines, _see_the_doctor(root)]
    lines = []
    for finding in findings:
        lines.append(headline(root, finding))
        if len(lost := _lost_paths(finding)) > 1:
            lines.append(first_few(lost))
        lines.append(next_step(root, finding))
    return lines


def headline(root: str, finding: Finding) -> str:
    if paths := _lost_paths(finding):
        return _loss(root, finding, paths)
    if finding.id.startswith(_QUOTES_NO_NOTE):
        if root in finding.message:
            return finding.message
        return f"{_short(root)}: {finding.message}"
    subject = f"{finding.path} " if finding.path and finding.path != root else ""
    return f"A problem with {subject or 'the notes '}{_place(root)}: {finding.kind.cause}"


def next_step(root: str, finding: Finding) -> str:
    if finding.hint and finding.id.startswith(_QUOTES_NO_NOTE):
        return finding.hint
    return _see_the_doctor(root)


def without_evidence(report: Report) -> Report:
    """The report as the job prints it, since cron mails that as an alert."""

    def shortened(area: Area) -> Area:
        findings = []
        for finding in area.findings:
            if not finding.id.startswith("custom."):  # Its owner chose what that says.
                finding = finding._replace(message=_EVIDENCE.sub("", finding.message))
            findings.append(finding)
        return area._replace(findings=findings)

    folders = [each._replace(areas=list(map(shortened, each.areas))) for each in report.folders]
    return report._replace(folders=folders)


def _see_the_doctor(root: str) -> str:
    command = "outl doctor" if root == DEVICE else f"outl doctor {shell_word(root)}"
    return f"`{command}` says what to do."


def _lost_paths(finding: Finding) -> list[str]:
    paths = finding.details.get("paths")
    return paths if finding.id in _LOSSES and isinstance(paths, list) else []


def _loss(root: str, finding: Finding, paths: Sequence[str]) -> str:
    of_one, of_many = _LOSSES[finding.id]
    count = finding.details.get("count")
    if isinstance(count, int) and count > 1:
        are_notes = all(path.lower().endswith(_NOTE_ENDINGS) for path in paths)
        what = f"{counted(count, 'note' if are_notes else 'file')} {of_many}"
    else:
        what = f"{paths[0]} {of_one}"
    sentence = f"{what} {_short(root)}"
    # An overwritten edit of an outl page has no time, as no history recorded it.
    if last := finding.details.get("last"):
        sentence += f" {_when(str(last))}"
    if device := finding.details.get("device"):
        sentence += f", by the device {device}"
    return sentence


def _when(utc: str) -> str:
    moment = time.localtime(datetime.fromisoformat(utc).timestamp())
    is_today = moment[:3] == time.localtime()[:3]
    return time.strftime("at %H:%M" if is_today else "on %Y-%m-%d at %H:%M", moment)


def _place(root: str) -> str:
    return "on this device" if root == DEVICE else f"in {_short(root)}"


def _short(root: str) -> str:
    home = os.path.realpath(os.path.expanduser("~"))
    if Path(home) in Path(root).parents:
        return str("~" / Path(root).relative_to(home))
    return root
