"""Models stacked in one frame, pulled apart into groups that have the same keys and outcomes."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from evalkit.errors import EvalkitError
from evalkit.scoring.cores import side_by_side

Group = tuple[pl.DataFrame, dict[str, pl.DataFrame]]  # the shared columns, and each model's own

# In rows. Looking at each shorter one would cost more than it saves.
SHORTEST_TURN, SHORTEST_RUN = 2_000, 10


def groups_sharing_rows(models: pl.Series, shared: pl.DataFrame, own: pl.DataFrame) -> list[Group]:
    if models.has_nulls():
        raise EvalkitError("Column 'model' is empty in some rows. Fill those rows in or drop them.")
    if turns := _taking_turns(models, shared):
        taken = side_by_side(lambda take: take(own), turns.values(), len(models) // len(turns))
        return [(next(iter(turns.values()))(shared), dict(zip(turns, taken, strict=True)))]
    groups: list[Group] = []
    for model, keys, values in _one_by_one(models, shared, own):
        members = next((members for earlier, members in groups if keys.equals(earlier)), None)
        if members is None:
            groups.append((keys, members := {}))
        members[model] = values
    return groups


def _taking_turns(
    models: pl.Series, shared: pl.DataFrame
) -> dict[str, Callable[[pl.DataFrame], pl.DataFrame]]:
    """A function that takes each model's rows, if all give the same rows in turn.

    Model after model is one turn, and date after date is a turn for each date. The keys are then
    compared where they lie, and only one model's are copied.
    """
    changes = models[1:] != models[:-1]
    if changes.sum() > len(models) / SHORTEST_RUN:
        return {}
    edges = np.concatenate([[0], changes.arg_true().to_numpy() + 1, [len(models)]])
    count = (names := models.gather(edges[:-1])).n_unique()
    if len(names) % count or len(names) // count > max(1, len(models) // SHORTEST_TURN):
        return {}
    runs = np.diff(edges).reshape(-1, count)
    sizes = runs[:, 0]
    if (runs != sizes[:, None]).any() or not names[count:].equals(names[: len(names) - count]):
        return {}
    starts = count * (sizes.cumsum() - sizes)

    def repeats(column: pl.Series) -> bool:
        return all(
            column.slice(start, (count - 1) * size).equals(
                column.slice(start + size, (count - 1) * size)
            )
            for start, size in zip(starts.tolist(), sizes.tolist(), strict=True)
        )

    if not all(side_by_side(repeats, shared, len(models) // count)):
        return {}
    strides = np.repeat(sizes, sizes).astype(np.uint32)
    first = (np.arange(len(strides)) + np.repeat(starts - starts // count, sizes)).astype(np.uint32)

    def take(place: int, frame: pl.DataFrame) -> pl.DataFrame:
        if len(sizes) == 1:
            return frame.slice(place * len(first), len(first))
        return frame[pl.Series(first + place * strides)]

    return {str(name): partial(take, place) for place, name in enumerate(names[:count])}


def _one_by_one(
    models: pl.Series, shared: pl.DataFrame, own: pl.DataFrame
) -> Iterator[tuple[str, pl.DataFrame, pl.DataFrame]]:
    names, rows = (
        models.to_frame("model").with_row_index().group_by("model", maintain_order=True).all()
    )
    return side_by_side(
        lambda k: (str(names[k]), shared[rows[k]], own[rows[k]]),
        range(len(names)),
        len(models) // len(names),
    )
