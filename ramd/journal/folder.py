"""The state folder: who owns it, and whether the robot is halted."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from ramd.journal.store import Journal
from ramd.world.errors import UserError

LOCK, HALTED = "lock", "halted"


@dataclass(frozen=True)
class StateFolder:
    path: Path
    journal: Journal

    @property
    def is_halted(self) -> bool:
        return (self.path / HALTED).exists()

    def set_halted(self, halted: bool) -> None:
        """The mark is an empty file, which even a full disk has room for."""
        if halted:
            (self.path / HALTED).touch()
        else:
            (self.path / HALTED).unlink(missing_ok=True)
        folder = os.open(self.path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def claim(path: Path, key: str = "state_dir") -> Iterator[StateFolder]:
    """Own the folder until exit. The kernel frees the lock however the process ends."""
    with ExitStack() as held:
        try:
            path.mkdir(parents=True, exist_ok=True)
            lock = held.enter_context((path / LOCK).open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            journal = held.enter_context(closing(Journal(path)))
        except BlockingIOError:
            raise UserError(
                f"{key}: another ramd is already running on {path}; stop it, or give each "
                "its own folder"
            ) from None
        except (OSError, sqlite3.OperationalError) as error:
            cause = getattr(error, "strerror", error)
            raise UserError(f"{key}: cannot write to {path}: {cause}") from None
        yield StateFolder(path, journal)


def is_claimed(path: Path) -> bool:
    """It creates nothing: a file of root's would lock the service out."""
    try:
        with (path / LOCK).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def may_be_halted(path: Path) -> bool:
    """For a folder that is not ours, and that we may not be allowed to look into."""
    try:
        return (path / HALTED).exists()
    except PermissionError:
        return True
