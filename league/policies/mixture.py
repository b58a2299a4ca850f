"""Several policies as one, which draws a member for each team at the start of a game and keeps to it."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from league.core.policy import Decision, Policy, Request
from league.games.protocol import Actions, GameSpec
from league.policies.players import PolicyPlayer, Turns


class Mixture:
    """A seat's memory begins with the number of its member, counted from 1. So 0 means that none is drawn yet."""

    def __init__(self, parts: Sequence[tuple[float, Policy]]) -> None:
        self.parts = parts  # each with its weight
        self.memory = 1 + max(policy.memory for _, policy in parts)

    def submit(self, request: Request) -> Decision:
        random, memories, answers = np.random.default_rng(request.seed), request.memories.copy(), []
        drawn = 1 + random.choice(len(self.parts), len(request), p=[weight for weight, _ in self.parts])
        memories[:, 0] = np.where(memories[:, 0], memories[:, 0], drawn)
        for number, (_, policy) in enumerate(self.parts, 1):
            if len(rows := np.flatnonzero(memories[:, 0] == number)):
                own, seed = slice(1, 1 + policy.memory), int(random.integers(2**63))
                asked = dataclasses.replace(request.rows(rows), memories=memories[rows, own], seed=seed)
                decision = policy.submit(asked).result()
                memories[rows, own] = decision.memories
                answers.append((rows, dataclasses.replace(decision, memories=memories[rows])))
        return Decision.gathered(request, answers)


class MixturePlayer(PolicyPlayer):
    """Partners play as one member. The mixture's weights are for whole members, and say nothing of mixed pairs."""

    def __init__(self, mixture: Mixture, spec: GameSpec, temperature: float) -> None:
        super().__init__(mixture, spec, temperature)
        self._teams = [spec.team_of(seat) for seat in range(len(spec.seats))]

    def act(self, turns: Turns) -> Actions:
        actions = super().act(turns)
        for game, seat in zip(turns.games.tolist(), turns.seats.tolist(), strict=True):
            self._memories[game, self._teams[seat], 0] = self._memories[game, seat, 0]
        return actions


def player_of(policy: Policy, spec: GameSpec, temperature: float) -> PolicyPlayer:
    if isinstance(policy, Mixture):
        return MixturePlayer(policy, spec, temperature)
    return PolicyPlayer(policy, spec, temperature)


def parts_of(policy: Policy) -> Sequence[tuple[float, Policy]]:
    return policy.parts if isinstance(policy, Mixture) else [(1.0, policy)]
