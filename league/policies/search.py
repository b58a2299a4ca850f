"""What a network makes of a position, with or without search."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from league.core.model import RETURN, Outcomes
from league.core.policy import PROBABILITIES, Policy, Request
from league.games.protocol import Floats, Game, GameBatch, GameSpec, Integers, Numbers
from league.networks.ownership import OWNERSHIP
from league.policies.players import Turns
from league.search.puct import Candidate, Search
from league.search.rules import RulesModel

LEAD = 1
USUAL_SIMULATIONS = 400
_BOARD_WORTH = 2.0  # of a lead of the whole board, beside a win's 1, so that a decided game is still played well
# The final lead is taken to be logistic, with this scale in points: in a settled game, and more for each open point.
_SETTLED_SPREAD, _OPEN_SPREAD = 1.5, 0.1


@dataclass(frozen=True, slots=True)
class Judgement:
    """A network's outputs for B rows, each from the side of the seat that observes."""

    probabilities: Floats  # [B, actions]
    values: Floats  # [B]
    ownership: Floats  # [B, points], or no columns
    memories: Floats  # [B, memory]


@dataclass(frozen=True, slots=True)
class Advice:
    """For the seat to move."""

    seat: int
    shares: Numbers  # [actions], the policy's probabilities or the search's visits, with a sum of 1
    outcome: Outcomes  # [2, seats], with the best move if there was a search
    ownership: Floats  # [points], the network's own guess
    candidates: Sequence[Candidate]  # none without a search
    discount: float = 1.0  # of the returns in `outcome`

    def ranked(self) -> list[int]:
        """The moves that it would consider, best first."""
        order = [each.action for each in self.candidates] or np.argsort(-self.shares).tolist()
        return [action for action in order if self.shares[action] >= self.shares.max() / 100]

    def draw(self, temperature: float, random: np.random.Generator) -> int:
        if not temperature:
            return self.ranked()[0]
        weights = (self.shares / self.shares.max()) ** (1 / temperature)
        return int(random.choice(len(weights), p=weights / weights.sum()))


@dataclass(frozen=True, slots=True)
class Advisor:
    game: Game
    policy: Policy
    trained_on: GameSpec
    return_scale: float  # what a value of 1 stands for
    simulations: int
    discount: float = 1.0  # that the values were trained with

    def advise(
        self,
        batch: GameBatch,
        game: int = 0,
        memory: Floats | None = None,
        deadline: float = math.inf,
        stopped: Callable[[], bool] = lambda: False,
    ) -> Advice:
        """`memory`, [1, memory], is that of the seat to move."""
        seat = int(batch.to_move(only := np.array([game]))[0])
        judged, (outcome,) = self._judged(batch, only, memory)
        shares, candidates = judged.probabilities[0].astype(np.float64), []
        if self.simulations:
            search = self.search(batch, game)
            search.run(self.simulations, deadline, stopped)
            candidates, shares = search.candidates(), np.zeros_like(shares)
            shares[[each.action for each in candidates]] = [each.visits for each in candidates]
            outcome = candidates[0].outcome
        return Advice(seat, shares / shares.sum(), outcome, judged.ownership[0], candidates, self.discount)

    def search(self, batch: GameBatch, game: int = 0) -> Search:
        worth = np.array([1 / self.return_scale, _BOARD_WORTH / math.prod(self.game.spec.observation_shape[1:])])
        return Search(RulesModel(batch, game, self, worth, self.discount))

    def evaluate(self, batch: GameBatch, games: Integers) -> tuple[Floats, Outcomes]:
        judged, outcomes = self._judged(batch, games)
        return judged.probabilities, outcomes

    def bootstrap_values(self, batch: GameBatch, games: Integers) -> Numbers:
        return self._each_seats_outcomes(batch, games)[:, RETURN]

    def look(self, batch: GameBatch, games: Integers, seats: Integers, memories: Floats | None = None) -> Judgement:
        memories = np.zeros((len(games), self.policy.memory), np.float32) if memories is None else memories
        request = Request(*batch.observe(games, seats), memories, extras=(PROBABILITIES, "values", OWNERSHIP))
        decision = self.policy.submit(request).result()
        ownership = decision.extras.get(OWNERSHIP, np.zeros((len(games), 0), np.float32))
        return Judgement(decision.extras[PROBABILITIES], decision.extras["values"], ownership, decision.memories)

    def _judged(self, batch: GameBatch, games: Integers, memories: Floats | None = None) -> tuple[Judgement, Outcomes]:
        """A network is trained only where its seat is to move, so where it can, the other seats' outcomes follow."""
        spec, movers = self.game.spec, batch.to_move(games)
        judged, seats = self.look(batch, games, movers, memories), len(spec.seats)
        own, moves = self._own_outcomes(judged, movers), movers[:, None] == np.arange(seats)
        if spec.zero_sum:  # partners share the mover's outcome, and the rest share what is left
            moves = np.array([[seat in spec.team_of(mover) for seat in range(seats)] for mover in range(seats)])[movers]
            partners = moves.sum(1, keepdims=True)
            others = ((np.array([spec.return_sum, 0.0]) - partners * own) / np.maximum(seats - partners, 1))[:, :, None]
        elif seats > 1 and self.simulations:
            others = self._each_seats_outcomes(batch, games)
        else:
            others = np.full((1, 1, 1), np.nan)
        return judged, np.where(moves[:, None], own[:, :, None], others)

    def _each_seats_outcomes(self, batch: GameBatch, games: Integers) -> Outcomes:
        """What the network makes of each seat's own observation, whoever is to move."""
        each_seat = (np.full_like(games, seat) for seat in range(len(self.game.spec.seats)))
        return np.stack([self._own_outcomes(self.look(batch, games, each), each) for each in each_seat], 2)

    def _own_outcomes(self, judged: Judgement, seats: Integers) -> Numbers:
        """[B, 2]. A network knows only the komi that it was trained with.

        The side that another komi hurts keeps those of its wins whose lead is large enough to bear the change.
        """
        outcomes, now, then = np.empty((len(seats), 2)), self.game.spec.head_starts, self.trained_on.head_starts
        outcomes[:, RETURN], outcomes[:, LEAD] = judged.values, judged.ownership.sum(1)
        if now:
            outcomes[:, LEAD] += np.take(now, seats)
        if now and then and now != then:
            spread = _SETTLED_SPREAD + _OPEN_SPREAD * (1 - np.abs(judged.ownership)).sum(1)
            change = np.subtract(now, then)[seats]
            hurt, lead = -np.sign(change), outcomes[:, LEAD]  # 1 where that side is the observer, and else -1
            kept = np.exp(np.logaddexp(0, hurt * (change - lead) / spread) - np.logaddexp(0, -hurt * lead / spread))
            outcomes[:, RETURN] = np.where(hurt, hurt * ((1 + hurt * judged.values) * kept - 1), judged.values)
        outcomes[:, RETURN] *= self.return_scale
        return outcomes

    def final_outcomes(self, batch: GameBatch, games: Integers) -> Outcomes:
        spec = self.game.spec
        outcomes = np.zeros((len(games), 2, len(spec.seats)))
        if spec.ownership:
            areas = [[batch.ownership(game, seat).sum() for seat in range(len(spec.seats))] for game in games]
            outcomes[:, LEAD] = np.add(areas, spec.head_starts or 0.0)
        return outcomes


@dataclass(frozen=True, slots=True)
class Advisors:
    """One, or the members of a mixture with their weights."""

    parts: Sequence[tuple[float, Advisor]]

    def draw(self, seed: int) -> Advisor:
        """The one for a whole game."""
        return self.parts[np.random.default_rng(seed).choice(len(self.parts), p=[each for each, _ in self.parts])][1]


class SearchPlayer:
    capacity = 1

    def __init__(self, advisors: Advisors, temperature: float) -> None:
        self._advisors, self._temperature = advisors, temperature

    def begin(self, seed: int) -> None:
        self._advisor, self._random = self._advisors.draw(seed), np.random.default_rng([seed, 1])
        self._is_closed = False

    def act(self, turns: Turns) -> Integers:
        advice = self._advisor.advise(turns.batch, turns.games[0], stopped=lambda: self._is_closed)
        return np.array([advice.draw(self._temperature, self._random)])

    def close(self) -> None:
        self._is_closed = True  # which ends a search that another thread is in
