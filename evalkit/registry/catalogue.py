"""The registry of one study. A fit's file is on disk before its row is in the catalogue."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from evalkit.errors import EvalkitError
from evalkit.files import sha256, write_atomically
from evalkit.formats import REGISTRY_FORMAT, check_format

CATALOGUE = "catalogue.sqlite"


@dataclass(frozen=True)
class SetRecord:
    """A row of the `sets` table."""

    hash: str
    fit_hash: str
    label: str
    model: str
    family: str
    prediction_column: str
    n_folds: int
    identity: str


@dataclass(frozen=True)
class FitRecord:
    """One configuration on one fold: its Parquet file's content, or why there is none."""

    fit_hash: str
    fold: int
    seconds: float
    content: bytes | None = None
    failure: str | None = None
    details: dict[str, Any] = field(default_factory=dict)


class Registry:
    """Open one with `reading` or `writing`."""

    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder = folder
        self._db = connection
        self._db.row_factory = sqlite3.Row

    def declare(self, population: list[SetRecord]) -> None:
        """Make these sets the current generation. Earlier ones stay readable by hash."""
        current = {state["hash"] for state in self.states() if state["current"]}
        if current == {record.hash for record in population}:
            return
        with self._db:
            (latest,) = self._db.execute("SELECT max(generation) FROM members").fetchone()
            self._db.executemany(
                "INSERT OR IGNORE INTO sets VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                map(astuple, population),
            )
            members = [((latest or 0) + 1, record.hash) for record in population]
            self._db.executemany("INSERT INTO members VALUES (?, ?)", members)

    def add_fit(self, fit: FitRecord) -> None:
        digest = None
        if fit.content is not None:
            write_atomically(self._path(fit.fit_hash, fit.fold), fit.content)
            digest = sha256(fit.content)
        row = (fit.fit_hash, fit.fold, digest, fit.failure, json.dumps(fit.details), fit.seconds)
        with self._db:
            self._db.execute("INSERT OR REPLACE INTO fits VALUES (?, ?, ?, ?, ?, ?)", row)

    def add_causal(self, key: str, estimate: dict[str, Any]) -> None:
        with self._db:
            self._db.execute(
                "INSERT OR REPLACE INTO causal VALUES (?, ?)", (key, json.dumps(estimate))
            )

    def causal(self, key: str) -> dict[str, Any] | None:
        row = self._db.execute("SELECT estimate FROM causal WHERE hash = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def states(self) -> list[dict[str, Any]]:
        """Every set ever declared, with whether it is current and how far it is fitted."""
        return [dict(row) for row in self._db.execute("SELECT * FROM set_states")]

    def fits(self, fit_hash: str) -> list[sqlite3.Row]:
        query = "SELECT * FROM fits WHERE fit_hash = ? ORDER BY fold"
        return self._db.execute(query, (fit_hash,)).fetchall()

    def sound_folds(self, fit_hash: str) -> set[int]:
        """The folds whose file is intact."""
        return {fit["fold"] for fit in self.fits(fit_hash) if self._content(fit)}

    def predictions(self, set_hash: str) -> pl.DataFrame:
        """A whole set, current or superseded: timestamp, symbol, actual, fold and prediction."""
        return self.reader(set_hash, "timestamp", "symbol", "actual", "fold")()

    def reader(self, set_hash: str, *keys: str) -> Callable[[], pl.DataFrame]:
        """A function that reads a set's `prediction` and `keys`. Any thread may call it."""
        state = self._db.execute("SELECT * FROM set_states WHERE hash = ?", (set_hash,)).fetchone()
        if state is None or not state["complete"]:
            raise EvalkitError(
                f"The registry holds no complete set {set_hash}. See `evalkit status`, and fit "
                "what is missing with `evalkit run`."
            )
        return partial(self._read, self.fits(state["fit_hash"]), keys, state["prediction_column"])

    def _read(self, fits: list[sqlite3.Row], keys: Sequence[str], column: str) -> pl.DataFrame:
        folds = []
        for fit in fits:
            if (content := self._content(fit)) is None:
                raise EvalkitError(
                    f"{self._path(fit['fit_hash'], fit['fold'])} is missing or damaged. "
                    "`evalkit run` fits it again."
                )
            folds.append(pl.read_parquet(content, columns=[*keys, column]))
        return pl.concat(folds).rename({column: "prediction"})

    def _path(self, fit_hash: str, fold: int) -> Path:
        return self.folder / "fits" / fit_hash / f"{fold}.parquet"

    def _content(self, fit: sqlite3.Row) -> bytes | None:
        path = self._path(fit["fit_hash"], fit["fold"])
        content = path.read_bytes() if path.exists() else b""
        return content if sha256(content) == fit["sha256"] else None


@contextmanager
def reading(folder: Path) -> Iterator[Registry | None]:
    """Open a registry without changing or creating anything; None if there is none yet."""
    path = (folder / CATALOGUE).resolve()
    if not path.exists():
        yield None
        return
    with _connected(path, "ro") as connection:
        yield Registry(folder, connection) if _has_tables(connection, path) else None


@contextmanager
def writing(folder: Path) -> Iterator[Registry]:
    """Open a registry as its only writer. The lock dies with its process, so none is left over."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    path = (folder / CATALOGUE).resolve()
    try:
        lock = FileLock(folder / "lock").acquire(blocking=False)
    except Timeout:
        raise EvalkitError(
            f"Another evalkit command is writing {folder}. Wait for it to end, then run this again."
        ) from None
    with lock, _connected(path, "rwc") as connection:
        if not _has_tables(connection, path):
            schema = Path(__file__).with_name("schema.sql").read_text()
            connection.executescript(
                f"BEGIN; {schema} PRAGMA user_version = {REGISTRY_FORMAT}; END"
            )
        yield Registry(folder, connection)


def _has_tables(connection: sqlite3.Connection, path: Path) -> bool:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version:
        check_format(version, REGISTRY_FORMAT, path)
    return bool(version)


@contextmanager
def _connected(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode={mode}", uri=True, timeout=30)) as db:
            yield db
    except sqlite3.OperationalError as error:
        raise EvalkitError(
            f"Could not use {path}: {error}. The disk may be full, or a run was cut off in "
            "mid-write. Finished fits are kept: make room if needed, then `evalkit run` again."
        ) from error
    except sqlite3.DatabaseError as error:
        raise EvalkitError(
            f"{path} is damaged: {error}. Restore it, or move {path.parent} away and refit with "
            "`evalkit run`. The evidence is not affected."
        ) from error
