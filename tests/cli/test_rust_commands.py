"""Our answers beside those that outl 0.12 gave, and the keys of the commands that 0.13 added."""

import json
import re
from pathlib import Path

from tests.promises.answers import Answers

STEPS = json.loads((Path(__file__).parents[1] / "vectors/rust-commands.json").read_text())["steps"]
RELINKED = "Buy pots for [[Back garden]] and [[Back garden]] #fern"


def as_in_0_13(step, is_retitled):
    """0.13 applies --title and respells links, and we hide the page's own records."""
    text = json.dumps(step["reply"])
    if is_retitled:
        text = re.sub(r'(?<=: ")Garden(?=")|(?<=title:: )Garden', "Back garden", text)
    reply = json.loads(text)
    data = reply["data"] or {}
    if step["args"][:3] == ["page", "prop", "list"]:
        data["properties"] = [p for p in data["properties"] if not p["key"].startswith("page-")]
    if "affected_refs" in data:
        data["rewritten_refs"] = [each["block_id"] for each in data["affected_refs"]]
        data |= {"affected_refs": [], "skipped_namespace_refs": [], "outcome": "renamed"}
        data["touched_pages"] = ["errands", "yard"]
    if step["args"] == ["page", "render", "errands"]:
        data["md"] = f"- {RELINKED}\n"
    return reply


def test_every_answer_is_as_outl_gave_it(outl):
    names, is_retitled = {}, False
    for step in STEPS:
        ids = {name: real for real, name in names.items()}
        arguments = [ids.get(word, word) for word in step["args"]]
        reply = json.loads(outl.run(*arguments, "--json", status=step["exit"]))
        if reply["error"]:
            del reply["error"]["message"]
        text = json.dumps(reply, sort_keys=True).replace(str(outl.root), "<root>")
        text = re.sub(r"blk-\w{6}", "<handle>", text)
        for real in re.findall(r"\b[0-9A-Z]{26}\b", text):
            text = text.replace(real, names.setdefault(real, f"<id{len(names) + 1}>"))
        is_retitled = is_retitled or "Back garden" in arguments
        assert json.loads(text) == as_in_0_13(step, is_retitled), arguments


def test_the_answers_are_as_promised(outl, monkeypatch):
    monkeypatch.chdir(outl.root)
    answers = Answers()
    ask = answers.ask
    outl.run("page", "create", "garden")
    ask("page update", "garden", "--icon", "🌿")
    tree = '{"text": "[[garden]] [[garden/north]]", "children": [{"text": "garden"}]}'
    block = ask("block append-tree", "--page", "garden", "--tree", tree)["tree"]["id"]
    ask("block insert", "--after", block, "--text", "Moss")
    ask("block toggle-todo", block)
    ask("block tree", block)
    for group, owner in (("page", "garden"), ("block", block)):
        ask(f"{group} prop set", owner, "soil=damp")
        ask(f"{group} prop get", owner, "soil")
        ask(f"{group} prop list", owner)
        ask(f"{group} prop delete", owner, "soil")
    ask("search", "garden")
    ask("page rename", "garden", "yard")
    outl.run("block", "delete", block, "--confirm")
    ask("trash list")
    ask("trash restore", block)
    ask("daily append --outline", "--date=2026-03-14", "--text=- Rain")
    ask("daily get --no-create", "2026-03-15")
    ask("daily range", "--from=2026-03-14", "--to=2026-03-15")
    answers.hold_to("editing")
