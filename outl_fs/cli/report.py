"""The doctor's report, as JSON and as text."""

import os
from collections.abc import Sequence
from pathlib import Path

from outl_fs.cli.outcome import EXAMPLES
from outl_fs.cli.output import can_print, say
from outl_fs.cli.wrapping import say_wrapped
from outl_fs.doctor.diagnose import Area, FolderReport, Report
from outl_fs.doctor.findings import Finding, Severity
from outl_fs.system.text import counted, shell_word

# The mark, its ASCII stand-in and its colour, from the most serious down. None is "all is well".
_MARKS = {
    Severity.ERROR: ("✗", "x", "red"),
    Severity.WARN: ("!", "!", "yellow"),
    Severity.INFO: ("·", "-", "cyan"),
    None: ("✓", "+", "green"),
}
_ACCEPTED_SHOWN = 20
_DEVICE = "Device"
_NAME_WIDTH = 9
_INDENT = " " * (2 + _NAME_WIDTH)


def report_data(report: Report, *, everywhere: bool = False) -> dict[str, object]:
    findings = [_finding_data(each) for area in report.device for each in area.findings]
    for folder in report.folders:
        base = folder.path if everywhere else None
        findings += [_finding_data(each, base) for area in folder.areas for each in area.findings]
    data: dict[str, object] = {
        "workspace": None,
        "actor": None,
        "ref": None,
        "op_count": None,
        "providers": [],
        "history": None,
        "complete": report.is_complete,
        "findings": findings,
        "error_count": report.tally(Severity.ERROR),
        "warn_count": report.tally(Severity.WARN),
        "repairable": [repair.description for repair in report.repairs],
    }
    if everywhere:
        data["workspaces"] = [_folder_data(folder) for folder in report.folders]
    elif report.folders:
        data |= _folder_data(report.folders[0])
        data["workspace"] = data.pop("root")
    return data


def accepted_data(findings: Sequence[Finding], *, everywhere: bool) -> list[dict[str, object]]:
    return [
        _finding_data(each, each.repair.folder if everywhere and each.repair else None)
        for each in findings
    ]


def print_accepted(findings: Sequence[Finding]) -> None:
    for finding in findings[:_ACCEPTED_SHOWN]:
        say_wrapped(f"{finding.message}  [{finding.id}]", lead=_INDENT, whole=_paths_in(finding))
    if len(findings) > _ACCEPTED_SHOWN:
        say(f"{_INDENT}and {len(findings) - _ACCEPTED_SHOWN:,} more")


def _folder_data(folder: FolderReport) -> dict[str, object]:
    return {
        "root": folder.path,
        "ref": folder.ref,
        "actor": folder.actor,
        "op_count": folder.op_count,
        "providers": folder.providers,
        "history": folder.history,
    }


def _finding_data(finding: Finding, base: Path | None = None) -> dict[str, object]:
    """With a `base`, the finding says which folder it is of, and its path is absolute."""
    path, details = finding.path, dict(finding.details)
    if base:
        details["workspace"] = base
        if path:
            path = os.path.join(base, path)
    return {
        "id": finding.id,
        "severity": finding.severity,
        "message": finding.message,
        "path": path,
        "hint": finding.hint,
        "details": details,
    }


def print_report(report: Report, *, quiet: bool, in_full: bool = False) -> bool:
    """With `quiet`, only what needs a person. With `in_full`, all that was asked for by id.

    Returns whether anything was printed.
    """
    device = report.device
    if quiet:
        device = _needing_a_person(device)
    elif report.folders and not in_full:
        device = _beside_a_folder(device)
    has_printed = bool(device)
    if len(report.folders) != 1:
        _print_areas(device, in_full, None)
        device = []
    for folder in report.folders:
        areas = device + (_needing_a_person(folder.areas) if quiet else folder.areas)
        if areas:
            if has_printed and len(report.folders) > 1:
                say()
            say_wrapped(_heading(folder), whole=[str(folder.path)])
            _print_areas(areas, in_full, folder.path.absolute())
            has_printed = True
    return has_printed


def _beside_a_folder(device: list[Area]) -> list[Area]:
    """Someone who checks their notes hears of outl's own files only if those need attention."""
    shown = []
    for area in device:
        findings = [
            each for each in area.findings if each.repair or each.severity is not Severity.INFO
        ]
        if area.name != _DEVICE:
            shown.append(area)
        elif findings:
            shown.append(Area(area.name, [], findings))
    return shown


def _needing_a_person(areas: list[Area]) -> list[Area]:
    reduced = (
        area._replace(
            summaries=[],
            findings=[each for each in area.findings if each.severity is not Severity.INFO],
        )
        for area in areas
    )
    return [area for area in reduced if area.findings]


def _heading(folder: FolderReport) -> str:
    from outl_fs.sync.providers import PROVIDERS

    names = [PROVIDERS[each].name for each in folder.providers]
    if folder.ref and folder.is_workspace:
        names.insert(0, folder.ref)
    return f"{folder.path}  ({', '.join(names)})" if names else str(folder.path)


def _print_areas(areas: list[Area], in_full: bool, folder: Path | None) -> None:
    for area in areas:
        groups: dict[tuple[Severity, str], list[Finding]] = {}
        for finding in sorted(area.findings, key=lambda each: list(_MARKS).index(each.severity)):
            if finding.severity is not Severity.INFO or not finding.kind.is_routine:
                groups.setdefault((finding.severity, finding.id), []).append(finding)
        name = area.name
        all_is_well = all(severity is Severity.INFO for severity, _ in groups)
        if area.summaries and all_is_well:
            _print_summaries(name, area.summaries)
            name = ""
        for findings in groups.values():
            _print_group(name, findings, in_full, folder)
            name = ""


def _print_summaries(name: str, summaries: list[str]) -> None:
    """They share a line, except that one with a command in it gets its own."""
    lines = [each for each in summaries if "`" in each]
    if facts := [each for each in summaries if "`" not in each]:
        lines.insert(0, "; ".join(facts))
    _print_marked(None, name, lines[0])
    for line in lines[1:]:
        say_wrapped(line, lead=_INDENT)


def _print_marked(
    severity: Severity | None, name: str, text: str, whole: Sequence[str] = ()
) -> None:
    mark, plain, colour = _MARKS[severity]
    if not can_print("✗✓·"):
        mark = plain
    say_wrapped(text, lead=f" {name:<{_NAME_WIDTH}}", mark=mark, colour=colour, whole=whole)


def _print_group(name: str, findings: list[Finding], in_full: bool, folder: Path | None) -> None:
    first = findings[0]
    shown = findings if in_full else findings[:EXAMPLES]
    if len(findings) == 1:
        message = f"{first.message}  [{first.id}]"
        _print_marked(first.severity, name, message, _paths_in(first, folder))
    else:
        headline = f"{len(findings):,} {first.kind.many}  [{first.id}]"
        _print_marked(first.severity, name, headline)
        for finding in shown:
            say_wrapped(finding.message, lead=f"{_INDENT}  ", whole=_paths_in(finding, folder))
        if more := len(findings) - len(shown):
            command = f"outl doctor {shell_word(folder)}" if folder else "outl doctor"
            rest = f"and {more:,} more; `{command} --only {first.id}` lists them all"
            say_wrapped(rest, lead=f"{_INDENT}  ")
    hints = {each.hint: each for each in findings[:EXAMPLES] if each.hint}
    for hint, finding in hints.items():
        say_wrapped(hint, lead=_INDENT, whole=_paths_in(finding, folder))


def _paths_in(finding: Finding, folder: Path | None = None) -> list[str]:
    """What may be a path in its message or hint, and so must not be broken at a space."""
    paths = [finding.path, folder]
    for key in ("root", "source", "destination", "original", "suggestion", "marker", "workspace"):
        paths.append(str(finding.details.get(key) or ""))
    if isinstance(listed := finding.details.get("paths"), list):
        paths += listed[:EXAMPLES]
    if isinstance(folders := finding.details.get("folders"), dict):
        paths += folders
    return [str(path) for path in paths if path]


def totals(report: Report) -> str:
    counts = {"error": report.tally(Severity.ERROR), "warning": report.tally(Severity.WARN)}
    found = [counted(number, noun) for noun, number in counts.items() if number]
    return ", ".join(found) or "no errors or warnings"
