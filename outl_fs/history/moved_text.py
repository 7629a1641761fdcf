"""Finding out whether text that left one note has turned up in another."""

from collections import Counter
from collections.abc import Collection

from outl_fs.history import rules, scope
from outl_fs.history.explaining import Suspect
from outl_fs.history.model import Event, Form, Loss, LossKind, Version
from outl_fs.history.store import HistoryStore
from outl_fs.history.text import Unit
from outl_fs.system.times import DAY

_MOST_EARLIER_VERSIONS = 50
_MOST_RECHECKED_LOSSES = 50
_SAMPLED_UNITS = 200
_NOTES_SHARING_A_TEMPLATE = 3


class MovedTextFinder:
    """Is told of the versions that one scan records, and looks for lost text in them."""

    def __init__(self, history: HistoryStore, now: float) -> None:
        self._history, self._now = history, now
        self._destinations: list[Version] = []  # The versions in which text may have arrived.

    def add_version(self, version: Version) -> None:
        if _can_receive_text(version):
            self._destinations.append(version)

    def without_moved_text(self, suspects: list[Suspect]) -> list[Suspect]:
        """Take from each suspect the text that another note has gained."""
        deletions = [each for each in suspects if each.loss.kind is LossKind.DELETED]
        deletions = [each for each in deletions if not self._has_a_copy(each.loss.good)]
        edits = [each for each in suspects if each.loss.kind is not LossKind.DELETED]
        if not deletions and not any(each.lost for each in edits):
            return edits
        destinations = [*self._destinations, *self._earlier_destinations()]
        if destinations:
            deletions = self._with_sample_of_text(deletions)
        wanted = {unit for each in (*edits, *deletions) for unit in each.lost}
        arrived_at = self._arrival_times(destinations, wanted)
        kept = []
        for suspect in (*edits, *deletions):
            # Text that another note had before this one did was not moved there.
            since = suspect.loss.good.at
            lost = {unit for unit in suspect.lost if arrived_at.get(unit, 0) <= since}
            may_stay_behind = len(suspect.lost) / 2 if suspect.loss.kind is LossKind.DELETED else 0
            if not suspect.lost or len(lost) > may_stay_behind:
                kept.append(suspect._replace(lost=lost))
        return kept

    def losses_now_found(self, accepted: Collection[str]) -> list[Loss]:
        """Earlier losses whose text this scan found: a paste can come a while after its cut."""
        copied = self._deletions_now_copied()
        if not self._destinations:
            return copied
        history = self._history
        kinds = "('doubled', 'garbled', 'damaged', 'zeroed', 'returned')"
        newest = f"""SELECT id FROM losses WHERE at < ? AND kind NOT IN {kinds}
            ORDER BY id DESC LIMIT {_MOST_RECHECKED_LOSSES}"""
        losses = history.losses(f"id IN ({newest})", self._now)
        standing = [loss for loss in losses if loss not in copied and loss.key not in accepted]
        lost = {loss: self._units_lost(loss) for loss in standing}
        counts = Counter(unit for units in lost.values() for unit in units)
        arrived = self._arrival_times(self._destinations, set(counts)).keys()
        found = []
        for loss, units in lost.items():
            if loss.kind is LossKind.DELETED:
                units = _without_template(units, counts)
            if units and rules.is_mostly_back(units, units - arrived):
                found.append(loss)
        return [*copied, *found]

    def _deletions_now_copied(self) -> list[Loss]:
        query = """SELECT losses.id FROM losses JOIN versions AS good ON good.id = losses.good
            JOIN versions AS copy ON copy.hash = good.hash AND copy.at = ? AND copy.id > good.id
            WHERE kind = 'deleted' AND losses.at < copy.at"""
        losses = self._history.losses(f"id IN ({query})", self._now)
        return [loss for loss in losses if self._has_a_copy(loss.good)]

    def _has_a_copy(self, version: Version) -> bool:
        """Whether a file with the same bytes is still in the folder."""
        for copy in self._history.versions("hash = ? ORDER BY id DESC LIMIT 20", version.hash):
            if self._history.file(copy.file).latest == copy.id and scope.can_raise_alarm(copy.path):
                return True
        return False

    def _with_sample_of_text(self, deletions: list[Suspect]) -> list[Suspect]:
        samples: list[set[Unit]] = []
        for suspect in deletions:
            text = self._history.text(suspect.loss.good)
            units: list[Unit] = [*dict.fromkeys(text.pairs)]
            if not text.has_words:
                units = [*dict.fromkeys(text.lines)]
            samples.append(set(units[:: len(units) // _SAMPLED_UNITS + 1]))
        counts = Counter(unit for sample in samples for unit in sample)
        return [
            suspect._replace(lost=_without_template(sample, counts))
            for suspect, sample in zip(deletions, samples, strict=True)
        ]

    def _earlier_destinations(self) -> list[Version]:
        """Text is often pasted into one note a while before it is cut from the other."""
        oldest = max(self._now - DAY, self._history.recall("first_at") or 0)
        found: list[Version] = []
        for version in self._history.versions("1 ORDER BY id DESC"):
            if version.at <= oldest or len(found) == _MOST_EARLIER_VERSIONS:
                break
            is_written = version.event in (Event.ADDED, Event.CHANGED)
            if version.at < self._now and is_written and _can_receive_text(version):
                found.append(version)
        return found

    def _arrival_times(self, destinations: list[Version], wanted: set[Unit]) -> dict[Unit, float]:
        """When each wanted unit last arrived in a note that still has it."""
        if not wanted:
            return {}
        history = self._history
        measures = {isinstance(unit, str) for unit in wanted}
        arrived_at: dict[Unit, float] = {}
        for version in destinations:
            file = history.file(version.file)
            if file.is_gone:
                continue
            text = history.text(version)
            condition = "file = ? AND id < ? ORDER BY id DESC LIMIT 1"
            previous = next(history.versions(condition, version.file, version.id), None)
            for by_words in measures:
                found = wanted & text.units(by_words)
                if found and previous:
                    found -= history.text(previous).units(by_words)
                if found and file.latest != version.id:
                    found &= history.text(history.version(file.latest)).units(by_words)
                for unit in found:
                    arrived_at[unit] = max(arrived_at.get(unit, 0), version.at)
        return arrived_at

    def _units_lost(self, loss: Loss) -> set[Unit]:
        if loss.good.form is Form.OTHER:
            return set()
        other = loss.base if loss.kind is LossKind.STRANDED and loss.base else loss.bad
        return rules.gone_from(self._history.text(loss.good), self._history.text(other))


def _can_receive_text(version: Version) -> bool:
    return version.is_text and version.size > 0 and not scope.is_settings_or_scratch(version.path)


def _without_template(units: set[Unit], counts: Counter[Unit]) -> set[Unit]:
    """Leave out what several deleted notes share, since any new note may have that too."""
    return {unit for unit in units if counts[unit] < _NOTES_SHARING_A_TEMPLATE}
