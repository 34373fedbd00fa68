"""Fingerprints of what each chapter's results depend on, which Quarto's freeze does not track."""

import json
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from evalkit import usage
from evalkit.errors import EvalkitError
from evalkit.evidence.current import edited_data
from evalkit.files import write_atomically
from evalkit.page import source
from evalkit.page.package_digest import digest, files_under, matters, package_digest, package_files
from evalkit.page.rewording import reworded
from evalkit.pipeline.own.source import source_files
from evalkit.spec import StudySpec, read_spec
from evalkit.usage import Usage

FREEZER, HIDDEN_FREEZER = "_freeze", ".quarto/_freeze"
STARTED = f"{usage.LOGS}/started.json"

STRING = re.compile(r"""["']([\w./-]{1,200})["']""")
USED_MODULE = re.compile(rf"^({usage.CALLED}|{usage.IMPORTED}) (.+)$", re.M)
INPUTS = re.compile(r"^inputs \w+$", re.M)
RANDOM_ID = re.compile(rb"(::: \{)#[0-9a-f]{8} (?=\.cell )")
NAMED_STUDY = re.compile(r"""\bstudy\(\s*["']([\w-]+)["']\s*\)""")
OTHER_STUDIES = re.compile(r"""\bstudy\s*\(|(\.|import.*)\bstudy\b|compar\w*[(.]|["'/]data["'/]""")


def chapters(root: Path) -> list[Path]:
    """The .qmd files that run code, outside the folders that Quarto ignores."""
    tops = [path for path in root.iterdir() if not path.name.startswith((".", "_"))]
    found = [path for top in tops for path in (top.rglob("*.qmd") if top.is_dir() else [top])]
    sources = [path for path in found if path.suffix == ".qmd" and not path.name.startswith("_")]
    return sorted(path for path in sources if source.code(path, root))


def dependencies(chapter: Path, root: Path) -> set[Path]:
    """The book's files that a chapter's results may depend on."""
    code = source.code(chapter, root)
    strings = set(STRING.findall(code))
    studies = {path.name for path in root.glob("data/*")}
    named = set(NAMED_STUDY.findall(code))
    if named and named <= studies and not OTHER_STUDIES.search(NAMED_STUDY.sub("", code)):
        studies &= strings
    files = {root / text for text in strings if not text.startswith(("/", ".."))}
    for folder in (root / "data" / study for study in studies):
        files |= {folder / "study.yaml", *files_under(folder / "evidence")}
        with suppress(EvalkitError, OSError):  # a chapter that opens the study reports it
            files |= set(source_files(_spec(folder, (folder / "study.yaml").read_bytes())))
            files |= edited_data(folder)
    return {*_sources(chapter, root), *(path for path in files if path.is_file())}


def fingerprint(chapter: Path, root: Path, used: Usage | None = None) -> str:
    """Digests of the chapter's inputs and of the code that it `used`, or else of all evalkit."""
    return _fingerprint(_inputs(chapter, root), package_files(), used)


def stale(root: Path) -> list[Path]:
    """The chapters that have no current results in `_freeze/`."""
    package = package_files()
    return [
        chapter
        for chapter in chapters(root)
        if not _is_current(chapter, root, _inputs(chapter, root), package)
    ]


def drop_stale(root: Path) -> None:
    """Before a render: drop the results that are out of date, and note how things stand."""
    stamp_results(root)  # a render that fails has no last step, though some chapters have run
    package = package_files()
    before: dict[str, Any] = {"package": edit_times(package.values()), "chapters": {}}
    for chapter in chapters(root):
        edited, inputs = edit_times(_sources(chapter, root)), _inputs(chapter, root)
        before["chapters"][str(chapter)] = [edited, inputs]
        if not _is_current(chapter, root, inputs, package):
            _drop(chapter, root)
        # Only an execution writes to the hidden freezer, which is how one is known afterwards.
        _empty(_entry(root, HIDDEN_FREEZER, chapter))
        # An interrupted render leaves a third copy here, which Quarto would also reuse.
        for thawed in chapter.with_name(f"{chapter.stem}_files").glob("execute-results"):
            shutil.rmtree(thawed)
    write_atomically(root / STARTED, json.dumps(before).encode())


def stamp_results(root: Path) -> None:
    """After a render: fingerprint each new result, or drop it if its inputs changed meanwhile."""
    if (root / STARTED).is_file():
        before, package = json.loads((root / STARTED).read_bytes()), package_files()
        for chapter in (each for each in chapters(root) if _was_executed(each, root)):
            used, inputs = usage.read(chapter, root), _inputs(chapter, root)
            stamp = _fingerprint(inputs, package, used)
            now = [edit_times(_sources(chapter, root)), inputs]
            same_code = _is_unedited(package, before["package"], used)
            if same_code and before["chapters"].get(str(chapter)) == now:
                _drop_random_ids(chapter, root)
                _stamp(chapter, root).write_text(stamp, encoding="utf-8")
            else:
                _drop(chapter, root)
    shutil.rmtree(root / usage.LOGS, ignore_errors=True)


def carry_over(chapter: Path, root: Path, before: bytes) -> bool:
    """Keep results that were current for the source `before`, if only prose has changed."""
    stamp, after = _stamp(chapter, root), chapter.read_bytes()
    if not stamp.is_file() or chapter.name in source.code(chapter, root):  # it may read itself
        return False
    inputs = _inputs(chapter, root, after)
    if not _is_current(chapter, root, _inputs(chapter, root, before), package_files()):
        return False
    results = {
        path: reworded(path.read_bytes(), before, after)
        for path in _results(chapter, root, FREEZER)
    }
    if None in results.values():
        return False
    for path, content in results.items():
        write_atomically(path, content or b"")
    write_atomically(stamp, INPUTS.sub(f"inputs {inputs}", stamp.read_text("utf-8")).encode())
    return True


def edit_times(files: Iterable[Path]) -> dict[str, int]:
    """Contents cannot show an edit that was undone, and a render may have read it."""
    return {str(path): path.stat().st_mtime_ns for path in files}


def _is_unedited(package: dict[str, Path], before: dict[str, int], used: Usage | None) -> bool:
    now = edit_times(path for name, path in package.items() if matters(name, used))
    return before.keys() == {*map(str, package.values())} and now.items() <= before.items()


@lru_cache(maxsize=256)
def _spec(study: Path, _content: bytes) -> StudySpec:
    """Many chapters use one study, and parsing it is most of what a check of them costs."""
    return read_spec(study)


def _sources(chapter: Path, root: Path) -> set[Path]:
    return {line.path for line in source.lines(chapter, root)}


def _inputs(chapter: Path, root: Path, own_source: bytes = b"") -> str:
    return digest(
        (path.relative_to(root).as_posix(), (path == chapter and own_source) or path.read_bytes())
        for path in dependencies(chapter, root)
    )


def _fingerprint(inputs: str, package: dict[str, Path], used: Usage | None) -> str:
    modules = "".join(f"{how} {name}\n" for name, how in sorted((used or {}).items()))
    return f"evalkit {package_digest(package, used)}\ninputs {inputs}\n{modules}"


def _is_current(chapter: Path, root: Path, inputs: str, package: dict[str, Path]) -> bool:
    if not (_stamp(chapter, root).is_file() and _results(chapter, root, FREEZER)):
        return False
    stamp = _stamp(chapter, root).read_text(encoding="utf-8")
    used = {name: how for how, name in USED_MODULE.findall(stamp)}
    return stamp == _fingerprint(inputs, package, used or None)


def _was_executed(chapter: Path, root: Path) -> bool:
    """Whether `_freeze/` holds what this render wrote. A checkout may have replaced it."""
    written = _results(chapter, root, HIDDEN_FREEZER)
    return bool(written) and all(
        (kept := root / FREEZER / path.relative_to(root / HIDDEN_FREEZER)).is_file()
        and kept.read_bytes() == path.read_bytes()
        for path in written
    )


def _drop(chapter: Path, root: Path) -> None:
    _stamp(chapter, root).unlink(missing_ok=True)
    _empty(_entry(root, FREEZER, chapter))


def _empty(entry: Path) -> None:
    """Not the whole entry: `manual.qmd` shares its folder with those under `manual/`."""
    for results in (*entry.glob("execute-results"), *entry.glob("figure-*")):
        shutil.rmtree(results)


def _drop_random_ids(chapter: Path, root: Path) -> None:
    """Remove the id that Quarto draws for each cell, so that equal results are equal files."""
    for results in _results(chapter, root, FREEZER):
        results.write_bytes(RANDOM_ID.sub(rb"\1", results.read_bytes()))


def _results(chapter: Path, root: Path, freezer: str) -> list[Path]:
    return list(_entry(root, freezer, chapter).glob("execute-results/*.json"))


def _entry(root: Path, freezer: str, chapter: Path) -> Path:
    return root / freezer / chapter.relative_to(root).with_suffix("")


def _stamp(chapter: Path, root: Path) -> Path:
    """Beside the entry, because Quarto fails on a plain file inside one."""
    entry = _entry(root, FREEZER, chapter)
    return entry.with_name(f"{entry.name}.fingerprint")
