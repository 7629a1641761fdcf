"""docs/reference/findings.md, from the ids that the checks declare."""

from itertools import groupby

import click

from outl_fs.doctor.findings import Kind
from outl_fs.doctor.kinds import all_kinds
from scripts.manual.markdown import document, paragraph, table

_INTRODUCTION = """
    These are all the ids that [the doctor](doctor.md) reports, and the
    [glossary](../internals/glossary.md) explains the terms in them.
    Ids are never renamed, and `--only` and `--skip`
    take an id or a heading below. An error makes the exit code 1, as a warning does under
    `--strict`; info never does. Where several severities are listed, the usual one is first.
"""


def page() -> str:
    kinds = sorted(all_kinds().values())
    blocks = [paragraph(_INTRODUCTION)]
    for area, members in groupby(kinds, lambda kind: kind.id.partition(".")[0]):
        blocks += [f"## {area}", table(["Id", "Severity", "Cause", "Cure"], map(_row, members))]
    return document("Findings", blocks)


def _row(kind: Kind) -> list[str]:
    if not kind.cause.strip() or not kind.cure.strip():
        raise click.ClickException(f"{kind.id} needs a cause and a cure in its Kind.")
    if not kind.severities:
        raise click.ClickException(f"{kind.id} needs a severity in its Kind.")
    severity = ", ".join(kind.severities)
    if kind.is_routine:
        severity += " (only in JSON)"
    return [f"`{kind.id}`", severity, kind.cause, kind.cure]
