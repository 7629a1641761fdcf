"""The examples in each command's help and in the reference. A group shows its first few."""

from collections.abc import Sequence

# By command, what each example does and the words that follow the command's name.
EXAMPLES: dict[str, dict[str, str]] = {
    "protect": {
        "Protect a vault": "~/vault",
        "Keep versions, but install nothing that runs by itself": "~/vault --no-schedule",
    },
    "doctor": {
        "Check the folder that you are in": "",
        "Fix what can safely be fixed": "~/vault --repair",
        "Say that you deleted those files on purpose": "~/vault --accept file.deleted",
    },
    "salvage": {
        "See what would come back": "~/vault --dry-run",
        "Bring it back": "~/vault",
        "Look in a backup of yours too": "~/vault --from /mnt/backup/vault",
    },
    "history list": {
        "List the versions of a note": "Plans.md",
        "List the files that were deleted in the last week": "~/vault --deleted --since 7d",
    },
    "history restore": {
        "Put a note back as it was yesterday": "Plans.md --at yesterday",
        "Write an earlier state of a vault somewhere else": "~/vault --at 2d --into ~/old",
    },
    "history search": {"Find text that a note once had": "ferns ~/vault"},
    "history show": {"Read the third version of a note": "Plans.md --version 3"},
    "history diff": {"See what has changed in two hours": "Plans.md --at 2h"},
    "history forget": {"Erase a note that held a password": "Passwords.md --confirm"},
    "conflicts list": {"List the conflict copies in a vault": "~/vault"},
    "conflicts resolve": {
        "Settle those that have one right answer": "--auto ~/vault",
        "Decide on each of the others": "~/vault",
        "Keep both versions of one note": "Plans.md --keep both",
    },
    "conflicts diff": {"Compare a note with its conflict copies": "Plans.md"},
    "rename": {
        "Rename a note": "Plans.md Roadmap.md",
        "See which names another system would refuse": "--portable ~/vault --dry-run",
    },
    "undo": {
        "Undo your latest command": "",
        "List the backups": "--list",
        "Undo one of them": "20260314T091205Z",
    },
    "maintenance status": {"See whether the checks are running": ""},
    "maintenance start": {
        "Check two folders once a day": "~/vault ~/papers --every daily",
        "Send alerts to your phone": "--notify https://ntfy.example.org/notes",
    },
    "maintenance test": {"See whether an alert reaches you": ""},
    "maintenance run": {"Run the scheduled check now": ""},
    "maintenance stop": {"End the scheduled checks": ""},
    "watch": {
        "Watch a vault until you press Ctrl-C": "~/vault",
        "Ask what its watcher has found": "--status ~/vault",
    },
    "init": {"Create a workspace": "~/notes"},
    "daily append": {
        "Add a line to today's journal": '"Watered the ferns"',
        "Add a task to tomorrow's": '--date tomorrow "TODO buy soil"',
    },
    "daily today": {"Read today's journal": ""},
    "daily get": {"Read yesterday's journal": "yesterday --no-create"},
    "daily range": {"Read a week": "--from 2026-04-20 --to 2026-04-26"},
    "search": {"Find a phrase": '"tall fern"'},
    "page list": {"List the pages with a tag": "--filter tag:plants"},
    "page get": {"Show a page, with the ids of its blocks": "garden"},
    "page create": {"Create a page": 'garden --title "The garden"'},
    "page update": {"Change a title": 'garden --title "Our garden"'},
    "page rename": {"Rename a page": "garden yard"},
    "page render": {"Print a page as Markdown": "garden"},
    "page delete": {"Move a page to the trash": "garden --confirm"},
    "page prop set": {"Set a property": "garden status=active"},
    "page prop get": {"Read a property": "garden status"},
    "page prop list": {"List a page's properties": "garden"},
    "page prop delete": {"Remove a property": "garden status"},
    "block append": {"Add a task to a page": '--page garden --text "TODO water"'},
    "block update": {"Replace a block's text": 'ID --text "Water on Fridays"'},
    "block toggle-todo": {"Take a task one step along": "ID"},
    "block append-tree": {
        "Add a block with a child": "--page garden --tree "
        """'{"text":"A","children":[{"text":"B"}]}'"""
    },
    "block insert": {"Add a block after another": '--after ID --text "Then the moss"'},
    "block get": {"Show one block": "ID"},
    "block tree": {"Show a block with its children": "ID"},
    "block move": {"Move a block under another": "ID --parent OTHER_ID"},
    "block delete": {"Move a block to the trash": "ID --confirm"},
    "block prop set": {"Set a property": "ID every=week"},
    "block prop get": {"Read a property": "ID every"},
    "block prop list": {"List a block's properties": "ID"},
    "block prop delete": {"Remove a property": "ID every"},
    "trash list": {"See what was deleted": ""},
    "trash restore": {"Bring one back, by the id in that list": "ID"},
    "reconcile": {"See what your edits would change": "--dry-run", "Import one page": "garden"},
    "workspace list": {"List the folders that this device looks after": ""},
    "workspace add": {"Add a folder to them": "~/vault"},
    "workspace set": {
        "Leave a subfolder out of every check": "ignore Archive -w ~/vault",
        "Use one workspace from any directory": "default on -w ~/notes",
    },
    "workspace info": {"Show a workspace's size": "-w ~/notes"},
    "workspace move": {"Move a workspace to another disk": "~/notes /mnt/disk/notes"},
    "workspace forget": {"Stop looking after a folder": "~/vault"},
    "name set": {"Name a folder": "garden -w ~/notes"},
    "name list": {"List the names": ""},
    "name remove": {"Remove a name": "garden"},
    "catalog log": {"See the latest changes to names and settings": ""},
    "catalog undo": {"Undo the last one": ""},
    "catalog export": {"Save them for another device": "> catalog.json"},
    "catalog import": {"Read them in there": "catalog.json"},
    "check new": {"Start a check of your own": "titles"},
    "check approve": {"Read it, and let it run": "titles"},
    "check list": {"See which checks may run": ""},
    "check reject": {"Stop one from running": "titles"},
    "device info": {"Show this device's identity": ""},
    "device list": {"List the workspaces that it has written in": ""},
    "device forget": {"See what dropping one would do": "~/old-notes --dry-run"},
    "restore": {"Undo one backup": "20260314T091205Z"},
    "registry claim": {"Claim a name for your workspace": "handbook"},
    "registry url": {"Print the address to share": ""},
    "registry resolve": {"Look up an address": "https://notes.example.org/handbook"},
    "registry list": {"List your names": "--server https://notes.example.org"},
    "registry whoami": {"Show your key": ""},
    "registry publish": {"Say where to clone it": "--git https://example.org/notes.git"},
    "registry retarget": {"Point a name at another workspace": "handbook -w ~/notes"},
    "registry transfer": {"Offer a name to someone": "handbook KEY"},
    "registry accept": {"Keep a name that was offered to you": "handbook"},
    "registry decline": {"Send it back": "handbook"},
    "registry deactivate": {"Take a name out of use": "handbook"},
    "registry move": {"Move to another registry": "--to https://new.example.org"},
    "registry serve": {"Serve on this machine": "--database dbname=outl --listen 127.0.0.1:8080"},
    "registry grant": {"Let a member use a hostname": "a.example.org KEY --database dbname=outl"},
    "registry admit": {"Let a member claim names": "KEY --database dbname=outl"},
    "registry owners": {"List every name with its owner": "--database dbname=outl"},
    "registry reserve": {"Keep a name free": "payroll --database dbname=outl"},
    "registry reassign": {"Give a name to a new key": "handbook KEY --database dbname=outl"},
    "registry allow": {"Trust another registry": "https://example.org --database dbname=outl"},
    "registry configure": {"Stop all changes": "--changes off --database dbname=outl"},
    "registry load": {"Load existing names": "names.jsonl --database dbname=outl"},
    "help": {"Read about one command": "history restore"},
}
_FOR_THE_PROGRAM = ("protect", "doctor", "salvage", "help")
_FOR_A_GROUP = 3


def examples_of(command: str) -> list[tuple[str, str]]:
    """What each does, and its whole line. `command` is such as "page get", or "" for `outl`."""
    if command in EXAMPLES:
        return _written_out(command)
    below: Sequence[str] = _FOR_THE_PROGRAM
    if command:
        below = [each for each in EXAMPLES if each.startswith(f"{command} ")][:_FOR_A_GROUP]
    return [_written_out(each)[0] for each in below]


def _written_out(command: str) -> list[tuple[str, str]]:
    return [(does, f"outl {command} {rest}".rstrip()) for does, rest in EXAMPLES[command].items()]
