from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import log_loss, roc_auc_score

from evalkit.evidence.schema import SCHEMAS
from evalkit.scoring import diagnostics, lazy, scorer
from evalkit.scoring.diagnostics import (
    buckets,
    classification,
    conformal,
    conformal_sizing,
    extremes,
    portfolios,
    spreads,
    turnover,
)
from tests.scoring.panels import by_date, measured, ragged, sample_of, sections_of

OF_EVERY_LEADER = ["buckets", "turnover", "ledger", "extremes", "classification", "conformal"]


@pytest.mark.parametrize(
    ("dates", "names", "models"), [(12, 14, 2), (1, 9, 1), (5, 1, 1), (3, 8, 0)]
)
def test_tables_have_the_schema_and_no_nan(dates, names, models):
    rng = np.random.default_rng(0)
    sections = ragged(0)[0] if dates == 12 else sections_of(rng.normal(size=(dates, names)))
    times = pl.Series([datetime(2020, 1, 1, tzinfo=UTC) + timedelta(hours=t) for t in range(dates)])
    scores = {f"m{k}": rng.random(len(sections.actual)) for k in range(models)}
    sections = replace(sections, timestamps=times)
    sample = sample_of(sections, scores, 2, in_units=["m0"], classes=sections.actual > 0)
    made = scorer.score(sample)
    if models == 2:
        assert all(made[name].height for name in ["dates", "ic", "agreement", *OF_EVERY_LEADER])
    forced = measured(sample, buckets, turnover, portfolios, extremes, classification, conformal)
    for name, table in [*made.items(), *forced.items()]:
        expected = pl.DataFrame(schema=(SCHEMAS | diagnostics.schemas())[name])
        assert table.schema == expected.cast({pl.Null: times.dtype}).schema
        assert table.equals(table.fill_nan(None))


def test_only_scores_in_outcome_units_get_intervals():
    sections, scores = ragged(0)
    sample = sample_of(sections, {"a": scores, "b": -scores}, in_units=["b"])
    made = measured(sample, conformal, conformal_sizing, spreads, portfolios)
    assert set(made["conformal"]["model"]) == {"b"}
    assert set(made["ledger"].filter(weighting="conformal")["model"]) == {"b"}
    assert made["ledger"].n_unique(["model", "portfolio", "weighting"]) == 12


def test_a_secondary_label_is_scored_but_not_traded():
    sections, scores = ragged(0)
    modules = diagnostics.modules(primary=False)
    made = scorer.score(sample_of(sections, {"m": scores}), modules)
    assert {"ic", "neutral", "placebo"} <= set(made)
    assert not set(made) & set(OF_EVERY_LEADER)


def test_dates_ic_and_agreement_match_numpy_and_scipy(monkeypatch):
    sections, a = ragged(1, ties=True)
    scores = {"a": a, "b": a + sections.actual, "c": np.cos(sections.entities).astype(np.float32)}
    monkeypatch.setattr(lazy, "BATCH_ROWS", 2 * len(a))
    made = scorer.score(sample_of(sections, scores, 2))
    for t in np.flatnonzero(sections.sizes):
        rows = slice(*sections.offsets[t : t + 2])
        outcome = sections.actual[rows]
        expected = (len(outcome), outcome.mean(), outcome.std(ddof=1))
        assert made["dates"].row(t)[-3:] == pytest.approx(expected)
        ic = [spearmanr(values[rows], outcome)[0] for values in scores.values()]
        assert made["ic"].filter(timestamp=t)["ic"].to_list() == pytest.approx(ic, abs=1e-12)
    pairs = made["agreement"]
    assert sorted(map(sorted, pairs["model", "other"].rows())) == [[*"ab"], [*"ac"], [*"bc"]]
    dates = [slice(*sections.offsets[t : t + 2]) for t in np.flatnonzero(sections.sizes)]
    for model, other, found in pairs.rows():
        expected = [spearmanr(scores[model][rows], scores[other][rows])[0] for rows in dates]
        assert found == pytest.approx(np.mean(expected))


def test_auc_and_log_loss_match_scikit_learn():
    sections, scores = ragged(2, ties=True)
    chances, truth, folds = 0.5 + 10 * scores, sections.actual > 0, np.arange(12) // 6
    truth[: sections.offsets[1]] = True
    sample = sample_of(sections, {"m": chances}, folds=folds, classes=truth)
    table = measured(sample, classification)["classification"]
    assert table["fold"].to_list() == [0, 1]
    for _, _, fold, auc, loss in table.rows():
        dates = np.flatnonzero((folds == fold) & (sections.sizes > 0))
        parts = [slice(*sections.offsets[t : t + 2]) for t in dates]
        areas = [roc_auc_score(truth[p], chances[p]) for p in parts if not truth[p].all()]
        losses = [log_loss(truth[p], chances[p], labels=[False, True]) for p in parts]
        assert (auc, loss) == pytest.approx((np.mean(areas), np.mean(losses)))


def test_extremes_match_a_plain_loop():
    sections, scores = ragged(3, dates=40)
    table, past = measured(sample_of(sections, {"m": scores}), extremes)["extremes"], []
    dates = zip(by_date(sections, scores), by_date(sections, sections.actual), strict=True)
    for t, date in enumerate(dates):
        if not date[0]:
            continue
        score, outcome = (np.array(list(side.values())) for side in date)
        score, outcome = score - score.mean(), outcome - outcome.mean()
        for _, percentile, _, positions, gross in table.filter(timestamp=t).rows():
            bar = sorted(past)[-(-len(past) * percentile // 100) - 1] if past else np.inf
            held = np.abs(score) > (bar if percentile else 0)
            assert positions == held.sum()
            assert gross == pytest.approx(np.sign(score[held]) @ outcome[held])
        past += list(np.abs(score))


def test_constant_scores_are_never_extreme():
    sections, scores = ragged(4)
    table = measured(sample_of(sections, {"m": np.full_like(scores, 0.1)}), extremes)
    assert table["extremes"]["positions"].sum() == 0
