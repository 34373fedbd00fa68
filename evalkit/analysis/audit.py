"""What the audit found in the sample."""

import polars as pl

from evalkit import page
from evalkit.analysis.base import Base, exhibit, required
from evalkit.analysis.lookup import Row

COLUMNS = {"model": pl.String, "check": pl.String, "undermines": pl.Boolean, "finding": pl.String}


class Audit(Base):
    def audit(self, label: str | None = None) -> pl.DataFrame:
        """The audit's findings. One that `undermines` a result makes its verdict *suspect*.

        A finding without a `model` is about all of them. One that was accepted undermines nothing.
        """
        rows = self._of("audit", label=self.label(label).name)
        return rows.select(list(COLUMNS)) if rows.height else pl.DataFrame(schema=COLUMNS)

    def audit_lines(self) -> list[str]:
        """The primary label's findings, and those that undermine another label."""
        return self.audit()["finding"].to_list() + [
            f"On {label.name}: {finding}"
            for label in self.design.labels[1:]
            for finding in self.audit(label.name).filter("undermines")["finding"]
        ]

    def _findings(self, model: str, label: str) -> list[Row]:
        return [row for row in self._rows("audit", label=label) if row["model"] in (None, model)]

    @exhibit
    def table_audit(self) -> page.Table:
        """What the audit found in the input."""
        return page.Table(required(self.audit(), "The audit found nothing."))
