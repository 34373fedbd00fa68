"""Columns that are kept once they are made: in memory up to a budget, and then on disk."""

import mmap
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cached_property
from typing import IO

import numpy as np

from evalkit.arrays import Floats

HELD_BYTES = 640_000_000
LEAST_FREE_BYTES = 2_000_000_000  # the temporary folder is other programs' too

_LOCK = threading.Lock()


class Store:
    """The file has no name, and goes with the store. Without room, a column is made again."""

    def __init__(self) -> None:
        self.keeps_all = True  # so far
        self._held: dict[Hashable, Floats] = {}
        self._held_bytes, self._process = 0, os.getpid()
        self._filed: dict[Hashable, tuple[np.dtype, int, int]] = {}

    def get(self, key: Hashable, make: Callable[[], Floats]) -> Floats:
        if key in self._held:
            return self._held[key]
        if key in self._filed:
            # Mapped, because a forked process shares the position in the file.
            with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                return np.frombuffer(content, *self._filed[key]).copy()
        values = make()
        with _LOCK:
            if key not in self._held and key not in self._filed:
                with suppress(OSError):
                    self._keep(key, values)
                self.keeps_all &= key in self._held or key in self._filed
        return values

    def _keep(self, key: Hashable, values: Floats) -> None:
        if self._held_bytes + values.nbytes <= HELD_BYTES:
            self._held[key] = values
            self._held_bytes += values.nbytes
        elif os.getpid() == self._process and _has_room(values.nbytes):
            start = self._file.seek(0, os.SEEK_END)
            # `tofile` would say nothing of a last block that did not fit.
            if self._file.write(np.ascontiguousarray(values).data) == values.nbytes:
                self._filed[key] = values.dtype, len(values), start

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file


def _has_room(size: int) -> bool:
    return shutil.disk_usage(tempfile.gettempdir()).free > LEAST_FREE_BYTES + size
