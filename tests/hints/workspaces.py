"""What the scenarios of outl workspaces share. Each also checks the words of what it prints."""

import re

import pytest

from outl_fs.outline.pages import page_id
from tests.hints.harness import Case
from tests.support.commands import Commands
from tests.support.logs import Peer

IDEAS = page_id("ideas")
_PRIVATE = r"(?i)\b(ops?|actors?|bindings?|witness(?:es)?|marks?|nodes?|sidecars?)\b"
_IDS_AND_PATHS = r"\b(?:log|page|witness|workspace)\.[a-z-]+|\S*/\S*|\bops-\w+"
_WRONG_NUMBER = (
    r"(?<![\d,.-])\b1 (?:change|block|page|line|log|file|item)s\b|\b1 \w+ (?:are|have)\b"
)


def assert_plain(text):
    for line in text.splitlines():
        assert not re.search(_PRIVATE, re.sub(_IDS_AND_PATHS, "", line)), line
        assert not re.search(_WRONG_NUMBER, line), line


class PlainCase(Case):
    _is_info_clear = False

    def see_in_json(self, folder, *arguments):
        """For a finding that only --json lists, or that only the first doctor sees."""
        self.look_at(folder, *arguments)
        self.findings = self._findings()
        finding = self.findings[0]
        self.hint = finding["hint"]
        self._take_note()
        assert_plain(f"{finding['message']} {self.hint}")
        return finding

    def may_remain_as_info(self):
        """No log is ever edited, so a damaged line is still noted once it is made good."""
        self._is_info_clear = True

    def _findings(self):
        findings = super()._findings()
        if self._is_info_clear:
            return [each for each in findings if each["severity"] != "info"]
        return findings

    def see(self, folder=None, *arguments):
        finding = super().see(folder, *arguments)
        assert_plain(self.report)
        return finding

    def follow(self, word="", **options):
        printed = super().follow(word, **options)
        if word not in ("init", "forget"):  # These name the parts that they make or drop.
            assert_plain(printed)
        return printed


@pytest.fixture
def case(request, tmp_path, no_children):
    return PlainCase(*request.param, tmp_path)


class Notes(Commands):
    """A workspace with the page `ideas`, from another device and not yet read here."""

    def __init__(self, root):
        super().__init__(root)
        self.peer = Peer()
        self.peer.page("ideas")
        self.blocks = [self.peer.block(IDEAS, text) for text in ("one", "two")]
        self.page = root / "pages/ideas.md"
        self.sidecar = root / "pages/ideas.outl"
        self.log = self.deliver()

    def deliver(self):
        """The other device's log and page files, as sync brings them."""
        self.peer.deliver_page_files(self.root, "ideas")
        return self.peer.deliver(self.root)

    def drop_last_lines(self, count):
        lines = self.log.read_bytes().splitlines(keepends=True)
        self.log.write_bytes(b"".join(lines[:-count]))


@pytest.fixture
def notes(tmp_path, no_children):
    # The space shows a path that a hint does not quote.
    return Notes(tmp_path / "my notes")
