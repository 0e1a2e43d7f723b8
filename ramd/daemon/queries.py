"""Requests that only read. They are served beside the others, and cannot disturb a run."""

import math
import sqlite3
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import structlog
import trio

from ramd.daemon.insight import LAYERS, Pace
from ramd.daemon.parts import Parts
from ramd.interfaces.insight import Explained
from ramd.journal.browsing import summarize_run, trace_episode
from ramd.journal.reading import find_runs, list_runs
from ramd.journal.records import read_record
from ramd.journal.schema import read_only
from ramd.links.blocking import in_thread
from ramd.messages import requests
from ramd.messages.requests import Code, Data, Query, RefusalError, Reply
from ramd.world.errors import UserError
from ramd.world.terrain import TerrainMap

log = structlog.get_logger()

T = TypeVar("T")

MOST_WAITING, RUNS_AT_A_TIME, MOST_LABELS, MOST_REMEMBERED = 256, 50, 320_000, 32


class _Inspection(NamedTuple):
    plan: object
    finished_at: float
    data: Data


class Queries:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._enqueue, self._queued = trio.open_memory_channel[tuple[Query, Reply]](math.inf)
        self._waiting = 0
        # One thread for each kind of work, however many viewers there are.
        self._reading, self._inspecting, self._drawing_arrows = (trio.Lock() for _ in range(3))
        self._inspections: dict[requests.Inspect, _Inspection] = {}
        self._handlers: dict[type[Query], Callable[[Any], Awaitable[Data]]] = {
            requests.Runs: self._runs,
            requests.History: lambda q: self._read(summarize_run, q.run),
            requests.Replay: lambda q: self._read(trace_episode, q.run, q.episode),
            requests.Terrain: self._terrain,
            requests.Inspect: self._inspect,
        }

    def submit(self, query: Query, reply: Reply) -> None:
        if self._waiting >= MOST_WAITING:
            reply(RefusalError(Code.BUSY, "too many requests are waiting"))
        else:
            self._waiting += 1
            self._enqueue.send_nowait((query, reply))

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            async for query, reply in self._queued:
                nursery.start_soon(self._answer, query, reply)

    async def _answer(self, query: Query, reply: Reply) -> None:
        try:
            reply(await self._handlers[type(query)](query))
        except UserError as error:
            reply(RefusalError(Code.INVALID, str(error)))
        except Exception as error:
            log.exception("a request failed")
            reply(RefusalError(Code.INTERNAL, repr(error)))
        self._waiting -= 1

    async def _read(self, reader: Callable[..., T], *arguments: object) -> T:
        def read() -> T:
            with read_only(self._parts.storage.folder.path) as database:
                return reader(database, *arguments)

        async with self._reading:
            return await in_thread(read)

    async def _runs(self, query: requests.Runs) -> Data:
        newest = await self._read(partial(list_runs, before=query.before, most=RUNS_AT_A_TIME))
        return {"runs": [summary._asdict() for summary in reversed(newest)]}

    async def _terrain(self, query: requests.Terrain) -> Data:
        problem = self._parts.problem

        def describe(database: sqlite3.Connection) -> Data:
            if query.run is None:
                return _describe_maps(problem.terrain if problem else {})
            return _describe_maps(read_record(database, *find_runs(database, [query.run])).terrain)

        return await self._read(describe)

    async def _inspect(self, query: requests.Inspect) -> Data:
        parts, asked_at = self._parts, trio.current_time()
        async with self._drawing_arrows if query.layer == "policy" else self._inspecting:
            run = parts.state.run
            goes_home = run and run.way_home and not (run.in_episode or run.needs_a_person)
            learner = parts.homer if goes_home and query.layer == "path" else parts.learner
            # With no run, the last one's plan stays on show until the set-up is reloaded.
            if not (shown := learner.shown) or not (
                run or shown.problem.arena is parts.setup.arena
            ):
                return {"run": None}
            plan, last = (learner, shown.number), self._inspections.get(query)
            if last is None or (last.plan != plan and last.finished_at < asked_at):
                data: Data = {"run": learner.run_id}
                if isinstance(shown.policy, Explained):
                    data |= await in_thread(
                        LAYERS[query.layer], shown.policy, shown.problem, query, self._pace()
                    )
                if len(self._inspections) >= MOST_REMEMBERED:
                    self._inspections.clear()
                last = self._inspections[query] = _Inspection(plan, trio.current_time(), data)
            return last.data

    def _pace(self) -> Pace:
        """From when the robot is at rest until its next move is sent, a step is being decided."""
        parts, lead = self._parts, trio.current_time() - time.monotonic()
        return Pace(
            lambda: parts.state.may_drive and parts.drive.rests_at < time.monotonic() + lead
        )


def _describe_maps(maps: Mapping[str, TerrainMap]) -> Data:
    described = {}
    for name, terrain in maps.items():
        every = math.ceil(math.sqrt(terrain.labels.size / MOST_LABELS))
        labels = terrain.labels[::every, ::every]
        starts = np.flatnonzero(np.diff(labels.ravel().astype(int), prepend=-1))
        spans = np.column_stack([labels.flat[starts], np.diff(starts, append=labels.size)])
        described[name] = {
            "bounds": terrain.bounds,
            "columns": labels.shape[1],
            "rows": labels.shape[0],
            "classes": np.unique(labels).tolist(),
            "unknown": terrain.unknown,
            "spans": spans.ravel().tolist(),
        }
    return {"terrain": described}
