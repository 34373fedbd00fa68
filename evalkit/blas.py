"""One thread for matrix products.

Ours are many and small. The library's own threads gain nothing on them, and then spin on the cores
that other work is waiting for.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import scipy.special  # noqa: F401  A limit reaches only the libraries loaded, and SciPy has its own.
from threadpoolctl import ThreadpoolController

_LOCK, _LIMIT = threading.Lock(), ExitStack()
_holders = 0
_libraries = cache(ThreadpoolController)


@contextmanager
def on_one_thread() -> Iterator[None]:
    """The setting is the whole process's, so the last holder to leave puts it back."""
    global _holders
    with _LOCK:
        if not _holders:
            _LIMIT.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _LOCK:
            _holders -= 1
            if not _holders:
                _LIMIT.close()
