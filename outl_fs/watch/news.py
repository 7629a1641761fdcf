"""Which findings are news. Nothing here touches the disk."""

from collections.abc import Callable, Iterator, Sequence

from outl_fs.doctor.findings import INCOMPLETE, Finding, Severity

_GAPS = (INCOMPLETE.id, "workspace.offline", "log.unreadable")


def _key(finding: Finding) -> tuple[object, ...]:
    return finding.id, finding.path, finding.details.get("line")


def _is_worse(now: Finding, before: Finding) -> bool:
    count, earlier = now.details.get("count"), before.details.get("count")
    has_grown = isinstance(count, int) and isinstance(earlier, int) and count > earlier
    return has_grown or (now.severity, before.severity) == (Severity.ERROR, Severity.WARN)


class Standing:
    """The findings that have been reported and have not cleared."""

    def __init__(self) -> None:
        self._findings: dict[tuple[object, ...], Finding] = {}

    def __iter__(self) -> Iterator[Finding]:
        return iter(self._findings.values())

    def update(
        self, findings: Sequence[Finding], has_settled: Callable[[Finding], bool]
    ) -> list[tuple[str, Finding]]:
        """Each `finding` that is new or worse, and each that has `cleared`."""
        current, news = {_key(each): each for each in findings}, []
        gaps = {each.id for each in findings}.intersection(_GAPS)
        for key, before in list(self._findings.items()):
            # What could not be looked at has not cleared.
            is_unknown = before.id not in _GAPS and (
                gaps - {"log.unreadable"} or (gaps and before.id.startswith("log."))
            )
            if key not in current and not is_unknown and has_settled(before):
                news.append(("cleared", self._findings.pop(key)))
        for key, now in current.items():
            if has_settled(now):
                if key not in self._findings or _is_worse(now, self._findings[key]):
                    news.append(("finding", now))
                self._findings[key] = now
        return news
