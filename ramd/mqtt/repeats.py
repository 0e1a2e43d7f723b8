"""Carry out a repeated request once, and give every copy the same answer."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field

from ramd.messages.requests import Answer, Code, RefusalError, Reply

REMEMBER_SECONDS = 60
MOST_REMEMBERED = 100_000


@dataclass
class _Entry:
    expires_at: float
    answer: Answer | None = None
    waiting: list[Reply] = field(default_factory=list)

    def settle(self, answer: Answer) -> None:
        if isinstance(answer, RefusalError):  # Its traceback would keep the whole request alive.
            answer = RefusalError(answer.code, str(answer))
        self.answer = answer
        while self.waiting:
            self.waiting.pop()(answer)


class Repeats:
    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()

    def admit(self, key: Hashable, now: float, reply: Reply) -> Reply | None:
        """For a new request, what to call with its answer. A repeat is answered from here."""
        while self._entries and next(iter(self._entries.values())).expires_at < now:
            self._entries.popitem(last=False)
        if entry := self._entries.get(key):
            entry.waiting.append(reply)
            if entry.answer is not None:
                entry.settle(entry.answer)
            return None
        if len(self._entries) >= MOST_REMEMBERED:  # Forgetting one could carry it out twice.
            reply(RefusalError(Code.BUSY, "too many requests in the last minute"))
            return None
        entry = self._entries[key] = _Entry(now + REMEMBER_SECONDS, waiting=[reply])
        return entry.settle
