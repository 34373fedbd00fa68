"""From a user's tables to a sample."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from evalkit.errors import EvalkitError
from evalkit.readers.table import Table, check_named_columns
from evalkit.samples.align import Aligned, aligned
from evalkit.samples.origin import Taken, columns_taken, keep_scored_symbols
from evalkit.samples.outcome_columns import given_outcomes
from evalkit.samples.outcomes import Outcomes, PriceOutcomes
from evalkit.samples.predictions import Model, models_in, open_tables
from evalkit.samples.request import Request, Settings
from evalkit.samples.shared_rows import Sampler
from evalkit.samples.traits import controls_in, groups_in, numbers_in
from evalkit.samples.units import plainly_in_outcome_units
from evalkit.scoring.lazy import Lazy
from evalkit.scoring.sample import Described, Dropped, Sample
from evalkit.scoring.traits import with_row_costs
from evalkit.spec import CostSpec, decay_horizons

LABEL = "outcome"


def build_sample(request: Request) -> Sample:
    settings = request.settings
    second = [
        Table(source, request.reading, role, wide=True) for role, source in request.second.items()
    ]
    opened = open_tables(request.predictions, request.reading, wide=bool(second))
    check_named_columns([*opened.values(), *second])
    scoring = list(opened.values())
    unmatched, unscored = keep_scored_symbols(scoring, second[0]) if second else ([], [])
    tables = aligned(request, opened, second)
    everything = [*tables.predictions.values(), *filter(None, [tables.second])]
    models = models_in(tables.predictions, request.columns)
    outcomes, horizon, horizons, source = _outcomes(tables, settings)
    fields = {name: each.scores for name, each in models.items()}
    timing = LABEL, horizon, settings.lag
    sample, cells = Sampler(tables.grid, fields, outcomes, tables.folds, timing).draw()

    groups = groups_in(everything, request.groups, sample, cells)
    first = scoring[0]
    columns, rivals = columns_taken(
        [
            (first, "time", first.time),
            (first, "entity", first.entity),
            *((each, r, each.find(r)) for each in scoring for r in ("model", "family", "fold")),
            *((first, "prediction", model.column) for model in models.values()),
            source,
            *((first, "group", name) for name in groups),
        ]
    )
    keyless = [Dropped(*row) for each in everything for row in each.table.keyless]
    origin = replace(
        sample.origin,
        columns=columns,
        rivals=rivals,
        dropped=[*keyless, *tables.dropped, *sample.origin.dropped],
        notes=tables.notes,
        unmatched=unmatched,
        unscored=unscored,
        accepted=settings.accept,
    )
    if isinstance(outcomes, PriceOutcomes):
        notes = [*origin.notes, *outcomes.notes(cells)]
        origin = replace(origin, notes=notes, prices=outcomes.sections)
    decay = {each: partial(outcomes.at, cells, each) for each in horizons}
    decay[horizon] = partial(np.asarray, sample.sections.actual)
    later = Lazy(decay if len(decay) > 1 else {})
    if not isinstance(outcomes, PriceOutcomes):  # prices are in memory, but a file may go
        later = later.kept_in(sample.store, "outcomes")
        for read in later.readers.values():
            read()
    sample = replace(
        sample,
        described=_described(sample, models, settings.in_outcome_units),
        costs=_costs(settings),
        controls=controls_in(everything, request.controls, sample, cells),
        groups=groups,
        horizons=later,
        origin=origin,
    )
    if column := settings.cost_column:
        return with_row_costs(sample, numbers_in(everything, column, "cost_bps", cells))
    return sample


def _described(
    sample: Sample, models: Mapping[str, Model], stated: bool | None
) -> dict[str, Described]:
    def in_units(name: str) -> bool:
        if name not in sample.scores or stated is not None:
            return bool(stated)
        return models[name].column != "factor" and plainly_in_outcome_units(
            sample.scores[name], sample.sections.actual
        )

    return {
        name: sample.described[name] | {"family": each.family, "in_outcome_units": in_units(name)}
        for name, each in models.items()
    }


def _costs(settings: Settings) -> CostSpec | None:
    if settings.cost_column:
        return CostSpec(column=settings.cost_column, round_trip=settings.round_trip)
    if (cost := settings.cost_bps) is None:
        return None
    return CostSpec(low_bps=cost, high_bps=cost, round_trip=settings.round_trip)


def _outcomes(tables: Aligned, settings: Settings) -> tuple[Outcomes, int, list[int], Taken]:
    """The outcomes, the main horizon, every horizon, and the column that they come from."""
    if tables.prices:
        horizon, asked, table = settings.horizon, settings.horizons, tables.holders[0].table
        return (
            PriceOutcomes(tables.grid, tables.prices, settings, tables.scored_cells()),
            horizon,
            decay_horizons(horizon) if asked is None else sorted({horizon, *asked}),
            (table, tables.role, table.require(tables.role)),
        )
    if settings.delisting_return is not None:
        raise EvalkitError(
            "A delisting return is compounded on outcomes computed from prices or returns, and "
            "these outcomes are given. Include it in them, or give --prices or --returns."
        )
    given, horizon = given_outcomes(tables.grid, tables.holders, settings)
    holder, column = given.columns[horizon][0]
    return given, horizon, sorted(given.columns), (holder.table, "actual", column)
