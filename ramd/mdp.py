"""Finite MDPs and RAM MDPs over any hashable values: thesis sections 1.2 and 1.3, and appendix A.

This is the general model, for teaching and for small problems. Robots are planned for by
`ramd.planning`, which never builds the transitions.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from ramd.world.arena import Floats

__all__ = ["MDP", "Choice", "RamMDP", "Solution"]

MOST_SWEEPS = 200_000

S = TypeVar("S", bound=Hashable)  # state
A = TypeVar("A", bound=Hashable)  # action
C = TypeVar("C", bound=Hashable)  # type, or cluster
O = TypeVar("O", bound=Hashable)  # outcome  # noqa: E741


class Choice(NamedTuple, Generic[S]):
    """R(s, a) and T(s, a, .). Whatever the chances lack of 1 ends the episode."""

    reward: float
    chances: Mapping[S, float]


class Solution(NamedTuple, Generic[S, A]):
    values: dict[S, float]
    q: dict[tuple[S, A], float]
    policy: dict[S, A]


class MDP(Generic[S, A]):
    """`choices` maps each state and action to its `Choice`. A state with none is terminal."""

    def __init__(self, choices: Mapping[tuple[S, A], Choice[S]]) -> None:
        self.choices = dict(choices)
        index: dict[S, int] = {}
        owners = [index.setdefault(state, len(index)) for state, _ in choices]
        self._acting = len(index)
        columns, chances, ends = [], list[float](), [0]
        for pair, choice in choices.items():
            if not (
                all(chance >= 0 for chance in choice.chances.values())
                and sum(choice.chances.values()) <= 1 + 1e-9
                and math.isfinite(choice.reward)
            ):
                raise ValueError(f"{pair}: give a finite reward, and chances that add up to 1")
            columns += [index.setdefault(state, len(index)) for state in choice.chances]
            chances += choice.chances.values()
            ends.append(len(columns))
        self.states = list(index)
        self._owners = np.array(owners, np.intp)
        self._rewards = np.array([choice.reward for choice in choices.values()], np.float64)
        parts = np.array(chances, np.float64), np.array(columns, np.intp), np.array(ends)
        self._transitions = sparse.csr_array(parts, shape=(len(choices), len(index)))

    def sweeps(self, discount: float) -> Iterator[dict[S, float]]:
        """Equation 1.1 applied to all states at once, for ever. The first is all zeros."""
        yield dict.fromkeys(self.states, 0.0)
        for values, _ in self._iterate(discount):
            yield dict(zip(self.states, values.tolist(), strict=True))

    def solve(
        self, discount: float, tolerance: float = 1e-9, horizon: int | None = None
    ) -> Solution[S, A]:
        """Sweep until no value changes by more than `tolerance`. Ties go to the first action.

        With a `horizon`, look only that many steps ahead, which keeps every value finite.
        """
        last = np.full(len(self.states), math.inf)
        for sweep, (values, q) in enumerate(
            islice(self._iterate(discount), horizon or MOST_SWEEPS), 1
        ):
            if sweep == horizon or np.abs(values - last).max(initial=0) <= tolerance:
                worth = dict(zip(self.choices, q.tolist(), strict=True))
                best_last = sorted(worth, key=worth.__getitem__, reverse=True)[::-1]
                by_state = dict(zip(self.states, values.tolist(), strict=True))
                return Solution(by_state, worth, dict(best_last))
            last = values
        raise ValueError(f"no fixed point after {MOST_SWEEPS:,} sweeps; try a discount below 1")

    def under(self, policy: Mapping[S, A]) -> "MDP[S, A]":
        """The same process with only the policy's actions. Solving it evaluates the policy."""
        return MDP({(s, a): choice for (s, a), choice in self.choices.items() if policy[s] == a})

    def aggregated(self, cluster_of: Callable[[S], C]) -> "MDP[C, A]":
        """State-space aggregation (section 1.2.4). A cluster's states count equally."""
        groups: defaultdict[tuple[C, A], list[Choice[S]]] = defaultdict(list)
        for (state, action), choice in self.choices.items():
            groups[cluster_of(state), action].append(choice)
        return MDP(
            {
                pair: Choice(
                    sum(choice.reward for choice in group) / len(group),
                    _shares(
                        ((cluster_of(s), p) for each in group for s, p in each.chances.items()),
                        len(group),
                    ),
                )
                for pair, group in groups.items()
            }
        )

    def _iterate(self, discount: float) -> Iterator[tuple[Floats, Floats]]:
        """Each sweep's values, and the Q that they were the best of."""
        if not 0 <= discount <= 1:
            raise ValueError("the discount should be from 0 to 1")
        values = np.zeros(len(self.states))
        while True:
            q = self._rewards + discount * (self._transitions @ values)
            values = np.zeros(len(self.states))
            values[: self._acting] = -math.inf
            np.maximum.at(values, self._owners, q)
            yield values, q


@dataclass
class RamMDP(Generic[S, A, C, O]):
    """A relocatable action model: outcomes are known by type, and apply wherever that type is."""

    states: Sequence[S]  # Those that are not terminal.
    actions: Sequence[A]
    type_of: Callable[[S], C]  # kappa
    next_state: Callable[[S, O], S]  # eta
    reward: Callable[[S, A], float]
    # t, as counts or as chances. Leave it out to learn it with `observe`.
    outcomes: dict[tuple[C, A], Mapping[O, float]] = field(default_factory=dict)

    def observe(self, state: S, action: A, outcome: O) -> None:
        pair = self.type_of(state), action
        counts = Counter(self.outcomes.get(pair, {}))
        counts[outcome] += 1
        self.outcomes[pair] = counts

    def unknown(self, known_after: int = 1) -> set[tuple[C, A]]:
        """The types and actions with fewer observations than this."""
        pairs = {(self.type_of(state), action) for state in self.states for action in self.actions}
        return {p for p in pairs if sum(self.outcomes.get(p, {}).values()) < known_after - 1e-9}

    def as_mdp(self, known_after: int = 1, unknown_value: float | None = None) -> MDP[S, A]:
        """Equation 1.2. With `unknown_value`, what is unknown is worth that, as in RAM-Rmax."""
        unknown = self.unknown(known_after)
        if unknown and unknown_value is None:
            raise ValueError(f"{unknown.pop()} is not known; observe it, or give unknown_value")

        def choice(state: S, action: A) -> Choice[S]:
            if (pair := (self.type_of(state), action)) in unknown:
                return Choice(unknown_value or 0, {})
            counts = self.outcomes[pair]
            landings = ((self.next_state(state, o), count) for o, count in counts.items())
            return Choice(self.reward(state, action), _shares(landings, sum(counts.values())))

        return MDP({(s, a): choice(s, a) for s in self.states for a in self.actions})


def _shares(weights: Iterable[tuple[S, float]], total: float) -> dict[S, float]:
    shares: defaultdict[S, float] = defaultdict(float)
    for key, weight in weights:
        shares[key] += weight / total
    return dict(shares)
