"""`outl device`."""

import click

from outl_fs.api.device import device_info, plan_forget
from outl_fs.cli.app import App, Group, shared_options
from outl_fs.cli.outcome import conclude
from outl_fs.cli.output import answer, field_lines, print_json, print_table, say
from outl_fs.device import gc
from outl_fs.device.store import DeviceStore
from outl_fs.repair.engine import carry_out


@click.group(cls=Group, params=shared_options())
def device() -> None:
    """Show this device's identity and its bindings."""


@device.command()
@click.pass_obj
def info(app: App) -> None:
    """Show this device's identity, and its actor in the workspace. Mints nothing."""
    data = device_info(DeviceStore(), app.find_folder())._asdict()
    answer(app, data, field_lines(data))


@device.command("list")
@click.pass_obj
def list_bindings(app: App) -> None:
    """List every binding, with what a repair would make of it and why."""
    store = DeviceStore()
    bindings = [
        {
            "file": store.path_of(binding.name),
            "root": binding.root,
            "actor": binding.actor,
            "verdict": judgement.verdict,
            "reason": judgement.reason,
        }
        for binding, judgement in gc.survey(store)
    ]
    if app.as_json:
        print_json({"device_dir": store.directory, "bindings": bindings})
    elif not bindings:
        say(f"No bindings in {store.directory}.", err=True)
    else:
        rows = [
            [
                each["verdict"] or "-",
                each["root"] or f"({each['file']})",
                each["actor"] or "-",
                each["reason"] or "-",
            ]
            for each in bindings
        ]
        print_table(["Verdict", "Root", "Actor", "Reason"], rows)


@device.command()
@click.argument("binding", required=False)
@click.option("--dry-run", is_flag=True, help="Say what would be dropped, and change nothing.")
@click.pass_obj
def forget(app: App, binding: str | None, dry_run: bool) -> int:
    """Back up and drop one binding. The folder is not touched.

    BINDING is a root, an actor or a file from `outl device list`. Default: the -w workspace.
    """
    target = binding or app.workspace
    if not target:
        raise click.UsageError("Name the binding to drop.", click.get_current_context())
    store = DeviceStore()
    repair = plan_forget(store, target)
    if dry_run:
        data = {"dry_run": True, "repairable": [repair.description]}
        answer(app, data, [f"Would back up, then {repair.description}."])
        return 0
    return conclude(app, carry_out(store, [repair], "device forget"))
