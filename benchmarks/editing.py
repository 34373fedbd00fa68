"""How long `evalkit preview` takes to show an edit, in a copy of the book."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.timing import ROOT, Timing, fastest
from evalkit.preview.builder import Builder

WITHOUT_CODE = "chapters/manual/audit.qmd"
REPEATS = 3


def _edit(builder: Builder, page: str) -> None:
    sentence = f"This is sentence {len(text := (builder.root / page).read_text())}."
    (builder.root / page).write_text(f"{text}{sentence}\n")
    builder.catch_up()
    shown = (builder.root / "_book" / page).with_suffix(".html").read_text()
    assert sentence in shown and not builder.errors


def editing() -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as folder:
        for name in subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines():
            (copy := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, copy)
        builder = Builder(Path(folder).resolve(), lambda *_: None)
        builder.catch_up()
        plain, *others = (
            fastest(partial(_edit, builder, page), warm=False, least=REPEATS)[0]
            for page in (WITHOUT_CODE, "chapters/etfs.qmd", "chapters/crypto.qmd")
        )
    for chapter, seconds in zip(("ETFs", "Crypto"), others, strict=True):
        yield Timing(
            "Edit a sentence and see it", chapter, "a page with no code", plain, seconds, 1 / 1.5
        )
