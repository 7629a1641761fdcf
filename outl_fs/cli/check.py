"""`outl check`."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from outl_fs.api.catalog import current_entry
from outl_fs.api.checks import CustomChecks, scaffold
from outl_fs.catalog.approvals import Status
from outl_fs.catalog.database import Catalog
from outl_fs.cli.app import App, Group, shared_options
from outl_fs.cli.output import answer, notify, print_json, print_table, say
from outl_fs.device.store import DeviceStore
from outl_fs.doctor.custom.code import Code
from outl_fs.errors import OutlError
from outl_fs.system.console import is_terminal
from outl_fs.system.text import counted, shell_word
from outl_fs.workspace.layout import Layout


@click.group(cls=Group, params=shared_options())
def check() -> None:
    """Write and approve a workspace's own checks."""


def _root(app: App) -> Path:
    layout = Layout(app.require_folder())
    layout.require_workspace()
    return layout.root


def _checks(app: App) -> CustomChecks:
    root, catalog = _root(app), Catalog(DeviceStore())
    return CustomChecks(catalog, current_entry(catalog, app.workspace, notify), root)


@check.command()
@click.argument("name")
@click.pass_obj
def new(app: App, name: str) -> None:
    """Start a check from a working example."""
    root = _root(app)
    entry_point = scaffold(root, name)
    lines = [
        f"Wrote {entry_point}.",
        f"Edit it, then let the doctor run it: outl -w {shell_word(root)} check approve {name}",
    ]
    answer(app, {"name": name, "path": entry_point}, lines)


@check.command("list")
@click.pass_obj
def list_checks(app: App) -> None:
    """List the checks, as pending, approved, changed or rejected."""
    checks = [
        {
            "name": name,
            "status": status,
            "hash": code.digest if code else None,
            "problem": str(problem) if problem else None,
        }
        for name, status, code, problem, _ in _checks(app).all()
    ]
    if app.as_json:
        print_json({"checks": checks})
    elif checks:
        rows = [[each[key] or "-" for key in ("name", "status", "problem")] for each in checks]
        print_table(["Name", "Status", "Problem"], rows)
    else:
        say("No checks yet. Start one with `outl check new NAME`.", err=True)


@check.command()
@click.argument("name")
@click.option("--confirm", is_flag=True, help="Approve without asking.")
@click.option("--hash", "expected", metavar="HASH", help="Only if the code still has this hash.")
@click.pass_obj
def approve(app: App, name: str, confirm: bool, expected: str | None) -> int:
    """Show a check's code, and let this device run it as you."""
    checks = _checks(app)
    code = checks.read(name, expected)
    if not app.as_json:
        for line in _listing(code):
            say(line)
    if not confirm:
        if app.as_json or not (is_terminal(sys.stdin) and is_terminal(sys.stdout)):
            message = f"`{name}` would run with all your rights, and there is no terminal to ask on"
            hint = f"Read its code, then add --confirm --hash {code.digest}"
            raise OutlError("CONFIRM_REQUIRED", message, hint)
        if not click.confirm(f"Let `{name}` run on this device, with all your rights?"):
            say("Nothing was changed.")
            return 1
    checks.approve(name, code)
    data = {"name": name, "ref": checks.entry.ref, "status": Status.APPROVED, "hash": code.digest}
    answer(app, data, [f"Approved `{name}` on this device, until any of its files changes."])
    return 0


def _listing(code: Code) -> Iterator[str]:
    """Every line is numbered, so that none can pass for a heading."""
    for path, content, is_executable, _ in code.members:
        if content is None:
            yield f"== {_made_visible(path)}/"
            continue
        size = counted(len(content), "byte")
        yield f"== {_made_visible(path)} ({size}{', executable' if is_executable else ''})"
        lines = content.decode(errors="surrogateescape").removesuffix("\n").split("\n")
        for number, line in enumerate(lines if content else (), 1):
            yield f"{number:>5} | {_made_visible(line)}"
    yield f"Hash: {code.digest}"


def _made_visible(text: str) -> str:
    """Name each unprintable character. A backslash escape would read as part of the code."""
    return "".join(each if each.isprintable() else _name_of(ord(each)) for each in text)


def _name_of(point: int) -> str:
    if 0xDC80 <= point <= 0xDCFF:
        return f"<0x{point - 0xDC00:02X}>"
    if point == ord("\t"):
        return "<TAB>"
    return f"<U+{point:04X}>"


@check.command()
@click.argument("name")
@click.pass_obj
def reject(app: App, name: str) -> None:
    """Stop this device from running a check. Its files stay."""
    checks = _checks(app)
    checks.reject(name)
    data = {"name": name, "ref": checks.entry.ref, "status": Status.REJECTED}
    answer(app, data, [f"Rejected `{name}`. This device will not run it."])
