"""The real daemon on mosquitto: killed again and again, run for long under faults, and stopped.

The robot is a script that acknowledges each move at once.
"""

import json
import random
import statistics
import time
from collections.abc import Callable

import numpy as np
import psutil

from benchmarks.bench import Bench, bench
from benchmarks.report import print_table
from tests.rigs.live import child, service

KILLS, STEPS, STEPS_BETWEEN_FAULTS, STOPS = 200, 100_000, 1000, 200
FLOOD_REQUESTS = 900  # At once, and just under what mosquitto queues for a client.


def kill_again_and_again(rng: random.Random) -> dict[str, float]:
    unasked = wrong_mode = 0
    with bench() as place:
        rig = place.rig
        for life in range(KILLS):
            commands, states = len(rig.commands), len(rig.states)
            with service(place.config):
                if life and rng.random() < 0.2:  # While it starts up and recovers the journal.
                    time.sleep(rng.uniform(0, 1.5))
                    unasked += len(rig.commands) - commands
                else:
                    rig.until_online()
                    time.sleep(rng.uniform(0, 0.3))
                    unasked += len(rig.commands) - commands
                    wrong_mode += rig.states[states]["mode"] != ("paused" if life else "idle")
                    place.resume() if life else rig.ok("start", seed=rng.randrange(1000))
                    rig.until_steps(1)
                    time.sleep(rng.uniform(0, 0.2))
            time.sleep(0.1)  # For whatever the broker still had in hand.
            rig.until(lambda: rig.availability[-1] == "offline")
        lost, doubled = place.audit()
        return {
            "kills": KILLS,
            "kill_steps": len(rig.steps),
            "steps_lost": lost,
            "steps_doubled": doubled,
            "unasked_moves": unasked,
            "wrong_first_states": wrong_mode,
        }


def faults_of(place: Bench) -> list[Callable[[], object]]:
    rig = place.rig

    def lose(what: str) -> None:
        setattr(rig, what, False)
        rig.until_mode("waiting")
        setattr(rig, what, True)

    def carry_away() -> None:
        rig.simulation.pose = rig.simulation.pose._replace(x=rig.simulation.pose.x + 3)
        # If the run was already resetting, the robot has had its one putting back.
        rig.until_mode("resetting")
        rig.simulation.pose = rig.start

    def halt() -> None:
        rig.ok("estop")
        place.clear()

    def jam() -> None:
        rig.jammed = True
        rig.until_mode("paused")
        rig.jammed = False
        place.resume()

    def babble() -> None:
        for payload in b"", b"{", json.dumps({"x": 99, "y": 0}):
            rig.client.publish("ramd/rover/request/set_goal", payload)

    return [
        lambda: lose("acks"),
        lambda: lose("tracks"),
        place.restart_broker,
        carry_away,
        halt,
        jam,
        babble,
    ]


def run_long(rng: random.Random) -> dict[str, float]:
    megabytes, milliseconds, arrivals = [], [], []
    with bench() as place, service(place.config) as daemon:
        rig, faults = place.rig, faults_of(place)
        rig.until_online()
        rig.ok("start", seed=rng.randrange(1000))
        while len(rig.steps) < STEPS:
            rig.command_times.clear()
            rig.until_steps(STEPS_BETWEEN_FAULTS)
            milliseconds.append(float(np.median(np.diff(rig.command_times))) * 1e3)
            megabytes.append(psutil.Process(daemon.pid).memory_info().rss / 1e6)
            arrivals.append(rig.episodes[-1]["result"] == "goal")
            rng.choice(faults)()
        rig.until_steps(1)
        rig.ok("stop")
        lost, _ = place.audit()
    tenth = len(megabytes) // 10
    return {
        "long_steps": len(rig.steps),
        "long_faults": len(megabytes),
        "long_steps_lost": lost,
        "long_success": statistics.mean(arrivals),
        "megabytes_first_tenth": statistics.median(megabytes[:tenth]),
        "megabytes_last_tenth": statistics.median(megabytes[-tenth:]),
        "step_ms_first_tenth": statistics.median(milliseconds[:tenth]),
        "step_ms_last_tenth": statistics.median(milliseconds[-tenth:]),
    }


def time_estops(rng: random.Random, flooded: bool) -> dict[str, float]:
    """From publishing `estop` to the robot hearing its stop, with a large plan under way."""
    milliseconds = []
    grid = {"columns": 320, "rows": 240, "headings": 36}
    with bench(**{"agent.grid": grid, "agent.known_after": 1}) as place, service(place.config):
        rig = place.rig
        rig.until_online()
        rig.ok("start", seed=rng.randrange(1000))
        rig.until_steps(10)
        # A real robot does not hear the answers to the flood, so its stop cannot queue behind them.
        rig.client.unsubscribe("ramd/rover/response/#")
        for name in "estop", "clear", "resume":
            rig.client.subscribe(f"ramd/rover/response/{name}")
        flood = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(place.port), "-m", "{}"]
        flood += ["-t", "ramd/rover/request/status", "--repeat", str(FLOOD_REQUESTS * flooded or 1)]
        for _ in range(STOPS // 4 if flooded else STOPS):
            rig.until_steps(1)
            with child(flood, place.folder / "flood.log"):
                time.sleep(rng.uniform(0.02, 0.1))
                stops, sent_at = len(rig.stop_times), time.monotonic()
                rig.ok("estop")
            milliseconds.append((rig.stop_times[stops] - sent_at) * 1e3)
            place.clear()
    name = "estop_flooded" if flooded else "estop"
    median, p99 = np.percentile(milliseconds, [50, 99])
    return {f"{name}_median_ms": float(median), f"{name}_p99_ms": float(p99)}


def run(seed: int) -> dict[str, float]:
    rng = random.Random(seed)
    figures = time_estops(rng, flooded=False) | time_estops(rng, flooded=True)
    figures |= kill_again_and_again(rng) | run_long(rng)
    print_table(("figure", "value"), figures.items())
    return {name: round(value, 2) for name, value in figures.items()}
