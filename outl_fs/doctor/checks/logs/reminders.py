"""The check for `remind::` rules that outl's apps cannot follow."""

import json
from collections.abc import Iterator
from functools import partial

from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.outline.model import Node, page_id_of
from outl_fs.outline.pages import file_stem, slug_of, slug_problem
from outl_fs.outline.reminders import KEY, RuleProblem, rule_problem
from outl_fs.system.text import shell_word
from outl_fs.workspace.index.tables import Index

BAD_REMINDER = Kind(
    "page.bad-reminder",
    severities=(Severity.WARN,),
    many="reminders will not fire as written",
    cause="A `remind::` rule is not one that outl's apps can read, so they ignore it, "
    "or a part of it.",
    cure="`outl block prop set ID remind=RULE` replaces it. A rule is a time, then any of "
    "`every`, `until` and `max`, as in `3pm every 1h until DONE max 5`.",
)
_LONGEST_QUOTE = 80


def check_reminders(folder: FolderContext) -> Iterator[Finding]:
    index = folder.index
    for node_id in index.search_changed("bad-reminders", partial(_with_bad_rules, index)):
        node = index.node(node_id)
        page = index.node(page_id_of(index, node_id) or "")
        slug = slug_of(page) if page else None
        if node is None or page is None or slug is None:
            continue  # It is in the trash, or on no page.
        for key, rule, problem in _bad_rules(node):
            target = f"block prop set {node.id}"
            if node.id == page.id:
                separator = "-- " if slug.startswith("-") else ""
                target = f"page prop set {separator}{shell_word(slug)}"
            command = folder.command(f"{target} {shell_word(f'{key}={problem.corrected}')}")
            if problem.still_fires:
                outcome = "is followed only in part"
                hint = f"{command} writes the rule that outl follows."
            else:
                outcome = "will never fire"
                hint = f"Give it the rule that you meant, such as with {command}."
            quoted = rule if len(rule) <= _LONGEST_QUOTE else f"{rule[:_LONGEST_QUOTE]}..."
            yield BAD_REMINDER.finding(
                f'the reminder "{quoted}" on {slug} {outcome}: {problem.reason}',
                path=None if slug_problem(slug) else f"{file_stem(page)}.md",
                hint=hint,
                details={"page": slug, "block": node.id, "rule": rule},
                subject=f"{node.id} {key} {rule}",
            )


def _with_bad_rules(index: Index, among: set[str] | None) -> list[str]:
    """Of these nodes, or with None of all."""
    query, values = "SELECT id FROM nodes WHERE properties LIKE ?", [f'%"{KEY}"%']
    if among is not None:
        query += " AND id IN (SELECT value FROM json_each(?))"
        values.append(json.dumps([*among]))
    nodes = [index.node(node_id) for (node_id,) in index.database.execute(query, values)]
    return sorted(node.id for node in nodes if node and any(_bad_rules(node)))


def _bad_rules(node: Node) -> Iterator[tuple[str, str, RuleProblem]]:
    for key in node.properties:
        rule = node.text_property(key) if key.lower() == KEY else None
        if rule is not None and (problem := rule_problem(rule)):
            yield key, rule, problem


CHECKS = (Check("Pages", check_reminders, (BAD_REMINDER,)),)
