"""What the doctor says of one part."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple


class Status(StrEnum):
    OK = "ok"
    FAILED = "failed"
    TO_DO = "to do"  # Nothing is broken, but the set-up is not finished.
    UNCHECKED = "unchecked"


class Finding(NamedTuple):
    part: str
    status: Status
    text: str

    @property
    def needs_action(self) -> bool:
        return self.status in (Status.FAILED, Status.TO_DO)


Tell = Callable[[Finding], None]
