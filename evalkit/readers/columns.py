"""Which column plays which role."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from evalkit.errors import EvalkitError
from evalkit.readers.limits import MOST_MODELS

DateOrder = Literal["dmy", "mdy", "ymd"]

# What pandas calls an index level that has no name, in memory and in files.
UNNAMED_LEVEL = ("level_{}", "Unnamed: {}", "__index_level_{}__")

# In these, a minus sign marks the midpoint of bid and ask on a day without trades.
CRSP_PRICES = ("prc", "altprc", "dlyprc")

# In order of preference. `return` is no outcome, because it as often means the return just past.
KNOWN_NAMES = {
    "time": (
        *("timestamp", "datetime", "date", "time"),
        *("caldt", "dlycaldt", "mthcaldt", "yyyymm", "eom", "month"),
    ),
    "entity": ("symbol", "asset", "ticker", "instrument", "product", "stock_id", "permno"),
    "prediction": ("prediction", "y_score", "y_pred", "pred", "score", "factor", "signal"),
    "actual": ("eval_actual", "actual", "y_true", "forward_return", "label", "label0", "target"),
    "price": ("adj_close", "adjusted_close", "close", "price", *CRSP_PRICES),
    "returns": ("return", "returns", "ret", "dlyret", "mthret", "total_return"),
    "model": ("model",),
    "family": ("family",),
    "fold": ("fold", "fold_id"),
    "group": ("group", "sector"),
}


def keyword(role: str) -> str:
    """The keyword that names a role's column. `returns=` is taken by the table itself."""
    return "return_column" if role == "returns" else role


def option(role: str) -> str:
    return "--" + keyword(role).replace("_", "-")


@lru_cache(maxsize=2 * MOST_MODELS)
def plain(name: str) -> str:
    """A column's name without its letter case and spacing.

    >>> plain(" Adj Close")
    'adj_close'
    """
    return re.sub(r"[\s_]+", "_", name.strip().casefold())


def first_repeated(names: Iterable[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def match(columns: Iterable[str], name: str) -> str | None:
    """The column of that name, in any letter case."""
    columns = list(columns)
    found = [name] if name in columns else [each for each in columns if plain(each) == plain(name)]
    if len(found) > 1:
        raise EvalkitError(f"Columns {found} have the same name. Rename or remove all but one.")
    return found[0] if found else None


@dataclass(frozen=True)
class Reading:
    """What the user has said about their tables: a column for some roles, and the date order."""

    named: Mapping[str, str | None] = field(default_factory=dict)
    date_order: DateOrder | None = None

    def find(self, columns: Iterable[str], role: str) -> str | None:
        """The column in a role. Keys may go by their usual names in some of the tables."""
        given = self.named.get(role)
        names = [given] if given else []
        if not given or role in ("time", "entity"):
            names += KNOWN_NAMES[role]
        return next(filter(None, (match(columns, name) for name in names)), None)

    def rivals(self, columns: list[str], role: str) -> list[str]:
        """The columns with a usual name for a role that were passed over, likeliest first."""
        taken = self.find(columns, role)
        usual = [each for name in KNOWN_NAMES[role] for each in columns if plain(each) == name]
        return [column for column in usual if column != taken]

    def missing(self, columns: list[str], role: str) -> EvalkitError:
        given = self.named.get(role)
        wanted = f"'{given}'" if given else f"for the {role} ({', '.join(KNOWN_NAMES[role])})"
        shown = ", ".join(map(repr, columns[:20])) + (", ..." if len(columns) > 20 else "")
        return EvalkitError(
            f"There is no column {wanted}; the columns are {shown}. "
            f"Name the right one with {option(role)} (`{keyword(role)}=` in Python)."
        )

    def header_words(self) -> set[str]:
        """Names that mark a row as the header."""
        given = {plain(name) for name in self.named.values() if name}
        return given.union(*KNOWN_NAMES.values())
