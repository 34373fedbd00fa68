"""Rows grouped by timestamp: the layout that all scoring works on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from evalkit.arrays import Floats, Ints
from evalkit.scoring.moments import dots, moments


@dataclass(frozen=True)
class CrossSections:
    """Rows in time order; timestamp t owns rows `offsets[t]` up to `offsets[t + 1]`.

    A model's scores are one more array over the same rows. Nothing is padded, so memory follows
    the rows and not the product of dates and names.
    """

    timestamps: pl.Series  # (T,) ascending
    offsets: Ints  # (T + 1,) int64
    entities: Ints  # (rows,) int32 codes from 0, ascending within a timestamp
    actual: Floats  # (rows,) float64 and finite

    @property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def universe(self) -> Floats:
        """Each timestamp's mean outcome."""
        return moments(self.offsets, self.actual)[0]

    def earned(self, weights: Floats, returns: Floats) -> Floats:
        """What these weights earn of these returns at each timestamp, NaN where it has no rows."""
        return np.where(self.sizes, dots(self.offsets, weights, returns), np.nan)
