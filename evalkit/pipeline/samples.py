"""A study's samples: the panel's rows on one label, with the sets that predict them."""

import json
from collections import ChainMap
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from evalkit.arrays import Categories, Floats, Ints, Mask
from evalkit.evidence.leaders import BASELINE, candidates
from evalkit.evidence.model import LabelInfo
from evalkit.panel.folds import Fold
from evalkit.panel.panel import Panel
from evalkit.panel.targets import training_target
from evalkit.pipeline import baselines, ensembles
from evalkit.pipeline.plan import Plan
from evalkit.registry.catalogue import Registry
from evalkit.scoring.blend import learned_blend
from evalkit.scoring.lazy import Lazy
from evalkit.scoring.sample import Described, Origin, Sample
from evalkit.scoring.sections import CrossSections
from evalkit.scoring.traits import as_control, sliced, with_row_costs
from evalkit.spec import EnsembleSpec, LabelSpec, StudySpec

Sets = tuple[dict[str, Described], dict[str, Callable[[], Floats]]]  # as `Sample.adding` takes


def label_info(panel: Panel, label: LabelSpec) -> LabelInfo:
    declared = label.model_dump(exclude={"stride", "other_targets"})
    timing = dict(overlap=panel.overlap(label), gap=panel.gap(label), spacing=panel.bars_per_step)
    return LabelInfo.model_validate(declared | timing)


def validation_sample(plan: Plan, panel: Panel, registry: Registry, label: LabelSpec) -> Sample:
    rows = PanelRows(plan.spec, panel, label, plan.folds[label.name])
    sample = fitted = rows.sample().adding(*_fitted_sets(plan, registry, label))
    for ensemble in plan.spec.ensembles if label == plan.spec.primary else ():
        sample = sample.adding(*_ensemble(plan, ensemble, fitted))
    return sample.adding(*rows.baselines(plan))


class PanelRows:
    """The cells of a panel that some folds score."""

    def __init__(self, spec: StudySpec, panel: Panel, label: LabelSpec, folds: list[Fold]) -> None:
        self.spec, self.panel, self.label, self.folds = spec, panel, label, folds
        self.fold_of = np.full(len(panel.timestamps), -1)
        for fold in folds:
            self.fold_of[fold.score] = fold.index
        self.cells = panel.scored_cells(label) & (self.fold_of >= 0)[:, None]

    def sample(self) -> Sample:
        """The sample, as yet without sets."""
        spec, panel, label = self.spec, self.panel, self.label
        dates = np.flatnonzero(self.cells.any(axis=1))
        features = Lazy(
            {
                name: partial(self._at, panel.features[..., index])
                for index, name in enumerate(panel.feature_names)
            }
        )
        traits = {name: self._trait(values) for name, values in panel.traits.items()}
        columns = ChainMap[str, Any](traits, features)  # type: ignore[arg-type]
        grouping = [name for name, each in traits.items() if isinstance(each, Categories)]
        sections = self._sections(panel.outcomes[label.name], self.cells, dates)
        horizons = {
            each.horizon: partial(self._at, panel.outcomes[each.name])
            for each in spec.labels + spec.decay_labels
            if each.lag == label.lag and each.name in panel.outcomes
        }
        sample = Sample(
            label=label_info(panel, label),
            sections=sections,
            symbols=panel.symbols,
            bars=dates * panel.bars_per_step,
            folds=self.fold_of[dates],
            described={},
            scores=Lazy({}),
            costs=spec.costs,
            controls={name: as_control(sections, columns[name]) for name in spec.controls},
            groups={name: sliced(sections, columns[name]) for name in grouping + spec.slices},
            features=features,
            horizons=Lazy(horizons),
            classes=self._classes() if label.classify else None,
            origin=Origin(
                prices=None if panel.prices is None else self._prices, accepted=spec.accept
            ),
        )
        column = spec.costs and spec.costs.column
        return with_row_costs(sample, columns[column]) if column else sample

    def baselines(self, plan: Plan) -> Sets:
        scores, chosen = baselines.baseline_scores(self.panel, self.label, self.folds)
        described = {
            f"{BASELINE}/{name}": dict(family=BASELINE, estimator=BASELINE, config=name)
            | dict(
                params=json.dumps({"features": chosen} if name == baselines.BEST_FEATURE else {})
            )
            | dict(in_outcome_units=False, hash=plan.baseline_hash(name, self.label))
            for name in scores
        }
        return described, {f"{BASELINE}/{name}": partial(self._at, scores[name]) for name in scores}

    def _at(self, values: np.ndarray) -> Any:
        return np.broadcast_to(values, self.cells.shape)[self.cells]

    def _trait(self, trait: Floats | Categories) -> Floats | Categories:
        if isinstance(trait, Categories):
            return trait._replace(codes=self._at(trait.codes))
        return self._at(trait)

    def _sections(self, values: Floats, cells: Mask, dates: Ints) -> CrossSections:
        return CrossSections(
            timestamps=self.panel.timestamps.gather(dates),
            offsets=np.concatenate([[0], cells.sum(axis=1)[dates].cumsum()]),
            entities=np.nonzero(cells)[1].astype(np.int32),
            actual=values[cells].astype(np.float64),
        )

    def _prices(self) -> CrossSections:
        prices = self.panel.prices
        assert prices is not None
        return self._sections(prices, np.isfinite(prices), np.arange(len(prices)))

    def _classes(self) -> Floats:
        outcome = np.where(self.panel.eligible, self.panel.outcomes[self.label.name], np.nan)
        return self._at(training_target(self.label.target, outcome, self.panel.returns))


def _fitted_sets(plan: Plan, registry: Registry, label: LabelSpec) -> Sets:
    def read(reader: Callable[[], pl.DataFrame]) -> Floats:
        return reader()["prediction"].to_numpy()

    failures = {state["hash"]: state["failure"] for state in registry.states()}
    described, readers = {}, {}
    for fit in plan.fits_on(label):
        other_target = {"other_target": fit.other_target} if fit.other_target else {}
        for record, checkpoint in zip(fit.sets, fit.config.checkpoints, strict=True):
            described[record.model] = {
                "family": record.family,
                "estimator": fit.entry.estimator,
                "config": fit.config_name,
                "checkpoint": checkpoint,
                "params": json.dumps(fit.config.params | other_target),
                "without": fit.entry.without,
                "in_outcome_units": fit.config.in_target_units and label.in_outcome_units,
                "reason": failures[record.hash],
                "hash": record.hash,
            }
            if not failures[record.hash]:
                readers[record.model] = partial(read, registry.reader(record.hash))
    return described, readers  # type: ignore[return-value]


def _ensemble(plan: Plan, ensemble: EnsembleSpec, fitted: Sample) -> Sets:
    admitted, reason = candidates(fitted.sets), None
    declared = [fit.sets[-1].model for fit in plan.members(ensemble)]
    members: Any = None
    if ensemble.method == "mean":
        members = declared
        if absent := set(members) - set(admitted["model"]):
            reason = f"its member {min(absent)} is excluded"
        elif not members:
            reason = "none of its members was run"
        else:
            score = ensembles.averaged(
                fitted, "mean", dict.fromkeys(fitted.folds.tolist(), members)
            )
    elif ensemble.method == "blend":
        if len(usable := [model for model in declared if model in admitted["model"]]) < 2:
            reason = "fewer than two of its members are admitted"
        else:
            score, members = learned_blend(fitted, usable)
    elif admitted["family"].n_unique() < 2:
        reason = "fewer than two families have a leader"
    else:
        members = ensembles.earlier_leaders(fitted)
        score = ensembles.averaged(fitted, ensemble.method, members)
    in_units = set(admitted.filter("in_outcome_units")["model"])
    model = f"{ensembles.FAMILY}/{ensemble.name}"
    described = {
        "family": ensembles.FAMILY,
        "estimator": ensembles.FAMILY,
        "config": ensemble.name,
        "params": json.dumps({"method": ensemble.method, "members": members}),
        "in_outcome_units": ensemble.method == "mean" and set(members) <= in_units,
        "reason": reason,
        "hash": plan.ensemble_hash(ensemble),
    }
    return {model: described}, {} if reason else {model: lambda: score}
