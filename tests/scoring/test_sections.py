"""What is computed for each timestamp, or for each name, against a plain loop."""

import threading

import numpy as np
import polars as pl
import pytest

from evalkit.audit.probe import rows_at
from evalkit.scoring import cores, rows
from evalkit.scoring.moments import medians
from evalkit.scoring.sections import CrossSections


@pytest.fixture
def sections(monkeypatch):
    monkeypatch.setattr(cores, "BLOCK_CELLS", 100)
    monkeypatch.setattr(rows, "ROWS_AT_ONCE", 77)
    rng = np.random.default_rng(0)
    there = rng.random((40, 130)) < rng.random((40, 1)) ** 3
    there[[0, 7, -1]] = there[:, 5] = False
    values = rng.choice([*rng.normal(size=50), np.nan, np.inf, -np.inf], there.sum())
    offsets = np.append(0, there.sum(axis=1).cumsum())
    return CrossSections(pl.Series(range(40)), offsets, there.nonzero()[1], values)


def test_medians_skip_what_is_not_finite(sections):
    found = np.transpose(medians(sections.offsets, sections.actual))
    for own, values in zip(found, np.split(sections.actual, sections.offsets[1:-1]), strict=True):
        known = values[np.isfinite(values)]
        middle = np.median(known) if len(known) else np.nan
        spread = np.median(abs(known - middle)) if len(known) else np.nan
        np.testing.assert_array_equal(own, [middle, spread])


def test_rows_are_found_by_date_and_name(sections):
    dates = np.repeat(np.arange(40), sections.sizes)
    row_of = {key: row for row, key in enumerate(zip(dates, sections.entities, strict=True))}
    asked, names = np.arange(-2, 43), np.arange(-1, 132)
    found = rows_at(sections, asked, np.tile(names, (len(asked), 1)))
    assert found.tolist() == [[row_of.get((t, name), -1) for name in names] for t in asked]


def test_each_names_first_and_last_row(sections):
    first, last = rows.first_and_last(sections.entities, 130)
    for name in range(130):
        own = np.flatnonzero(sections.entities == name)
        assert (first[name], last[name]) == (own[0], own[-1]) if len(own) else last[name] == -1


def test_blocks_cover_every_timestamp_once_and_fit(sections):
    blocks = list(cores.in_blocks(sections.offsets, range))
    assert [t for block in blocks for t in block] == list(range(40))
    assert all(len(b) == 1 or len(b) * sections.sizes[b].max() <= 100 for b in blocks)


def test_work_on_a_core_starts_no_more_threads_and_its_errors_come_back(sections):
    def threads_used(_):
        return set(cores.in_blocks(sections.offsets, lambda *_: threading.get_ident()))

    assert [len(each) for each in cores.side_by_side(threads_used, "abc", 100_000)] == [1, 1, 1]
    with pytest.raises(ZeroDivisionError):
        list(cores.side_by_side(lambda x: 1 / x, [1, 0, 2], 100_000))
