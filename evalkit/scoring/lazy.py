"""Columns that are read on demand, so that memory does not grow with the number of sets."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Generic, TypeVar

from evalkit.arrays import Floats
from evalkit.scoring.store import Store

Key = TypeVar("Key")

BATCH_ROWS = 20_000_000  # the values of several columns that are in memory together


class Lazy(Mapping[Key, Floats], Generic[Key]):
    """Each column comes from its reader."""

    def __init__(self, readers: Mapping[Key, Callable[[], Floats]]) -> None:
        self.readers = dict(readers)

    def kept_in(self, store: Store, kind: str) -> "Lazy[Key]":
        """The same columns, each read only once."""
        return Lazy({k: partial(store.get, (kind, k), read) for k, read in self.readers.items()})

    def __getitem__(self, key: Key) -> Floats:
        return self.readers[key]()

    def __contains__(self, key: object) -> bool:
        return key in self.readers

    def __iter__(self) -> Iterator[Key]:
        return iter(self.readers)

    def __len__(self) -> int:
        return len(self.readers)


def batches(
    columns: Mapping[str, Floats], names: Iterable[str], rows: int
) -> Iterator[dict[str, Floats]]:
    """The named columns, as many at a time as fit in `BATCH_ROWS`."""
    names, size = list(names), max(1, BATCH_ROWS // max(1, rows))
    for start in range(0, len(names), size):
        yield {name: columns[name] for name in names[start : start + size]}
