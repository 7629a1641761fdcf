"""What people do to a workspace, and a ledger of the words that must survive it.

Every line holds words that no other line has. A device needs `root`, `name` and `outl(*arguments)`,
which returns the command's JSON envelope.
"""

import re
import shlex
from collections import Counter

from outl_fs.oplog.ops import ROOT, TRASH
from outl_fs.outline.model import walk
from outl_fs.outline.pages import page_id
from tests.support.logs import replayed

WORD = re.compile(r"\b[a-z]{10}\b")
LINE = re.compile(rf"((TODO |DONE )?{WORD.pattern}( {WORD.pattern})*)?")
PAGE, DAY = "ideas", "2026-03-14"
FILES = {PAGE: f"pages/{PAGE}.md", DAY: f"journals/{DAY}.md"}


def words_in(text):
    return set(WORD.findall(text))


def blocks_of(device, slug):
    """A page's blocks as the device's logs have them."""
    tree = replayed(device.root)
    page = tree.node(page_id(slug))
    if page is None or page.parent != ROOT:
        return []
    return [node for _, node in walk(tree, page.id)]


class People:
    def __init__(self, chance, say):
        self.chance, self.say = chance, say
        self.seen = set()  # Words that outl-fs has had before it.
        self.deleted = set()  # Words that someone removed on purpose.
        self.reworded = set()  # The words of lines that someone changed.
        self.typed_again = set()
        self.tally = Counter()
        self._buffers = {}  # By device and page, the lines in an open editor.

    @property
    def habits(self):
        """What people do, and how often."""
        return {
            self.edit_by_hand: 24,
            self.open_editor: 6,
            self.type_again: 3,
            self.capture: 12,
            self.add_child: 2,
            self.update: 5,
            self.move: 2,
            self.delete: 3,
            self.delete_page: 1,
            self.reconcile: 6,
            self.attend: 7,
            self.ignore_the_doctor: 8,
        }

    def _word(self):
        return "".join(self.chance.choices("abcdefghijklmnopqrstuvwxyz", k=10))

    def line(self):
        return self.chance.choice(["", "TODO "]) + self._word()

    def see(self, text):
        self.seen |= words_in(text)

    def _reworded(self, text, shown):
        """Nobody edits two texts that are joined for now, or ticks a task that shows as done."""
        if not LINE.fullmatch(text.lstrip().removeprefix("- ")):
            return text
        self.reworded |= words_in(text)
        ticked = text.replace("TODO ", "DONE ")
        if "TODO " in text and self.chance.random() < 0.5 and ticked not in shown:
            return ticked
        return f"{text} {self._word()}"

    def _slug(self):
        return self.chance.choice([PAGE, PAGE, DAY])

    def _run(self, device, *arguments):
        answer = device.outl(*arguments)
        self.say(f"{device.name}: outl {shlex.join(arguments)}", answer)
        assert answer["ok"] or answer["error"]["code"] != "INTERNAL", answer
        return answer["data"]

    def _block(self, device):
        blocks = [each for each in blocks_of(device, self._slug()) if each.text]
        return self.chance.choice(blocks) if blocks else None

    def capture(self, device):
        text = self.line()
        slug, where = self._slug(), ("block", "append", "--page", PAGE)
        if slug == DAY:
            where = ("daily", "append", "--date", DAY)
        if self._run(device, *where, "--text", text):
            self.see(text)
            self.seen |= self._words_on_disk(device, FILES[slug])

    def add_child(self, device):
        if block := self._block(device):
            text = self.line()
            if self._run(device, "block", "append", "--parent", block.id, "--text", text):
                self.see(text)

    def update(self, device):
        if block := self._block(device):
            shown = [each.text for slug in FILES for each in blocks_of(device, slug)]
            text = self._reworded(block.text, shown)
            if self._run(device, "block", "update", block.id, "--text", text):
                self.see(text)

    def move(self, device):
        if block := self._block(device):
            self._run(device, "block", "move", block.id, "--parent", page_id(self._slug()))

    def delete(self, device):
        block = self._block(device)
        if block and self._run(device, "block", "delete", block.id, "--confirm"):
            tree = replayed(device.root)
            for node in (tree.node(block.id), *tree.descendants(block.id)):
                self.deleted |= words_in(node.text)

    def delete_page(self, device):
        blocks = blocks_of(device, DAY)
        if blocks and self._run(device, "page", "delete", DAY, "--confirm"):
            for block in blocks:
                self.deleted |= words_in(block.text)

    def type_again(self, device):
        """Type a line that the device's logs show as deleted, and import it at once."""
        tree, file = replayed(device.root), device.root / FILES[PAGE]
        live = words_in(" ".join(node.text for node in tree.descendants(ROOT)))
        gone = sorted(
            node.text
            for node in tree.descendants(TRASH)
            if node.text and live.isdisjoint(words_in(node.text))
        )
        if not gone or self.complaints(device):
            return
        self.open_editor(device, PAGE)
        lines = self._buffers.pop((device.name, PAGE))
        text = self.chance.choice(gone)
        file.write_text("".join(f"{line}\n" for line in [*lines, f"- {text}"]))
        self.say(f"{device.name}: types {text} again")
        self.reconcile(device)
        assert text in [block.text for block in blocks_of(device, PAGE)], f"lost: {text}"
        self.typed_again |= words_in(text)

    def open_editor(self, device, slug=None):
        slug = slug or self._slug()
        file = device.root / FILES[slug]
        self._buffers[device.name, slug] = file.read_text().splitlines() if file.exists() else []
        self.say(f"{device.name}: opens {slug}")

    def edit_by_hand(self, device):
        """Change the page in the editor, which may have been open for a while, and save it."""
        slug = self._slug()
        key = device.name, slug
        if key not in self._buffers:
            self.open_editor(device, slug)
        lines = self._buffers[key]
        for _ in range(self.chance.choice([0, 1, 1, 1, 1, 1, 2, 2])):
            self._change(lines)
        if lines:
            (device.root / FILES[slug]).write_text("".join(f"{line}\n" for line in lines))
            self.say(f"{device.name}: saves {slug} as {lines}")
        if self.chance.random() < 0.5:
            del self._buffers[key]
        if self.chance.random() < 0.4:
            self.reconcile(device)

    def _change(self, lines):
        filled = [number for number, line in enumerate(lines) if words_in(line)]
        kind = self.chance.choice(["add", "add", "add", "insert", "reword", "delete", "retype"])
        if kind == "add" or not filled:
            lines.append(f"- {self.line()}")
            return
        number = self.chance.choice(filled)
        indent = lines[number].partition("-")[0]
        if kind == "insert":
            lines.insert(number, f"{indent}- {self.line()}")
        elif kind == "reword":
            lines[number] = self._reworded(lines[number], lines)
        else:
            self.deleted |= words_in(lines[number])
            lines[number : number + 1] = [f"{indent}- {self.line()}"] if kind == "retype" else []

    def reconcile(self, device):
        before = {slug: self._words_on_disk(device, name) for slug, name in FILES.items()}
        for page in self._run(device, "reconcile")["pages"]:
            self.tally[page["status"]] += 1
            if page["status"] in ("imported", "rewritten"):
                self.seen |= before[page["slug"]]

    def _words_on_disk(self, device, pattern):
        return {word for file in device.root.glob(pattern) for word in words_in(file.read_text())}

    def complaints(self, device):
        findings = device.outl("doctor")["data"]["findings"]
        return [
            each for each in findings if each["severity"] != "info" or each["id"] == "page.edited"
        ]

    def ignore_the_doctor(self, device):
        """Run the doctor, and do nothing about it."""
        found = [each["id"] for each in self.complaints(device)]
        self.say(f"{device.name}: runs the doctor, and ignores {found}")
        for name in FILES.values():
            self.seen |= self._words_on_disk(device, name)

    def follow_hints(self, device, *, sync_is_done=False):
        """Run the doctor, and do as each hint says. Returns what it found."""
        complaints = self.complaints(device)
        commands = {}
        for finding in complaints:
            self.say(f"{device.name}: [{finding['id']}] {finding['message']}")
            self.tally[finding["id"]] += 1
            if command := re.search(r"`outl ([^`]*)`", finding["hint"]):
                commands[command[1]] = None
        for command in commands:
            self._run(device, *shlex.split(command))
        for finding in complaints if sync_is_done else ():
            self._delete_if_told(device, finding)
        return complaints

    def _delete_if_told(self, device, finding):
        """Two hints end by saying to delete a file whose page is gone."""
        if re.search(r"delete it( too)?\.$", finding["hint"]):
            file = device.root / finding["path"]
            if not device.outl("page", "get", file.stem)["ok"]:
                file.unlink(missing_ok=True)

    def attend(self, device):
        """Follow the hints until the doctor has nothing new to say."""
        on_disk = self._words_on_disk(device, "*/*.md")
        before = None
        for _ in range(6):
            found = [each["message"] for each in self.follow_hints(device)]
            if found in ([], before):
                break
            before = found
        self.seen |= on_disk

    def check(self, texts):
        """`texts` are those of all blocks, once the devices agree."""
        counts = Counter(word for text in texts for word in WORD.findall(text))
        lost = self.seen - self.deleted - counts.keys()
        assert not lost, f"lost: {sorted(lost)}"
        for text, count in Counter(texts).items():
            words = WORD.findall(text)
            assert len(set(words)) == len(words), f"glued: {text}"
            assert LINE.fullmatch(text), f"glued: {text}"
            assert count == 1 or set(words) <= self.typed_again, f"doubled: {text}"
        repeated = {word for word, count in counts.items() if count > 1}
        assert repeated <= self.reworded | self.typed_again, f"doubled: {sorted(repeated)}"
        self.tally["words kept"] += len(self.seen - self.deleted)
        self.tally["words in two wordings"] += len(repeated)
        self.tally["words deleted"] += len(self.deleted & self.seen)
        self.tally["deleted words that stayed"] += len(self.deleted & self.seen & counts.keys())
