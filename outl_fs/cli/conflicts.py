"""`outl conflicts`: the group, `list` and `diff`."""

import click

from outl_fs.cli.app import App, Group, shared_options
from outl_fs.cli.conflict_views import conflict_data, folder_to_search, print_difference, summary
from outl_fs.cli.output import print_json, say
from outl_fs.cli.resolve import resolve
from outl_fs.conflicts.difference import difference_of
from outl_fs.conflicts.finder import Conflict, ConflictFinder
from outl_fs.conflicts.judge import REDUNDANT
from outl_fs.device.store import DeviceStore
from outl_fs.sync.relation import Relation
from outl_fs.system.text import counted, shell_word


@click.group(cls=Group, params=shared_options())
def conflicts() -> None:
    """List, compare and settle the conflict copies in any folder."""


conflicts.add_command(resolve)


@conflicts.command("list")
@click.argument("path", required=False)
@click.option("--ignore", multiple=True, metavar="GLOB", help="Leave out what matches.")
@click.pass_obj
def list_copies(app: App, path: str | None, ignore: tuple[str, ...]) -> None:
    """List the copies under PATH by original, with provider, date and relation."""
    root = folder_to_search(app, path)
    with ConflictFinder(DeviceStore()) as survey:
        found = survey.under(root, ignore)
    root = root.resolve()
    groups: dict[str, list[Conflict]] = {}
    for conflict in found:
        groups.setdefault(conflict.original.relative_to(root).as_posix(), []).append(conflict)
    if app.as_json:
        listed = [
            {"original": original, "copies": [conflict_data(each, root) for each in copies]}
            for original, copies in groups.items()
        ]
        print_json({"root": root, "groups": listed, "count": len(found)})
        return
    for original, copies in groups.items():
        say(original if copies[0].copy.recognised.sibling else f"{original} (missing)")
        for each in copies:
            colour = "green" if each.relation in REDUNDANT else "yellow"
            say(summary(each), mark=f"  {each.relation:<10} ", colour=colour)
    say(f"{counted(len(found), 'conflict copy', 'conflict copies')} in {root}.")
    if any(each.relation is Relation.CONTAINED for each in found):
        say("A contained copy adds nothing, but what it lacks may have been deleted on purpose.")
    if any(each.relation in REDUNDANT for each in found):
        command = f"outl conflicts resolve --redundant {shell_word(root)}"
        say(f"To retire the identical and contained ones: {command}")


@conflicts.command()
@click.argument("copy")
@click.pass_obj
def diff(app: App, copy: str) -> None:
    """Show how COPY differs from its original."""
    with ConflictFinder(DeviceStore()) as survey:
        [conflict] = survey.named([copy])
    difference = difference_of(conflict)
    if app.as_json:
        sides = {"original": difference.original._asdict(), "copy": difference.copy._asdict()}
        print_json({**sides, "relation": conflict.relation, "diff": difference.lines})
    else:
        print_difference(conflict, difference)
