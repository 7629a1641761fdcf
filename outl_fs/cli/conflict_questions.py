"""Showing the two sides of a conflict, and the questions of `outl conflicts resolve`."""

import click

from outl_fs.cli.output import notify, print_diff, say
from outl_fs.conflicts.authors import Authors, authors_of
from outl_fs.conflicts.difference import Difference, Side
from outl_fs.conflicts.finder import Conflict
from outl_fs.conflicts.plan import ConflictPlan
from outl_fs.conflicts.settle import Choice
from outl_fs.conflicts.walkthrough import Question, Walkthrough
from outl_fs.errors import OutlError
from outl_fs.system.text import counted, size_text
from outl_fs.system.times import local_text

_LETTERS = {Choice.ORIGINAL: "o", Choice.COPY: "c", Choice.BOTH: "b", Choice.MERGE: "m"}
_LABELS = {
    Choice.ORIGINAL: "keep only the original (-)",
    Choice.COPY: "keep only the copy (+)",
    Choice.BOTH: "keep them as two separate files",
    Choice.MERGE: "merge them into one file",
}
_LABELS_IN_A_MERGE = _LABELS | {
    Choice.ORIGINAL: "merge, with the original's wording (-) where they disagree",
    Choice.COPY: "merge, with the copy's wording (+) where they disagree",
    Choice.MERGE: "merge, and write those places yourself",
}
_LABELS_FOR_MARKERS = _LABELS_IN_A_MERGE | {
    Choice.ORIGINAL: "take the upper side (-) where they disagree",
    Choice.COPY: "take the lower side (+) where they disagree",
}


def describe_sides(conflict: Conflict | None, difference: Difference) -> list[str]:
    """When each side was written and by which device, as far as that is known."""
    original, copy, _ = difference
    if conflict is None:
        return ["It has git's conflict markers: - is their upper side, and + the lower."]
    is_own = original.path == conflict.original
    authors = authors_of(conflict) if is_own else Authors(copy=authors_of(conflict).copy)
    first = f"  - original  {_facts(original, copy, authors.original)}"
    lines = [first, f"  + copy      {_facts(copy, original, authors.copy)}"]
    if not is_own:
        lines.append(f"  {conflict.original.name} is gone, so its first copy stands for it.")
    return lines


def _facts(side: Side, other: Side, author: str | None) -> str:
    if side.modified is None:
        return f"{side.path.name}  (missing)"
    facts = [local_text(side.modified)]
    if other.modified is not None and side.modified != other.modified:
        facts.append("newer" if side.modified > other.modified else "older")
    if author:
        facts.append(f"from {author}")
    if side.size is not None:
        facts.append(size_text(side.size))
    return f"{side.path.name}  ({', '.join(facts)})"


def show_difference(heading: list[str], difference: Difference) -> None:
    for line in heading:
        say(line)
    if difference.lines:
        print_diff(difference.lines, heading=heading, paged=True)
    elif difference.original.sha256 and difference.original.sha256 == difference.copy.sha256:
        say("They are identical.")
    else:
        for side in (difference.original, difference.copy):
            if side.size is not None:
                say(f"  {counted(side.size, 'byte')}  sha256 {side.sha256}  {side.path.name}")


def ask_and_plan(walkthrough: Walkthrough, *, dry_run: bool) -> ConflictPlan:
    """Ctrl-C ends the questions, and the answers so far still count."""
    notify([str(refusal) for refusal in walkthrough.refusals])
    try:
        _ask_about_each(walkthrough)
    except (click.Abort, KeyboardInterrupt):
        say()
        plan = walkthrough.plan(dry_run=dry_run, may_edit=False)
        plan.was_interrupted = True
        return plan
    return walkthrough.plan(dry_run=dry_run)


def _ask_about_each(walkthrough: Walkthrough) -> None:
    if sure := walkthrough.needing_no_choice:
        files = counted(len(sure), "file")
        say(f"{files} can be settled with no choice to make: the versions agree, or merge cleanly.")
        if click.confirm("Settle those, and ask only about the rest?", default=True):
            walkthrough.accept_sure_merges()
    for number, question in enumerate(walkthrough.questions, 1):
        if walkthrough.must_wait(question):
            notify([f"{question.path} will change, so its other conflict waits for the next run"])
            continue
        try:
            difference = question.difference
        except (OSError, OutlError) as error:
            notify([str(error)])
            continue
        heading = [f"{number} of {len(walkthrough.questions)}: {question.path}"]
        heading += describe_sides(question.sides.conflict if question.sides else None, difference)
        say()
        show_difference(heading, difference)
        if not _ask(walkthrough, question):
            return


def _labels(question: Question) -> dict[Choice, str]:
    if question.sides is None:
        return _LABELS_FOR_MARKERS
    if question.choices == [Choice.COPY]:
        return {Choice.COPY: "bring the note back from this copy"}
    return _LABELS_IN_A_MERGE if question.draft else _LABELS


def _ask(walkthrough: Walkthrough, question: Question) -> bool:
    """Ask until an answer is taken. False if the person wants to stop."""
    choices = {_LETTERS[choice]: choice for choice in question.choices}
    for letter, choice in choices.items():
        say(f"  [{letter}] {_labels(question)[choice]}")
    say("  [s] skip it    [q] stop here, and carry out the answers so far")
    letters = click.Choice([*choices, "s", "q"], case_sensitive=False)
    while True:
        answer: str = click.prompt("Which", "s", type=letters, show_choices=False)
        try:
            if answer in choices:
                walkthrough.answer(question, choices[answer])
        except OutlError as error:
            notify([str(error)])
        else:
            return answer != "q"
