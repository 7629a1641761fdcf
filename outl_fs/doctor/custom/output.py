"""Turning what a check printed into findings. It supplies text, and never a repair."""

import json
import re
from pathlib import PurePosixPath

from outl_fs.doctor.findings import Finding, Kind, Severity
from outl_fs.doctor.kinds import ANY_CUSTOM, CUSTOM_ID
from outl_fs.system.text import well_formed

FINDING_LIMIT = 1000
_LONGEST_TEXT = 1000

CUSTOM = Kind(
    ANY_CUSTOM,
    severities=(Severity.WARN, Severity.ERROR, Severity.INFO),
    many="findings",
    cause="What a workspace's own check found, as custom.NAME.ID.",
    cure="See the finding's hint, or ask whoever wrote the check.",
)


def findings_in(name: str, output: bytes) -> tuple[list[Finding], str | None]:
    """The findings, and the first thing that was wrong with the output."""
    findings: list[Finding] = []
    flaw = None
    for number, line in enumerate(output.split(b"\n"), 1):
        if not line.strip():
            continue
        if len(findings) == FINDING_LIMIT:
            return findings, f"printed more than {FINDING_LIMIT:,} findings"
        try:
            findings.append(_finding(name, line))
        except ValueError as error:
            flaw = flaw or f"printed something that is not a finding: line {number} {error}"
    return findings, flaw


def shortened(text: str) -> str:
    return well_formed(text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "...")


def _finding(name: str, line: bytes) -> Finding:
    try:
        fields = json.loads(line.decode(errors="surrogateescape"))
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise ValueError("is not a JSON object")
    own_id, severity, message, path, hint = (
        _text(fields, key) for key in ("id", "severity", "message", "path", "hint")
    )
    if not re.fullmatch(CUSTOM_ID, own_id):
        raise ValueError("needs an `id` of up to 63 ASCII letters, digits, - and _")
    if not message:
        raise ValueError("needs a `message`")
    if severity not in ("", *Severity):
        raise ValueError("has a `severity` other than info, warn or error")
    if path.startswith("/") or ".." in PurePosixPath(path).parts or "\0" in path:
        raise ValueError("has a `path` that is not relative to the workspace and inside it")
    kind = CUSTOM._replace(id=f"custom.{name}.{own_id}")
    return kind.finding(
        shortened(message),
        path=shortened(path) or None,
        hint=shortened(hint),
        details={"check": name},
        severity=Severity(severity or Severity.WARN),
    )


def _text(fields: dict[str, object], key: str) -> str:
    value = fields.get(key)
    if value is not None and not isinstance(value, str):
        raise ValueError(f"has something other than text as its `{key}`")
    return value or ""
