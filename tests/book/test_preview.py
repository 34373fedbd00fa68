"""`evalkit preview` on a tiny book of one simulated study, watched in a browser."""

import os
import re
import shutil
import signal
import subprocess
import time

import pytest

import evalkit as ek
from evalkit import page
from evalkit.scaffold.book import add_chapter
from tests.book.quarto import environment
from tests.page.browser import Tab, chromium
from tests.pipeline.project import cli, command

PATIENCE = 300  # seconds, on a busy machine
CHAPTER = """# Demo

```{python}
#| echo: false
import os, pathlib, time
import evalkit as ek
from evalkit import page

study = ek.study("demo")
best, opened = study.leader(), study.evidence["holdout"].height > 0

hold = pathlib.Path(os.environ["HOLD"])
if hold.exists():
    hold.write_text("held")
while hold.exists():
    time.sleep(0.05)
```

The words are WORDS.
The IC is positive. `{python} page.claim(best.ic > BAR)`
The holdout is shut. `{python} page.claim(not opened)`
"""


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


class Preview:
    def __init__(self, root, hold, tab):
        self.root, self.hold, self.page = root, hold, tab.page
        self.chapter = root / "demo.qmd"

    def shows(self, text, where="main"):
        self.page.locator(where, has_text=text).wait_for(timeout=1000 * PATIENCE)

    def settles(self):
        """Wait until nothing is being rendered and nothing has failed."""
        self.page.locator("#ek-preview").wait_for(state="hidden", timeout=1000 * PATIENCE)


def chapter(words, bar=0):
    return CHAPTER.replace("WORDS", words).replace("BAR", str(bar))


@pytest.fixture(scope="module")
def preview(finished_study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("preview")
    root, hold, log = folder / "book", folder / "hold", folder / "log"
    shutil.copytree(finished_study.parents[1], root)
    (root / "demo.qmd").write_text(chapter("the original"))
    add_chapter(root, "demo.qmd")
    with chromium() as browser, log.open("w") as output:
        server = subprocess.Popen(
            command("preview", "--port", 0, "--no-browser"),
            cwd=root,
            env=environment(root) | {"HOLD": str(hold)},
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            address = until(lambda: re.search(r"http://\S+", log.read_text()))[0]
            running = Preview(root, hold, Tab(browser, address).open("demo.html"))
            running.shows("the original")
            yield running
        finally:
            hold.unlink(missing_ok=True)
            os.killpg(server.pid, signal.SIGTERM)
            server.wait()


def test_a_save_during_a_render_reaches_the_page(preview):
    preview.hold.write_text("")
    preview.chapter.write_text(chapter("the first", bar=-1))
    until(preview.hold.read_text)
    preview.chapter.write_text(chapter("the second", bar=-1))
    preview.hold.unlink()
    preview.shows("The words are the second.")
    preview.page.reload()
    assert "The words are the second." in preview.page.inner_text("main")


def test_new_words_are_shown_without_running_any_code_and_freeze_as_if_it_had_run(preview):
    frozen, good = preview.root / "_freeze", preview.chapter.read_text()
    files = [frozen / "demo/execute-results/html.json", frozen / "demo.fingerprint"]
    preview.settles()
    executed = [path.read_bytes() for path in files]
    preview.hold.write_text("")
    preview.chapter.write_text(good.replace("The holdout is", "It’s \\*still\\*,\n\nas ever,"))
    preview.shows("as ever, shut.")
    preview.settles()
    preview.chapter.write_text(good)
    preview.shows("The holdout is shut.")
    preview.settles()
    assert not preview.hold.read_text()
    preview.hold.unlink()
    assert [path.read_bytes() for path in files] == executed


def test_a_false_claim_is_shown_until_it_is_undone(preview):
    good, error = preview.chapter.read_text(), 'demo.qmd, line 20: "The IC is positive."'
    preview.chapter.write_text(chapter("never shown", bar=1))
    preview.shows(error, "#ek-preview")
    preview.page.reload()
    preview.shows(error, "#ek-preview")
    assert re.search("The words are the (second|original)", preview.page.inner_text("main"))
    preview.chapter.write_text(good)
    preview.settles()


def test_new_evidence_reaches_the_page(preview):
    result = cli(preview.root, "holdout", "demo", "--workers", 1)
    assert result.returncode == 0, result.stderr
    preview.shows('line 21: "The holdout is shut."', "#ek-preview")

    before = ek.study(preview.root / "data/demo").leader().n_searched
    spec = preview.root / "data/demo/study.yaml"
    spec.write_text(spec.read_text().replace("- huber", "- huber\n    - mae"))
    counted = "It tried `{python} best.n_searched` sets."
    preview.chapter.write_text(re.sub("The holdout is shut.*", counted, chapter("the last")))
    preview.shows("Run `evalkit run demo`", "#ek-preview")
    result = cli(preview.root, "run", "demo", "--workers", 1)
    assert result.returncode == 0, result.stderr
    after = ek.study(preview.root / "data/demo").leader().n_searched
    assert after > before
    preview.shows(f"It tried {page.count(after)} sets.")
    preview.settles()
