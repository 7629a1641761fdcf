"""Runs one target under atheris. Usage: python -m tests.fuzz.run TARGET SECONDS FOLDER"""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["outl_fs"]):
    from tests.fuzz.targets import SEEDS, TARGETS, WORDS

name, seconds, folder = sys.argv[1:]
corpus, words = Path(folder, name), Path(folder, "words")
corpus.mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(SEEDS[TARGETS[name]]):
    (corpus / f"seed-{number}").write_bytes(seed)
words.write_text("".join('"\\x' + word.hex(" ").replace(" ", "\\x") + '"\n' for word in WORDS))
options = [f"-max_total_time={seconds}", "-timeout=10", f"-artifact_prefix={corpus}-"]
atheris.Setup([sys.argv[0], str(corpus), f"-dict={words}", *options], TARGETS[name])
atheris.Fuzz()
