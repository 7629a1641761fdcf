"""Following a file that was renamed by copying, as sync tools do, or renamed and edited at once."""

from outl_fs.history import rules, scope
from outl_fs.history.model import File, Version
from outl_fs.history.store import HistoryStore
from outl_fs.history.text import Text

_MOST_CANDIDATES = 50


class RenameFinder:
    """Matches the new files of one scan with those that went."""

    def __init__(self, history: HistoryStore, gone: list[File]) -> None:
        self._history = history
        self._gone = {file.id: file for file in gone}
        self._by_content: dict[object, list[File]] = {}
        self._by_name: dict[str, list[File]] = {}
        for file in gone:
            version = history.version(file.latest)
            self._by_content.setdefault(_content_key(version), []).append(file)
            self._by_name.setdefault(scope.name_of(file.path), []).append(file)

    def origin_of(self, new: Text) -> File | None:
        if not self._gone or new.version.size == 0:
            return None
        namesakes = self._waiting(self._by_name.get(scope.name_of(new.version.path), []))
        twins = self._waiting(self._by_content.get(_content_key(new.version), []))
        if twins:
            return self._gone.pop(next((f for f in twins if f in namesakes), twins[0]).id)
        if not new.version.is_text:
            same_size = [file for file in namesakes if file.state.size == new.version.size]
            return self._gone.pop(same_size[0].id) if same_size else None
        # Among many, a note that only resembles another may just share its template.
        is_few = len(self._gone) < rules.A_FEW_FILES
        for file in [*namesakes, *(self._gone.values() if is_few else ())]:
            old = self._history.text(self._history.version(file.latest))
            if rules.resembles(old, new) and rules.resembles(new, old):
                return self._gone.pop(file.id)
        return None

    def _waiting(self, files: list[File]) -> list[File]:
        # Matched ones are dropped from the end, so that many equal files cost linear time.
        while files and files[-1].id not in self._gone:
            files.pop()
        return [file for file in files[-_MOST_CANDIDATES:][::-1] if file.id in self._gone]

    def unmatched(self) -> list[File]:
        return list(self._gone.values())


def _content_key(version: Version) -> object:
    return version.hash or (version.size, version.mtime_ns)
