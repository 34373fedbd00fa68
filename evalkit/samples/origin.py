"""Which columns and symbols a sample was made from."""

from collections.abc import Sequence

import polars as pl

from evalkit.errors import EvalkitError
from evalkit.readers.table import Table
from evalkit.samples.grid import spell_alike

SHOWN = 3

Taken = tuple[Table, str, str | None]  # a table, a role, and the column in it


def columns_taken(
    taken: Sequence[Taken],
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """The columns in each role, and those passed over. Of several tables, the first counts."""
    columns, rivals = {}, {}
    for table, role, column in taken:
        if column and role not in columns:
            columns[role] = list(dict.fromkeys(c for _, other, c in taken if c and other == role))
            if others := [name for name in table.rivals(role) if name not in columns[role]]:
                rivals[role] = others
    return columns, rivals


def keep_scored_symbols(predictions: Sequence[Table], second: Table) -> tuple[list[str], list[str]]:
    """Cut the second table to the scored symbols. Returns those it lacks, and those it loses."""
    spell_alike([*predictions, second])
    scored = {symbol for table in predictions for symbol in table.symbols["value"]}
    known = set(second.symbols["value"])
    unmatched, unscored = sorted(scored - known), sorted(known - scored)
    if not scored & known:
        raise EvalkitError(
            f"No symbol of the scores is in {second.name}: the scores have "
            f"{', '.join(map(repr, unmatched[:SHOWN]))}, and it has "
            f"{', '.join(map(repr, unscored[:SHOWN]))}. Spell them alike in both, or name the "
            "column of symbols with --entity (`entity=` in Python)."
        )
    if unscored:
        second.symbols = second.symbols.filter(~pl.col("value").is_in(unscored))
        wanted = pl.col(second.entity).is_in(second.symbols["raw"].implode())
        second.keep_rows(wanted)
    return unmatched, unscored
