"""Several policies as one, which draws a member for each team at the start of a game and keeps to it."""

from collections.abc import Sequence

import numpy as np

from league.games.protocol import Flags, Floats, GameSpec, Integers, Observations
from league.policies.players import Choices, Policy, PolicyPlayer, Turns


class Mixture:
    """A seat's memory begins with the number of its member, counted from 1, so 0 means that none is drawn yet."""

    def __init__(self, parts: Sequence[tuple[float, Policy]]) -> None:
        self.parts = parts  # each with its weight
        self.memory = 1 + max(policy.memory for _, policy in parts)

    def choose(
        self,
        observations: Observations,
        masks: Flags,
        memories: Floats,
        temperature: float,
        seed: int,
        whole: bool = False,
    ) -> Choices:
        random, size, after = np.random.default_rng(seed), len(masks), memories.copy()
        drawn = 1 + random.choice(len(self.parts), size, p=[weight for weight, _ in self.parts])
        after[:, 0] = np.where(after[:, 0], after[:, 0], drawn)
        actions, (log_probs, settled) = np.empty(size, np.int64), np.empty((2, size), np.float32)
        probabilities = np.empty((size, masks.shape[1] * whole), np.float32)
        for number, (_, policy) in enumerate(self.parts, 1):
            if len(rows := np.flatnonzero(after[:, 0] == number)):
                own, own_seed = slice(1, 1 + policy.memory), int(random.integers(2**63))
                chosen = policy.choose(observations[rows], masks[rows], after[rows, own], temperature, own_seed, whole)
                actions[rows], log_probs[rows], settled[rows] = chosen.actions, chosen.log_probs, chosen.settled
                after[rows, own], probabilities[rows] = chosen.memories, chosen.probabilities
        return Choices(actions, log_probs, after, probabilities, settled)


class MixturePlayer(PolicyPlayer):
    """Partners play as one member. The mixture's weights are for whole members, and say nothing of mixed pairs."""

    def __init__(self, mixture: Mixture, spec: GameSpec, temperature: float) -> None:
        super().__init__(mixture, spec, temperature)
        self._teams = [spec.team_of(seat) for seat in range(len(spec.seats))]

    def act(self, turns: Turns) -> Integers:
        actions = super().act(turns)
        for table, seat in zip(turns.tables.tolist(), turns.seats.tolist(), strict=True):
            self._memories[table, self._teams[seat], 0] = self._memories[table, seat, 0]
        return actions


def player_of(policy: Policy, spec: GameSpec, temperature: float) -> PolicyPlayer:
    if isinstance(policy, Mixture):
        return MixturePlayer(policy, spec, temperature)
    return PolicyPlayer(policy, spec, temperature)


def parts_of(policy: Policy) -> Sequence[tuple[float, Policy]]:
    return policy.parts if isinstance(policy, Mixture) else [(1.0, policy)]
