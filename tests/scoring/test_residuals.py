import numpy as np
import pytest
from scipy.stats import rankdata

from evalkit.arrays import NO_GROUP, Categories
from evalkit.scoring.residuals import left_by, terms

SIZES = [400, 0, 3, 61, 900]
OFFSETS = np.append(0, np.cumsum(SIZES))
DATES = np.repeat(np.arange(len(SIZES)), SIZES)


def ranked(values):
    return np.concatenate([rankdata(values[t == DATES]) for t in range(len(SIZES))])


def awkward_controls(rng):
    x, rows = rng.normal(size=len(DATES)), len(DATES)
    sector = rng.integers(12, size=rows)
    return [
        x,
        3 * x + 1,
        1e9 + np.exp(3 * rng.normal(size=rows)),
        ranked(rng.random(rows)),
        np.full(rows, 0.1),
        np.where(rng.random(rows) < 0.03, np.nan, rng.integers(4, size=rows) / 3),
        Categories(sector, [*"abcdefghijk", NO_GROUP]),
        Categories(sector // 4, list("xyz")),
    ]


def by_least_squares(controls, bins, values):
    """One date's residuals and freedom, on the rows that have every control."""
    columns = []
    for each in controls:
        codes = each
        if each.dtype.kind == "f":
            order = rankdata(each)
            columns += [order, each - np.median(each)]
            codes = np.floor((order - 0.5) / len(each) * bins)
        columns += [codes == code for code in np.unique(codes)]
    design = np.column_stack(columns)
    design = design / np.linalg.norm(design, axis=0).clip(1e-300)
    fit, _, rank, _ = np.linalg.lstsq(design, values, rcond=1e-9)
    return values - design @ fit, len(design) - rank


@pytest.mark.parametrize("bins", [1, 10])
@pytest.mark.parametrize("seed", range(3))
def test_collinear_and_badly_scaled_controls_match_least_squares(seed, bins):
    rng = np.random.default_rng(seed)
    controls, outcome = awkward_controls(rng), rng.standard_t(3, len(DATES))
    scores = np.column_stack([ranked(outcome + controls[0]), controls[3]])
    left = left_by(OFFSETS, terms(OFFSETS, controls, bins)[1], [outcome], scores)
    known = np.isfinite(controls[5]) & (controls[6].codes < 11)
    assert not left.outcomes[0, ~known].any()
    for t in (0, 3, 4):
        rows = known & (t == DATES)
        own = [getattr(each, "codes", each)[rows] for each in controls]
        residuals, freedom = by_least_squares(own, bins, np.c_[outcome, scores[:, 0]][rows])
        assert left.freedom[t] == freedom
        np.testing.assert_allclose(left.outcomes[0, rows], residuals[:, 0], atol=1e-7)
        if freedom:
            assert left.correlations[t, 0] == pytest.approx(
                np.corrcoef(residuals.T)[0, 1], abs=1e-8
            )
            assert left.correlations[t, 1] == 0  # this score is one of the controls
    assert np.isnan(left.correlations[1:3]).all()


def test_an_outcome_that_the_controls_explain_has_no_correlation():
    x, score = np.random.default_rng(0).normal(size=(2, len(DATES)))
    left = left_by(OFFSETS, terms(OFFSETS, [x], 5)[1], [2 * x + ranked(x)], ranked(score)[:, None])
    assert np.isnan(left.correlations).all() and not left.outcomes.any()


@pytest.mark.parametrize("code", [None, 9999, 99999])
def test_what_two_nearly_equal_controls_differ_by_is_still_held_fixed(code):
    x, y, noise = np.random.default_rng(0).normal(size=(3, len(DATES)))
    controls = [x, x + 1e-5 * y]
    if code:  # one row then holds nearly all of both columns
        controls = [np.where(np.isin(np.arange(len(x)), OFFSETS), code, c / 20) for c in (x, y)]
    outcome, score = y + noise, ranked(y)
    left = left_by(OFFSETS, terms(OFFSETS, controls, 1)[1], [outcome], score[:, None])
    for t in (0, 3, 4):
        rows = t == DATES
        expected, freedom = by_least_squares(
            [c[rows] for c in controls], 1, np.c_[outcome, score][rows]
        )
        assert left.freedom[t] == freedom
        assert left.correlations[t, 0] == pytest.approx(np.corrcoef(expected.T)[0, 1], abs=1e-7)


def test_a_control_too_large_to_square_or_fixed_by_its_group_spoils_nothing():
    rng = np.random.default_rng(0)
    x, outcome, score = rng.normal(size=(3, len(DATES)))
    sector = Categories(rng.integers(4, size=len(x)), list("abcd"))
    found = [
        left_by(OFFSETS, terms(OFFSETS, controls, 1)[1], [outcome], ranked(score)[:, None])
        for controls in ([sector], [sector, np.sqrt(sector.codes + 0.1)], [sector, 1e200 * x])
    ]
    np.testing.assert_allclose(found[1].correlations, found[0].correlations, atol=1e-12)
    np.testing.assert_array_equal(found[1].freedom, found[0].freedom)
    assert (
        np.isfinite(found[2].correlations[[0, 3, 4]]).all() and np.isfinite(found[2].outcomes).all()
    )
