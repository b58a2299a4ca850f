"""A network's advice about a position, with or without tree search, and a player that follows the advice."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from league.core.model import RETURN, Model, Outcomes
from league.core.policy import PROBABILITIES, Policy, Request, playing_temperature
from league.games.protocol import Flags, Floats, Game, GameBatch, GameSpec, Integers, Numbers, Observations
from league.networks.ownership import OWNERSHIP
from league.policies.ownership import LEAD, final_leads, utility_of_a_point, values_and_leads
from league.policies.players import Turns
from league.search.puct import Candidate, Search
from league.search.rules import RulesModel

USUAL_SIMULATIONS = 400
USUAL_IN_A_MODEL = 32  # simulations. A learned model drifts with depth, so many more gain little.


@dataclass(frozen=True, slots=True)
class Prediction:
    """A network's outputs for B observations, each from the point of view of the seat that observes."""

    probabilities: Floats  # [B, actions]
    values: Floats  # [B]
    ownership: Floats  # [B, points], with no columns unless the game declares `ownership`
    memories: Floats  # [B, memory]


@dataclass(frozen=True, slots=True)
class Advice:
    """What an advisor would play for the seat to move, and how it expects the game to end."""

    seat: int
    shares: Numbers  # [actions], the network's policy, or the search's improved one
    outcome: Outcomes  # [kinds, seats]. After a search, it is the outcome of the best action.
    ownership: Floats  # [points], the network's prediction, which search does not refine
    candidates: Sequence[Candidate]  # empty without a search
    discount: float = 1.0  # of the returns in `outcome`

    def ranked(self) -> list[int]:
        """Return the actions with at least a hundredth of the largest share, best first."""
        order: list[int] = np.argsort(-self.shares, kind="stable").tolist()
        return [action for action in order if self.shares[action] >= self.shares.max() / 100]

    def draw(self, temperature: float, random: np.random.Generator) -> int:
        """Sample an action from the shares. A temperature of 0 gives the best action."""
        if not temperature:
            return self.ranked()[0]
        weights = (self.shares / self.shares.max()) ** (1 / temperature)
        return int(random.choice(len(weights), p=weights / weights.sum()))


@dataclass(frozen=True, slots=True)
class Advisor:
    """A trained network that gives advice in a game. It is also the `Evaluator` of its own searches."""

    game: Game
    policy: Policy
    trained_on: GameSpec  # which may have other parameters than `game`
    return_scale: float  # the return that a value of 1 stands for
    simulations: int  # for each piece of advice. With 0, the advice is the network's own policy.
    discount: float = 1.0  # that the values were trained with
    level_temperature: float | None = None  # if it plays at a level
    # If the network has a model of the game to search in: from observations, masks and seats to that model
    learned_model: Callable[[Observations, Flags, Integers], Model[Any]] | None = None

    @property
    def temperature(self) -> float:
        """The temperature at which it plays against a person."""
        return self.level_temperature or playing_temperature(self.game.spec)

    def advise(
        self,
        batch: GameBatch,
        game: int = 0,
        memory: Floats | None = None,
        deadline: float = math.inf,
        stopped: Callable[[], bool] = lambda: False,
    ) -> Advice:
        """Return advice for the seat to move in one game of a batch. `memory`, [1, memory], is that seat's."""
        only = np.array([game])
        seat = int(batch.to_move(only)[0])
        prediction, (outcome,) = self._predict_for_movers(batch, only, memory)
        shares = prediction.probabilities[0].astype(np.float64)
        candidates = []
        if self.simulations:
            search = self.search(batch, game)
            search.run(self.simulations, deadline, stopped)
            candidates = search.candidates()
            shares = np.zeros_like(shares)
            shares[[each.action for each in candidates]] = [each.share for each in candidates]
            outcome = candidates[0].outcome
        return Advice(seat, shares / shares.sum(), outcome, prediction.ownership[0], candidates, self.discount)

    def search(self, batch: GameBatch, game: int = 0) -> Search:
        """Return a search from one game of a batch, which has not yet been run."""
        return Search(self.model(batch, np.array([game])))

    def model(self, batch: GameBatch, games: Integers) -> Model[Any]:
        """Return what looks ahead from these games: the network's own model if it has one, or else the real rules."""
        if self.learned_model:
            seats = batch.to_move(games)
            return self.learned_model(*batch.observe(games, seats), seats)
        utility = [1 / self.return_scale]
        if self.game.spec.ownership:
            utility.append(utility_of_a_point(self.game.spec))
        return RulesModel(batch, games, self, np.array(utility), self.discount)

    def predict(self, batch: GameBatch, games: Integers, seats: Integers, memories: Floats | None = None) -> Prediction:
        """Run the network on what those seats observe."""
        memories = np.zeros((len(games), self.policy.memory), np.float32) if memories is None else memories
        request = Request(*batch.observe(games, seats), memories, extras=(PROBABILITIES, "values", OWNERSHIP))
        decision = self.policy.submit(request).result()
        ownership = decision.extras.get(OWNERSHIP, np.zeros((len(games), 0), np.float32))
        return Prediction(decision.extras[PROBABILITIES], decision.extras["values"], ownership, decision.memories)

    def evaluate(self, batch: GameBatch, games: Integers) -> tuple[Floats, Outcomes]:
        prediction, outcomes = self._predict_for_movers(batch, games)
        return prediction.probabilities, outcomes

    def final_outcomes(self, batch: GameBatch, games: Integers) -> Outcomes:
        spec = self.game.spec
        if not spec.ownership:
            return np.zeros((len(games), 1, len(spec.seats)))
        outcomes = np.zeros((len(games), 2, len(spec.seats)))
        outcomes[:, LEAD] = final_leads(spec, batch, games)
        return outcomes

    def bootstrap_values(self, batch: GameBatch, games: Integers) -> Numbers:
        return self._each_seats_outcomes(batch, games)[:, RETURN]

    def _predict_for_movers(
        self, batch: GameBatch, games: Integers, memories: Floats | None = None
    ) -> tuple[Prediction, Outcomes]:
        """Return the prediction for the seat to move in each game, and the outcomes of all the seats.

        A network is trained only on positions where its seat is to move. So in a zero-sum game the other seats'
        outcomes are derived from the mover's: partners share it, and the opponents share what is left. In other games
        the network is asked about each seat if a search needs that, and otherwise their outcomes are NaN.
        """
        spec = self.game.spec
        seats = range(len(spec.seats))
        movers = batch.to_move(games)
        prediction = self.predict(batch, games, movers, memories)
        own = self._own_outcomes(prediction, movers)
        if spec.zero_sum:
            shares_outcome = np.array([[seat in spec.team_of(mover) for seat in seats] for mover in seats])[movers]
            team_sizes = shares_outcome.sum(1, keepdims=True)
            sums = np.zeros(own.shape[1])
            sums[RETURN] = spec.return_sum
            others = ((sums - team_sizes * own) / np.maximum(len(seats) - team_sizes, 1))[:, :, None]
        else:
            shares_outcome = movers[:, None] == np.arange(len(seats))
            is_needed = len(seats) > 1 and self.simulations and not self.learned_model
            others = self._each_seats_outcomes(batch, games) if is_needed else np.full((1, 1, 1), np.nan)
        return prediction, np.where(shares_outcome[:, None], own[:, :, None], others)

    def _each_seats_outcomes(self, batch: GameBatch, games: Integers) -> Outcomes:
        """Return what the network expects from each seat's own observation, whoever is to move."""
        each_seat = (np.full_like(games, seat) for seat in range(len(self.game.spec.seats)))
        return np.stack([self._own_outcomes(self.predict(batch, games, each), each) for each in each_seat], 2)

    def _own_outcomes(self, prediction: Prediction, seats: Integers) -> Numbers:
        """Return the outcomes of the observing seats, [B, kinds], in the game's own units."""
        spec = self.game.spec
        if spec.ownership:
            outcomes = values_and_leads(spec, self.trained_on, prediction.values, prediction.ownership, seats)
        else:
            outcomes = prediction.values[:, None].astype(np.float64)
        outcomes[:, RETURN] *= self.return_scale
        return outcomes


@dataclass(frozen=True, slots=True)
class Advisors:
    """A single advisor, or the members of a mixture, each with its weight."""

    parts: Sequence[tuple[float, Advisor]]

    def draw(self, seed: int) -> Advisor:
        """Choose the advisor for a whole game."""
        return self.parts[np.random.default_rng(seed).choice(len(self.parts), p=[each for each, _ in self.parts])][1]


class SearchPlayer:
    """A player that searches before each move, in one game at a time."""

    capacity = 1

    def __init__(self, advisors: Advisors, temperature: float) -> None:
        self._advisors = advisors
        self._temperature = temperature

    def begin(self, seed: int) -> None:
        self._advisor = self._advisors.draw(seed)
        self._random = np.random.default_rng([seed, 1])
        self._is_closed = False

    def act(self, turns: Turns) -> Integers:
        advice = self._advisor.advise(turns.batch, turns.games[0], stopped=lambda: self._is_closed)
        return np.array([advice.draw(self._temperature, self._random)])

    def close(self) -> None:
        self._is_closed = True  # This ends a search that another thread is running.
