"""The search adjustment beside arch, the grids beside a plain loop, and seeds. All simulated."""

from collections.abc import Iterator
from functools import partial

import lightgbm as lgb
import numpy as np
import polars as pl
from arch.bootstrap import SPA
from sklearn.linear_model import ElasticNet, LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.timing import Timing, fastest
from evalkit.models import load_estimator
from evalkit.models.protocol import Config, FoldData
from evalkit.models.tabular import gbm, linear
from evalkit.panel.folds import walk_forward
from evalkit.panel.panel import Panel
from evalkit.pipeline.jobs import FitJob, fold_data
from evalkit.pipeline.plan import make_plan
from evalkit.pipeline.workers import completed
from evalkit.spec import ModelSpec, StudySpec
from evalkit.stats.search import adjust_for_search

NETWORKS = ["tabm", "nlinear", "lstm", "tcn", "tsmixer", "patchtst", "cae", "sae", "sdf"]


def _by_arch(ic: np.ndarray) -> None:
    SPA(np.zeros(len(ic)), -ic, reps=1000, seed=0).compute()


def search() -> Iterator[Timing]:
    for dates, sets in [(500, 30), (2000, 200)]:
        rng = np.random.default_rng(sets)
        ic = rng.standard_normal((dates, sets)) + rng.standard_normal((dates, 1))
        peer_seconds, _ = fastest(partial(_by_arch, ic), warm=False)
        seconds, _ = fastest(partial(adjust_for_search, ic, 21))
        size, target = f"{sets} sets × {dates:,} dates", 20 if sets == 200 else None
        yield Timing("Search adjustment", size, "arch SPA", peer_seconds, seconds, target)


def _study(names: int) -> tuple[StudySpec, Panel]:
    rng, dates, count = np.random.default_rng(names), 900, 35
    features = rng.standard_normal((dates, names, count), dtype=np.float32)
    outcome = 0.002 * features[..., 0] * (1 + features[..., 1]) + 0.02 * rng.standard_t(
        4, (dates, names)
    )
    timestamps = pl.Series(np.arange(dates), dtype=pl.Int32).cast(pl.Date)
    panel = Panel(
        timestamps,
        [f"S{code:04}" for code in range(names)],
        features,
        {f"x{index}": "simulated" for index in range(count)},
        np.ones((dates, names), dtype=bool),
        outcome,
        {"next": outcome},
    )
    folds = {"count": 4, "train": "500d", "validation": "100d", "holdout_start": timestamps[-1]}
    spec = StudySpec(
        format=1,
        title="Simulated",
        panel={"builder": "table"},
        labels=[{"name": "next", "horizon": 1, "target": "raw"}],
        folds=folds,
        models=[{"estimator": "linear"}, {"estimator": "gbm"}],
    )
    return spec, panel


def _ours(spec: StudySpec, panel: Panel) -> None:
    plan = make_plan(spec, panel)
    jobs = [
        FitJob([fit for fit in plan.fits if fit.entry == entry], fold, spec.seed)
        for entry in spec.models
        for fold in plan.folds["next"]
    ]
    for _, records in completed(jobs, panel):
        assert not any(record.failure for record in records)


def _plain_linear(config: Config, x: np.ndarray, y: np.ndarray) -> object:
    method, penalty = config.params["method"], config.params["penalty"]
    if method in ("ols", "ridge"):
        return Ridge(penalty * len(x)) if penalty else LinearRegression()
    share = 1.0 if method == "lasso" else 0.5
    all_zero = np.abs((y - y.mean()) @ x).max() / (len(x) * share)
    return ElasticNet(penalty * all_zero, l1_ratio=share)


def _plain_loop(spec: StudySpec, panel: Panel, tuned: bool) -> None:
    """One fit per configuration and fold on all cores, predicting at each checkpoint."""
    outcome = panel.outcomes["next"]
    for fold in walk_forward(panel.timestamps, spec.folds, 2):
        x, scored = (np.concatenate(panel.features[rows]) for rows in (fold.train, fold.score))
        y = outcome[fold.train].ravel()
        y = y / gbm.robust_deviation(y)
        for config in linear.Model().configs(False):
            make_pipeline(StandardScaler(), _plain_linear(config, x, y)).fit(x, y).predict(scored)
        for config in gbm.Model().configs(False):
            params = gbm.booster_params(config, 0) | {"num_threads": 0}
            params |= {} if tuned else {"max_bin": 255}
            booster = lgb.train(params, lgb.Dataset(x, y), config.checkpoints[-1])
            for trees in config.checkpoints:
                booster.predict(scored, num_iteration=trees)


def grids() -> Iterator[Timing]:
    for names in (30, 150):
        spec, panel = _study(names)
        seconds, _ = fastest(partial(_ours, spec, panel), warm=False)
        size = f"4 folds of {500 * names:,} rows"
        for peer, tuned in (
            ("plain loop, same settings", True),
            ("plain loop, default bins", False),
        ):
            peer_seconds, _ = fastest(partial(_plain_loop, spec, panel, tuned), warm=False)
            yield Timing("Linear and GBM grids", size, peer, peer_seconds, seconds, 2)


def _fit_networks(fold: FoldData, seeds: int, batches: int = 1) -> None:
    for name in NETWORKS:
        network = load_estimator(ModelSpec(estimator=name))
        network = network.model_copy(
            update={"seeds": seeds, "batch_size": batches * network.batch_size}
        )
        network.fit(network.prepare(fold), network.configs(False)[0])


def seeds() -> Iterator[Timing]:
    for names in (40, 240):
        spec, panel = _study(names)
        fold = fold_data(panel, spec.labels[0], walk_forward(panel.timestamps, spec.folds, 2)[0], 0)
        one, _ = fastest(partial(_fit_networks, fold, 1))
        size = f"A fold of {500 * names:,} rows"
        for work, options in {
            "Three seeds": (3, 1),
            "One seed on three batches at once": (1, 3),
        }.items():
            seconds, _ = fastest(partial(_fit_networks, fold, *options), warm=False)
            yield Timing(work, size, "one seed", one, seconds, 1 / 1.5)
