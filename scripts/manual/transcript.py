"""The README, whose transcript is what the commands print when a vault loses notes."""

import os
import re
import shutil
from pathlib import Path

from scripts.manual.scratch import outl, scratch_home, with_fixed_ids_and_dates

README = Path(__file__).resolve().parents[2] / "README.md"
_NOTES = {
    "Today.md": "- Water the ferns, and move the small one away from the radiator\n",
    "Plans.md": "- Book the ferry for the first week of June, before the prices rise\n",
    "Recipes/Bread.md": "- Fold the dough four times, then leave it somewhere cold overnight\n",
    "Recipes/Dal.md": "- Simmer red lentils with turmeric until they fall apart completely\n",
    "Recipes/Flan.md": "- Melt sugar without stirring, and bake the custard in a water bath\n",
    "Recipes/Pho.md": "- Char an onion and some ginger before they go into the broth\n",
    "Recipes/Soup.md": "- Sweat three leeks in butter, add potatoes, and blend when soft\n",
}


def _stand_in_for_the_desktop(home: Path) -> None:
    """These are alone on PATH, so `protect` reaches no real scheduler."""
    folder = home / "stand-ins"
    folder.mkdir()
    for name in ("systemctl", "launchctl", "notify-send"):
        (folder / name).write_text("#!/bin/sh\n")
        (folder / name).chmod(0o755)
    os.environ["PATH"] = str(folder)


def _typed(command: str, status: int = 0) -> str:
    return f"$ outl {command} ~/vault\n" + outl(command, "vault", status=status)


def transcript() -> str:
    with scratch_home() as home:
        _stand_in_for_the_desktop(home)
        del os.environ["OUTL_DEVICE_DIR"]  # So that the usual paths are shown.
        root = home / "vault"
        (root / "Recipes").mkdir(parents=True)
        for name, text in _NOTES.items():
            (root / name).write_text(text)
        today = root / "Today.md"
        earlier = today.stat().st_mtime - 3600
        written = _NOTES["Today.md"] + "- Call the vet about Friday\n"
        steps = [_typed("protect")]

        today.write_text(written)
        outl("doctor", "vault")  # In place of the watcher, which records each save.
        shutil.rmtree(root / "Recipes")
        today.write_text(_NOTES["Today.md"])
        os.utime(today, (earlier, earlier))

        loss = "# Later, sync deletes a folder and puts an old version over Today.md.\n"
        steps += [loss + _typed("doctor", status=1), _typed("salvage")]
        returned = {name: (root / name).read_text() for name in _NOTES}
        assert returned == _NOTES | {"Today.md": written}
    return with_fixed_ids_and_dates("\n".join(steps).replace(str(home), "/home/me"))


def readme() -> str:
    block = f"```console\n{transcript()}```"
    text = README.read_text(encoding="utf-8")
    return re.sub(r"(?s)```console\n.*?```", lambda _: block, text, count=1)
