"""Keeping a vault's history: the first record, a repeat, and how their cost grows."""

import itertools
import os
import random
import shutil
from pathlib import Path

from measure import OUTL

from outl_fs.history.model import Event, content_hash
from outl_fs.history.opening import FILE_NAME, open_history

USUAL_NOTES = 13_000
NOTE_BYTES = 3850
VERSIONS = 10_000
EDITED_NOTE = "topic-0/Note about 0.md"
MILLION = 1_000_000


def first_and_again(bench):
    count = USUAL_NOTES * bench.scale
    root, repository = make_vault(bench.directory / "vault", count), bench.directory / "git"
    is_usual = bench.scale == 1
    git = f"git --git-dir {repository} --work-tree {root} -c user.name=A -c user.email=a@b"
    commit = f"{git} init -q && {git} add -A && {git} -c gc.auto=0 commit -qm notes"

    def forget_everything():
        shutil.rmtree(repository, ignore_errors=True)
        shutil.rmtree(bench.home)
        bench.home.mkdir()
        _turn_history_on(bench, root)

    doctor = [OUTL, "doctor", root, "--strict"]
    bench.compare(
        f"First record, {count:,} notes",
        doctor,
        "≤ 1 G" if is_usual else "",
        baseline=["sh", "-c", commit],
        unit_name="G",
        before=forget_everything,
        runs=3,
    )
    stored = sum(file.stat().st_size for file in bench.home.rglob("*.sqlite")) / (1 << 20)
    print(f"| Stored by it | | {stored:.1f} MiB on disk | {'≤ 30 MiB' if is_usual else ''} | |")
    work = f"`doctor` again, one of {count:,} notes changed"
    bench.compare(work, doctor, "≤ 7 C" if is_usual else "", before=_editor(root))
    if is_usual:
        _again_with_ten_times(bench, root)


def _again_with_ten_times(bench, root):
    """Most notes are hard links, which a repeat cannot tell: it reads only the edited one."""
    copies = bench.directory / "large"
    shutil.copytree(root, copies)
    for number in range(9):
        shutil.copytree(root, copies / f"copy-{number}", copy_function=os.link)
    _turn_history_on(bench, copies)
    doctor = [OUTL, "doctor", copies, "--strict"]
    bench.time(doctor)
    work = f"`doctor` again, one of {10 * USUAL_NOTES:,} notes changed"
    bench.compare(work, doctor, "linear", before=_editor(copies), runs=3)


def many_versions(bench):
    """If one more version costs the same after 100 as after 10,000, their total cost is linear."""
    root = make_vault(bench.directory / "vault", 1)
    _turn_history_on(bench, root)
    doctor = [OUTL, "doctor", root, "--strict"]
    bench.time(doctor)
    [file] = bench.home.rglob(FILE_NAME)
    for count in (VERSIONS // 100, VERSIONS):
        _add_versions(file.parent, root, count)
        work = f"`doctor` again, {count:,} versions of one note"
        bench.compare(work, doctor, "≤ 7 C", before=_editor(root))


def _add_versions(directory, root, count):
    """Straight into the store, since running the doctor for each would take an hour."""
    note = root / EDITED_NOTE
    text = note.read_bytes()
    with open_history(directory) as history:
        file = history.file_at(EDITED_NOTE)
        version = history.version(file.latest)
        while version.number < count:
            content = text + b"- draft %d\n" % version.number
            digest = content_hash(content)
            history.add_content(digest, history.compress(content))
            version = version._replace(event=Event.CHANGED, size=len(content), hash=digest)
            version = history.add_version(file, version, file.state)
    note.write_bytes(content)


def million_files(bench):
    """Hard links, since a million files take minutes to write and to delete."""
    root = bench.directory / "vault"
    (root / "topic-0").mkdir(parents=True)
    for number in range(MILLION):
        note = f"{root}/topic-0/Note about {number}.md"
        # The first is edited, so it has no links.
        if number == 0 or number % 1000 == 1:
            original = Path(note)
            original.write_text(f"- water fern {number}\n")
        else:
            os.link(original, note)
    for work in ("First `doctor`", "`doctor` again"):
        bench.compare(
            f"{work}, {MILLION:,} files in one folder",
            [OUTL, "doctor", root, "--strict"],
            "≤ 400 MiB",
            before=_editor(root),
            runs=1,
        )


def make_vault(root, count):
    """Notes of very unequal length, which zstd shrinks about as much as it does real ones."""
    chance = random.Random(1)
    syllables = [c + v for c in "bcdfghlmnprstw" for v in "aeiou"]
    words = [
        "".join(chance.choices(syllables, k=1 + rank.bit_length() // 4)) for rank in range(5000)
    ]
    weights = list(itertools.accumulate(1 / (rank + 1) for rank in range(len(words))))
    phrases = [" ".join(chance.choices(words, cum_weights=weights, k=3)) for _ in range(50_000)]
    for number in range(count):
        folder = root / f"topic-{number // 100}"
        if number % 100 == 0:
            folder.mkdir(parents=True)
        size, text = chance.expovariate(1 / NOTE_BYTES), f"# Note about {number}\n\n"
        # A note keeps returning to its own subject.
        subject = chance.choices(phrases, k=5 + int(size) // 30)
        while len(text) < size:
            text += f"- {' '.join(chance.choices(subject, k=4))}.\n"
        (folder / f"Note about {number}.md").write_text(text)
    return root


def _turn_history_on(bench, root):
    bench.time([OUTL, "-w", root, "workspace", "set", "history", "on"])


def _editor(root):
    def edit():
        with open(root / EDITED_NOTE, "a") as note:
            note.write(f"- water the ferns, {note.tell()}\n")

    return edit
