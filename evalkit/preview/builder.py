"""Decide what each edit has outdated, and render it."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from evalkit.errors import EvalkitError
from evalkit.page import freeze
from evalkit.preview import quarto
from evalkit.preview.moment import Moment, PageMoment


class Builder:
    """Renders one target at a time. A target is a page, or the root for the whole book."""

    def __init__(self, root: Path, say: Callable[..., None]) -> None:
        self.root, self._say = root, say
        self.errors: dict[Path, str] = {}
        self.rendering: Path | None = None
        self.open_page: Path | None = None
        self.whole_renders = 0
        # Taken before each render, so that a save during it counts as a change.
        self._tried: dict[Path, Moment] = {}
        self._sources: dict[Path, bytes] = {}
        self._maybe_writers: set[Path] = set()

    def name(self, target: Path) -> str:
        return "the book" if target == self.root else os.path.relpath(target, self.root)

    def catch_up(self) -> None:
        """Render until every change has been tried. What fails waits for another change."""
        try:
            while target := self._next(now := Moment.of(self.root)):
                covered = now.pages if target == self.root else {}
                self._tried |= dict.fromkeys([target, *covered], now)
                before = self._sources.get(target)
                read = (page for page in now.pages if target in (page, self.root))
                self._sources |= {page: page.read_bytes() for page in read}
                self._render(target, before)
                if target in now.pages:
                    self._overlook_own_writes(target, now)
        except FileNotFoundError:
            pass  # a save or a run is replacing the file, and that will wake us again
        except (OSError, EvalkitError) as error:
            self._fail(self.root, str(error))
            self._tried.clear()

    def _next(self, now: Moment) -> Path | None:
        whole = self._tried.get(self.root)
        if whole is None or (whole.settings, [*whole.pages]) != (now.settings, [*now.pages]):
            return self.root
        due = {page for page in now.pages if self._tried[page].pages[page] != now.pages[page]}
        if recoded := {page for page in now.pages if self._tried[page].package != now.package}:
            due |= recoded & {*freeze.stale(self.root), *self.errors}
            self._tried |= dict.fromkeys(recoded - due, now)
        if due:
            return self.open_page if self.open_page in due else min(due)
        may_be_mended = {*self.errors} == {self.root} and whole.only_read() != now.only_read()
        return self.root if may_be_mended else None

    def _render(self, target: Path, source_before: bytes | None) -> None:
        whole = target == self.root
        self.rendering = target
        if whole:
            self.errors = {}
        self._say(f"Rendering {self.name(target)}")
        try:
            kept = source_before and freeze.carry_over(target, self.root, source_before)
            arguments = [] if whole else [target, "--use-freezer"] if kept else [target]
            warnings = quarto.render(self.root, *arguments)
        except EvalkitError as error:
            self._fail(target, str(error))
        else:
            self.errors.pop(target, None)
            self.whole_renders += whole
            self._say(*warnings, "Done")
        finally:
            self.rendering = None

    def _fail(self, target: Path, message: str) -> None:
        self.errors[target] = message
        self._say(*message.splitlines())

    def _overlook_own_writes(self, page: Path, before: Moment) -> None:
        """A file that changes during two renders in a row is the page's own output."""
        named = PageMoment.of(page, self.root).named
        if named == before.pages[page].named:
            self._maybe_writers.discard(page)
        elif page in self._maybe_writers:
            pages = before.pages | {page: replace(before.pages[page], named=named)}
            self._tried[page] = replace(before, pages=pages)
        else:
            self._maybe_writers.add(page)
