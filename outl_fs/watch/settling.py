"""Whether the files behind a finding have stopped changing, so that it can be reported."""

import math
from collections.abc import Iterable

from outl_fs.doctor.findings import INCOMPLETE, Finding
from outl_fs.watch.polling import EVERYTHING

SETTLE_SECONDS = 0.7
# A loss of many files that has not grown for this long is told, though other files keep changing.
_STEADY_SECONDS = 2.5

_Extent = tuple[str, object, object]


def _extent(finding: Finding) -> _Extent | None:
    """Of a finding about many files, which a transfer under way would change."""
    count = finding.details.get("count")
    if finding.id.startswith("file.") and count not in (None, 1):
        return finding.id, finding.details.get("first"), count
    return None


class Settling:
    def __init__(self) -> None:
        self._unsettled: dict[str, float] = {}  # When each path last changed.
        self._steady_since: dict[_Extent, float] = {}
        self._check_started_at = 0.0

    @property
    def settles_at(self) -> float:
        """When the latest change will have settled. Never, if none is waiting to."""
        return max(self._unsettled.values(), default=math.inf) + SETTLE_SECONDS

    def note_changes(self, paths: Iterable[str], now: float) -> None:
        self._unsettled |= dict.fromkeys(paths, now)

    def begin_check(self, now: float) -> None:
        self._check_started_at = now
        self._unsettled = {
            path: at for path, at in self._unsettled.items() if at > now - SETTLE_SECONDS
        }

    def note_findings(self, findings: Iterable[Finding]) -> None:
        self._steady_since = {
            extent: self._steady_since.get(extent, self._check_started_at)
            for extent in map(_extent, findings)
            if extent
        }

    def has_settled(self, finding: Finding) -> bool:
        """If not, another check is on its way."""
        if finding.id == INCOMPLETE.id:
            return True
        if extent := _extent(finding):
            steady_for = self._check_started_at - self._steady_since.get(extent, math.inf)
            return not self._unsettled or steady_for >= _STEADY_SECONDS
        if EVERYTHING in self._unsettled or finding.id == "workspace.offline":
            return not self._unsettled
        if finding.id.startswith("log."):
            # Ops that one log lacks may be arriving in another.
            return self.have_logs_settled()
        return finding.path not in self._unsettled

    def have_logs_settled(self) -> bool:
        return not any(path.partition("/")[0] in ("ops", EVERYTHING) for path in self._unsettled)
