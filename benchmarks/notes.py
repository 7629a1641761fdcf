"""Opening a large workspace, then reading and appending with a warm index."""

import os
import shutil
import sys
from pathlib import Path

from measure import OUTL

USUAL_PAGES = 2560
MAKE_WORKSPACE = Path(__file__).with_name("make_workspace.py")
PARSE_EVERY_LINE = """
import glob, json, sys
for name in glob.glob("*.jsonl", root_dir=sys.argv[1]):
    with open(f"{sys.argv[1]}/{name}", "rb") as log:
        for line in log:
            json.loads(line)
"""


def make_workspace(bench):
    root = bench.directory / "notes"
    if not bench.corpus.exists():
        pages = USUAL_PAGES * bench.scale
        bench.time([sys.executable, MAKE_WORKSPACE, bench.corpus, "--pages", pages])
    bench.time(["cp", "-Rp", bench.corpus, root])
    os.sync()
    return root


def parse_logs(root):
    """The command for baseline J."""
    return [sys.executable, "-c", PARSE_EVERY_LINE, root / "ops"]


def read_and_append(bench):
    root = make_workspace(bench)
    size, outl = f"{USUAL_PAGES * bench.scale:,} pages", [OUTL, "-w", root]
    get = [*outl, "page", "get", "page-01000", "--json"]
    append = [*outl, "daily", "append", "--text", "water the ferns"]

    def drop_cache():
        for cache in (".cache", "Library/Caches"):
            shutil.rmtree(bench.home / cache, ignore_errors=True)

    first = f"First `page get`, building the index, {size}"
    bench.compare(first, get, "", baseline=parse_logs(root), before=drop_cache, runs=3, forks=True)
    bench.time(append)
    for name, command in (("page get", get), ("daily append", append)):
        bench.compare(f"`{name}`, {size}", command, "≤ 4 C, ≤ 80 MiB", runs=21, with_peer=True)
    # A rare phrase, a word that is in most blocks, and letters outside ASCII.
    for query in ("water the ferns", "the", "МИР", "RÉSUMÉ call"):
        search = [*outl, "search", query, "--json"]
        bench.compare(f"`search {query}`, {size}", search, "≤ 4 C", runs=21)


def paste(bench):
    """Lines above a page's blocks should take no longer to import than lines below them."""
    count = 1600 * bench.scale
    lines = "".join(f"- pasted line {number}\n" for number in range(count))
    roots = {place: bench.directory / place for place in ("above", "below")}

    def start_again():
        for place, root in roots.items():
            shutil.rmtree(root, ignore_errors=True)
            bench.time([OUTL, "init", root])
            bench.time([OUTL, "-w", root, "page", "create", "p", "--content", '{"text": "old"}'])
            text = f"{lines}- old\n" if place == "above" else f"- old\n{lines}"
            (root / "pages" / "p.md").write_text(text)

    above, below = ([OUTL, "-w", root, "reconcile", "p"] for root in roots.values())
    work = f"`reconcile`, {count:,} lines pasted above a page; B is the same below it"
    bench.compare(work, above, "", baseline=below, unit_name="B", before=start_again, runs=3)
