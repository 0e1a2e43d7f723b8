"""The journal's format, and how a file is checked before anything is written to it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ramd.world.errors import UserError

FILE_NAME = "journal.sqlite3"
APPLICATION_ID = int.from_bytes(b"ramd")

# Script n takes a journal from format n to n + 1. Never edit one that has been released.
MIGRATIONS = (
    """
    CREATE TABLE runs (
        id INTEGER PRIMARY KEY, started_at REAL NOT NULL, finished_at REAL, label TEXT,
        version TEXT NOT NULL, agent TEXT NOT NULL, agent_settings TEXT NOT NULL,
        seed INTEGER NOT NULL, last_episode INTEGER, goal TEXT NOT NULL,
        settings TEXT NOT NULL, meaning TEXT NOT NULL
    );
    CREATE TABLE terrain (
        run INTEGER NOT NULL REFERENCES runs, survey INTEGER NOT NULL, name TEXT NOT NULL,
        bounds TEXT NOT NULL, labels BLOB NOT NULL, PRIMARY KEY (run, survey, name)
    );
    CREATE TABLE steps (
        run INTEGER NOT NULL REFERENCES runs, episode INTEGER NOT NULL, step INTEGER NOT NULL,
        action TEXT NOT NULL, x REAL NOT NULL, y REAL NOT NULL, heading REAL NOT NULL,
        next_x REAL NOT NULL, next_y REAL NOT NULL, next_heading REAL NOT NULL,
        reward REAL NOT NULL, discount REAL NOT NULL, time REAL NOT NULL, battery_volts REAL,
        PRIMARY KEY (run, episode, step)
    ) WITHOUT ROWID;
    CREATE TABLE episodes (
        run INTEGER NOT NULL REFERENCES runs, episode INTEGER NOT NULL, steps INTEGER NOT NULL,
        reward REAL NOT NULL, result TEXT NOT NULL, PRIMARY KEY (run, episode)
    ) WITHOUT ROWID;
    CREATE TABLE discards (
        run INTEGER NOT NULL REFERENCES runs, episode INTEGER NOT NULL, PRIMARY KEY (run, episode)
    ) WITHOUT ROWID;
    """,
    """
    ALTER TABLE runs ADD COLUMN trial TEXT;
    ALTER TABLE runs ADD COLUMN from_runs TEXT;
    CREATE TABLE homing (
        run INTEGER NOT NULL REFERENCES runs, episode INTEGER NOT NULL, move INTEGER NOT NULL,
        action TEXT NOT NULL, x REAL NOT NULL, y REAL NOT NULL, heading REAL NOT NULL,
        next_x REAL NOT NULL, next_y REAL NOT NULL, next_heading REAL NOT NULL,
        time REAL NOT NULL, battery_volts REAL, PRIMARY KEY (run, episode, move)
    ) WITHOUT ROWID;
    ALTER TABLE steps ADD COLUMN arrived_at INTEGER;
    CREATE TABLE queue (
        place INTEGER PRIMARY KEY, agent TEXT NOT NULL, agent_settings TEXT NOT NULL,
        seed INTEGER NOT NULL, last_episode INTEGER NOT NULL, label TEXT, trial TEXT
    );
    """,
)


@contextmanager
def read_only(folder: Path) -> Iterator[sqlite3.Connection]:
    """A connection that cannot change the file. It works beside a running daemon."""
    path = folder / FILE_NAME
    _require_readable(path)
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            _require_known_format(database, path)
            yield database
    except sqlite3.DatabaseError as error:
        raise UserError(
            f"{path} is damaged ({error}), and was left untouched. Restore it from a backup, or "
            "move it aside to start afresh"
        ) from None


def format_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _require_readable(path: Path) -> None:
    """SQLite would not say why it failed.

    Never open the file to find out: closing it drops every lock that this process has on it, and
    the next other program to use the journal would then delete the log that is being written.
    """
    try:
        path.stat()
        if not os.access(path, os.R_OK):
            raise PermissionError
    except FileNotFoundError:
        raise UserError(f"there is no journal in {path.parent} yet; start a run first") from None
    except PermissionError:
        raise UserError(f"cannot read {path}: permission denied; join its group") from None
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None


def _require_known_format(database: sqlite3.Connection, path: Path) -> None:
    is_empty = not database.execute("SELECT 1 FROM sqlite_master").fetchone()
    if not is_empty and database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise sqlite3.DatabaseError("it is not a ramd journal")
    if (found := format_of(database)) > len(MIGRATIONS):
        raise UserError(
            f"{path} has format {found}, newer than this ramd's {len(MIGRATIONS)}, and was left "
            "untouched. Upgrade ramd"
        )


def open_for_writing(folder: Path) -> sqlite3.Connection:
    path = folder / FILE_NAME
    # A rollback file means a crash while the log mode was being switched. Only a writer can undo
    # that, and the file was checked just before it.
    if path.exists() and not path.with_name(f"{FILE_NAME}-journal").exists():
        with read_only(folder) as database:
            if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict.splitlines()[-1])
    database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    try:
        _bring_up_to_date(database)
    except BaseException:
        database.close()
        raise
    return database


def _bring_up_to_date(database: sqlite3.Connection) -> None:
    database.execute("PRAGMA journal_mode = WAL")
    database.execute("PRAGMA synchronous = FULL")  # A published step must outlast a power cut.
    for number in range(format_of(database), len(MIGRATIONS)):
        database.executescript(
            f"BEGIN; {MIGRATIONS[number]}; PRAGMA application_id = {APPLICATION_ID};"
            f"PRAGMA user_version = {number + 1}; COMMIT"
        )
