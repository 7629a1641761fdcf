"""`outl doctor`."""

import click

from outl_fs.api.doctor import Doctor
from outl_fs.api.here import folder_to_check, named_or_here
from outl_fs.cli.app import App, Command, complete_finding, complete_workspace
from outl_fs.cli.outcome import outcome_data
from outl_fs.cli.output import notify, print_json, print_table
from outl_fs.cli.progress import progress_bar
from outl_fs.cli.report import accepted_data, report_data
from outl_fs.cli.verdict import Request, print_checked
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.context import Options
from outl_fs.doctor.kinds import all_kinds, select_ids


@click.command(cls=Command)
@click.argument("path", required=False, shell_complete=complete_workspace)
@click.option("--all", "everywhere", is_flag=True, help="Check every folder this device knows.")
@click.option("--repair", is_flag=True, help="Back up, then apply the safe fixes.")
@click.option("--force", is_flag=True, help="With --repair: also the fixes held back as too big.")
@click.option(
    "--accept",
    multiple=True,
    metavar="ID",
    shell_complete=complete_finding,
    help="Accept the present findings of this id.",
)
@click.option(
    "--path", "globs", multiple=True, metavar="GLOB", help="With --accept: only at matching paths."
)
@click.option("-q", "--quiet", is_flag=True, help="Print only what needs a person.")
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@click.option(
    "--only",
    multiple=True,
    metavar="ID",
    shell_complete=complete_finding,
    help="Only this finding id or area, listed in full.",
)
@click.option(
    "--skip",
    multiple=True,
    metavar="ID",
    shell_complete=complete_finding,
    help="Leave out this finding id or area.",
)
@click.option("--ignore", multiple=True, metavar="GLOB", help="Say nothing of matching paths.")
@click.option("--no-cache", is_flag=True, help="Read everything again, trusting no earlier run.")
@click.option("--list-checks", is_flag=True, help="List the finding ids, and check nothing.")
@click.pass_obj
def doctor(
    app: App,
    path: str | None,
    everywhere: bool,
    repair: bool,
    force: bool,
    accept: tuple[str, ...],
    globs: tuple[str, ...],
    quiet: bool,
    strict: bool,
    only: tuple[str, ...],
    skip: tuple[str, ...],
    ignore: tuple[str, ...],
    no_cache: bool,
    list_checks: bool,
) -> int:
    """Check the folder at PATH, or else the one that you are in, and this device.

    Without --repair or --accept nothing is changed. Exits 1 if an error is found.
    """
    if list_checks:
        _list_checks(app)
        return 0
    if force and not repair:
        raise click.UsageError("--force goes with --repair.", click.get_current_context())
    if globs and not accept:
        raise click.UsageError("--path goes with --accept.", click.get_current_context())
    if accept and repair:
        raise click.UsageError("Run --accept first, then --repair.", click.get_current_context())
    ids = select_ids(only, skip)
    folder = None
    if path or app.workspace:
        if folder := app.find_folder(path):
            # Changes stay within what was named, and globs start from it.
            may_widen = not (repair or accept or ignore)
            folder = folder_to_check(DeviceStore(), folder, notify, may_widen=may_widen)
    elif not everywhere:
        folder = named_or_here(DeviceStore(), app.workspace if path is None else path, notify)
    # JSON lists paths in a finding's details, and a repair must not depend on what is shown.
    in_full = bool(only) and not app.as_json and not repair
    with progress_bar("Checking") as show:
        options = Options(
            ids, force, no_cache=no_cache, progress=show, ignore=ignore, in_full=in_full
        )
        run = Doctor(DeviceStore(), options, folder, everywhere)
        if accept:
            checked = run.accept(accept, globs)
        elif repair:
            checked = run.repair()
        else:
            checked = run.check()

    if app.as_json:
        data = report_data(checked.report, everywhere=everywhere)
        if checked.outcome:
            data["repair"] = outcome_data(checked.outcome)
        if accept:
            data["accepted"] = accepted_data(checked.accepted, everywhere=everywhere)
        print_json(data)
    else:
        print_checked(
            checked,
            Request(only, skip, ignore, everywhere, is_accepting=bool(accept), quiet=quiet),
        )
    return 1 if checked.has_failed(strict=strict) else 0


def _list_checks(app: App) -> None:
    if app.as_json:
        checks = [
            {"id": each.id, "meaning": each.cause, "cure": each.cure}
            for each in all_kinds().values()
        ]
        print_json({"checks": checks})
    else:
        print_table(["Id", "Meaning"], [[each.id, each.cause] for each in all_kinds().values()])
