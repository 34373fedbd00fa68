"""Arguments of the statistics, checked at once and by name."""

from itertools import pairwise
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from evalkit.arrays import Floats, Mask
from evalkit.errors import EvalkitError


def as_series(values: ArrayLike, name: str = "series") -> Floats:
    """One float64 per date, NaN where the date is null."""
    return _as_floats(values, name, 1, "one number per date")


def as_matrix(values: ArrayLike, name: str = "matrix") -> Floats:
    """A float64 row per date and a column per set, NaN where the date is null."""
    return _as_floats(values, name, 2, "a row of numbers per date and a column per set")


def fold_rows(folds: ArrayLike) -> dict[int, slice]:
    """The rows of each fold, in time order, from one fold number per date."""
    ids = as_series(folds, "folds")
    starts = np.flatnonzero(np.diff(ids, prepend=np.nan) != 0)
    if (ids != np.round(ids)).any() or len(starts) != len(np.unique(ids)):
        raise EvalkitError(
            "`folds` does not split the dates into consecutive runs. Give every date a whole "
            "number, and keep each fold's dates together."
        )
    return {int(ids[a]): slice(a, b) for a, b in pairwise([*starts.tolist(), len(ids)])}


def same_dates(**arrays: np.ndarray) -> None:
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = ", ".join(f"`{name}` has {len(array)}" for name, array in arrays.items())
        raise EvalkitError(
            f"The inputs differ in length: {lengths}. Align them on the same dates, with nulls "
            "where one has no value."
        )


def check_count(value: int, name: str, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise EvalkitError(f"`{name}` is {value!r}. Give a whole number of at least {least}.")


def check_share(value: float, name: str) -> None:
    if not (isinstance(value, float) and 0 < value < 1):
        raise EvalkitError(f"`{name}` is {value!r}. Give a share between 0 and 1, such as 0.95.")


def varies(values: Floats) -> bool:
    """Whether numbers differ by more than rounding error."""
    return bool(values.size and each_varies(values.ravel()))


def each_varies(rows: Floats) -> Mask:
    """`varies` along the last axis."""
    lowest, highest = rows.min(axis=-1), rows.max(axis=-1)
    return highest - lowest > 1e-12 * np.maximum(highest, -lowest)


def by_gaps(series: Floats) -> list[tuple[Mask, list[int]]]:
    """Each pattern of known dates among (series, dates), with the series that have it."""
    groups: dict[bytes, tuple[Mask, list[int]]] = {}
    for index, known in enumerate(~np.isnan(series)):
        groups.setdefault(known.tobytes(), (known, []))[1].append(index)
    return list(groups.values())


def _as_floats(values: ArrayLike, name: str, ndim: int, wanted: str) -> Floats:
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise EvalkitError(f"`{name}` is not numeric ({error}). Give {wanted}.") from error
    if array.ndim != ndim:
        raise EvalkitError(f"`{name}` has shape {array.shape}. Give {wanted}.")
    if np.isinf(array).any():
        raise EvalkitError(f"`{name}` holds an infinite value. Replace it with a null.")
    return array
