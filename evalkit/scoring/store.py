"""Columns that are kept once they are made: in memory up to a budget, and then on disk."""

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
        self._held: dict[Hashable, Floats] = {}
        self._held_bytes = 0
        self._filed: dict[Hashable, tuple[int, int, np.dtype]] = {}

    def get(self, key: Hashable, make: Callable[[], Floats]) -> Floats:
        if key in self._held:
            return self._held[key]
        if key in self._filed:
            start, length, kind = self._filed[key]
            with _LOCK:
                self._file.seek(start)
                return np.fromfile(self._file, kind, length)
        values = make()
        with _LOCK, suppress(OSError):
            if self._held_bytes + values.nbytes <= HELD_BYTES:
                self._held[key] = values
                self._held_bytes += values.nbytes
            elif shutil.disk_usage(tempfile.gettempdir()).free > LEAST_FREE_BYTES + values.nbytes:
                start = self._file.seek(0, os.SEEK_END)
                # `tofile` would say nothing of a last block that did not fit.
                if self._file.write(np.ascontiguousarray(values).data) == values.nbytes:
                    self._filed[key] = start, len(values), values.dtype
        return values

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file
