"""The finding for a folder that sync no longer carries, shared by Syncthing and git."""

from outl_fs.doctor.accepting import accept_command
from outl_fs.doctor.context import FolderContext
from outl_fs.doctor.findings import Finding, Kind, Severity
from outl_fs.system.times import DAY

WEEK = 7 * DAY

STALLED = Kind(
    "sync.stalled",
    severities=(Severity.WARN,),
    many="things are holding up sync",
    cause="Syncthing has paused or stopped the folder, fails on some items, has not seen a device "
    "for a week, or has not run for a day. Or git has commits unpushed for a week, or an "
    "unfinished merge or rebase.",
    cure="Set it going again, as the hint says.",
)


def stalled(
    folder: FolderContext, provider: str, reason: str, message: str, advice: str, **details: object
) -> Finding:
    """Accepting it lasts until a detail changes, other than a count or the folder's place."""
    lasting = {name: value for name, value in details.items() if name not in ("count", "marker")}
    return STALLED.finding(
        message,
        hint=f"{advice} If that is as it should be: {accept_command(folder, STALLED)}.",
        details={"provider": provider, "reason": reason, **details},
        subject=f"{provider} {reason} {lasting}",
    )
