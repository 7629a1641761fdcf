"""The check for `remind::` rules that outl's apps cannot follow."""

import json
from collections.abc import Iterator
from functools import partial

from outl_fs.doctor.checks.logs.wording import quoted
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Check, Finding, Kind, Severity
from outl_fs.outline.model import Node, page_id_of
from outl_fs.outline.pages import file_stem, slug_of, slug_problem
from outl_fs.outline.reminders import KEY, RuleProblem, rule_problem
from outl_fs.system.text import shell_arguments, shell_word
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


def check_reminders(folder: FolderContext) -> Iterator[Finding]:
    index = folder.index
    for node_id in index.search_changed("bad-reminders", partial(_with_bad_rules, index)):
        node = index.node(node_id)
        page = index.node(page_id_of(index, node_id) or "")
        slug = slug_of(page) if page else None
        if node is None or page is None or slug is None:
            continue  # It is in the trash, or on no page.
        for key, rule, problem in _bad_rules(node):
            outcome = "is followed only in part" if problem.still_fires else "will never fire"
            yield BAD_REMINDER.finding(
                f"the reminder {quoted(rule)} on {slug} {outcome}: {problem.reason}",
                path=None if slug_problem(slug) else f"{file_stem(page)}.md",
                hint=_hint(folder, node, key, problem),
                details={"page": slug, "block": node.id, "rule": rule},
                subject=f"{node.id} {key} {rule}",
            )


def _hint(folder: FolderContext, node: Node, key: str, problem: RuleProblem) -> str:
    def command(verb: str, argument: str) -> str:
        slug = slug_of(node)
        if slug is None:
            return folder.command(f"block prop {verb} {node.id} {shell_word(argument)}")
        return folder.command(f"page prop {verb} {shell_arguments(slug, argument)}")

    write = command("set", f"{KEY}={problem.corrected}")
    if problem.still_fires:
        return f"{write} writes the rule that outl follows."
    if key == KEY:
        return f"Give it the rule that you meant, such as with {write}."
    remove = command("delete", key)
    if KEY in node.properties:
        return f"It has a `{KEY}::` too, and can have only one. {remove} removes this one."
    return f"Give it the rule that you meant, such as with {write}, then run {remove}."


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
        if rule is None:
            continue
        problem = rule_problem(rule)
        if key != KEY:
            # outl shows a key in any case as a reminder, but schedules only this spelling.
            corrected = problem.corrected if problem else " ".join(rule.split())
            problem = RuleProblem(f"its key is {key}, and outl needs {KEY}", False, corrected)
        if problem:
            yield key, rule, problem


CHECKS = (Check("Pages", check_reminders, (BAD_REMINDER,)),)
