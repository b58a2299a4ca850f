"""Several running OpenSpiel states as one batch of games."""

import copy
import operator
import random
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyspiel

from league.errors import GameError
from league.games.adapters.openspiel import poker
from league.games.protocol import Flags, Floats, GameBatch, Integers, Numbers, Observations, Step

if TYPE_CHECKING:
    from league.games.adapters.openspiel.game import OpenSpielGame

_DEALS = 1000
_CHANCE, _SIMULTANEOUS, _TERMINAL = map(
    int, (pyspiel.PlayerId.CHANCE, pyspiel.PlayerId.SIMULTANEOUS, pyspiel.PlayerId.TERMINAL)
)


class _RunningGame:
    """One game in play, which always rests at a seat's decision or at its end."""

    __slots__ = ("joint", "legal", "luck", "random", "returns", "seat", "seed", "state")

    def __init__(self, game: Any, seed: int) -> None:
        self.seed: float = seed
        self.seat = _TERMINAL
        self.luck: float | None = None  # in a branch of a search, until it has decided the first chance node
        self.random: random.Random | None = None  # made on first use: seeding is slow, and most games have no chance
        self.joint: list[int] = []  # the simultaneous moves chosen so far
        self.returns = [0.0] * game.num_players()  # as paid so far
        for _ in range(_DEALS):  # a deal that leaves nothing to decide is dealt again
            self.state = game.new_initial_state()
            self._advance()
            if self.seat != _TERMINAL:
                return
        raise GameError(f"{game} is over before anyone has moved. Give it other parameters.")

    def branch(self, luck: float) -> "_RunningGame":
        twin = object.__new__(_RunningGame)
        twin.state, twin.seat, twin.legal, twin.returns = self.state.clone(), self.seat, self.legal, self.returns
        twin.seed, twin.luck, twin.random, twin.joint = luck, luck, None, []
        return twin

    def play(self, action: int) -> bool:
        """Return whether the state moved on, which it does not while a joint action is incomplete."""
        if action not in self.legal:
            raise ValueError(f"action {action} is illegal here:\n{self.state}")
        joint = self.joint
        if self.state.is_simultaneous_node():
            joint.append(action)
        else:
            self.state.apply_action(action)
        self._advance()
        return not joint or joint is not self.joint

    def _draw(self) -> float:
        if self.luck is not None:
            luck, self.luck = self.luck, None
            return luck
        self.random = self.random or random.Random(self.seed)
        return self.random.random()

    def _advance(self) -> None:
        """Play chance nodes and completed joint actions, until a seat must decide or the game ends."""
        state = self.state
        while True:
            player = state.current_player()
            if player == _CHANCE:
                state.apply_action(pyspiel.sample_action(state.chance_outcomes(), self._draw())[0])
            elif player != _SIMULTANEOUS:
                self.seat = player
                self.legal = state.legal_actions()
                return
            elif len(self.joint) == len(self.returns):
                state.apply_actions(self.joint)
                self.joint = []
            else:
                self.seat = len(self.joint)
                self.legal = state.legal_actions(len(self.joint))
                if self.legal:
                    return
                self.joint.append(pyspiel.INVALID_ACTION)


class OpenSpielBatch(GameBatch):
    """OpenSpiel states behind the `GameBatch` protocol, stepped one after another."""

    def __init__(self, game: "OpenSpielGame", size: int) -> None:
        self._game = game
        self._observer = game.observer()
        self._is_repeated = game.game.get_type().short_name == "repeated_game"
        self._running: dict[int, _RunningGame] = {}

    def reset(self, games: Integers, seeds: Integers) -> None:
        for game, seed in zip(games.tolist(), seeds.tolist(), strict=True):
            self._running[game] = _RunningGame(self._game.seeded(seed), seed)

    def to_move(self, games: Integers) -> Integers:
        return np.array([self._running[game].seat for game in games.tolist()], np.int64)

    def observe(self, games: Integers, seats: Integers) -> tuple[Observations, Flags]:
        tensors = np.empty((len(games), self._game.size), np.float32)
        observer = self._observer
        rows, actions = [], []
        for row, (game, seat) in enumerate(zip(games.tolist(), seats.tolist(), strict=True)):
            running = self._running[game]
            observer.set_from(running.state, seat)
            tensors[row] = observer.tensor
            rows += [row] * len(running.legal)
            actions += running.legal
        masks = np.zeros((len(games), self._game.spec.actions), np.bool_)
        masks[rows, actions] = True
        return self._game.layout.arrange(tensors, seats), masks

    def state(self, games: Integers, seats: Integers) -> Floats:
        """The other seats' tensors, from the next seat on."""
        players, observer = len(self._game.spec.seats), self._observer
        tensors = np.empty((len(games), players - 1, self._game.size), np.float32)
        for other in range(players - 1):
            for row, game, seat in zip(
                tensors[:, other], games.tolist(), ((seats + 1 + other) % players).tolist(), strict=True
            ):
                observer.set_from(self._running[game].state, seat)
                row[:] = observer.tensor
        return tensors.reshape(len(games), -1)

    def step(self, games: Integers, actions: Integers) -> Step:
        before = []
        after = []
        over = []
        for game, action in zip(games.tolist(), actions.tolist(), strict=True):
            running = self._running[game]
            moved = running.play(action)
            before += running.returns
            if moved and self._is_repeated:  # Its returns() adds up every round again.
                running.returns = list(map(operator.add, running.returns, running.state.rewards()))
            elif moved:
                running.returns = running.state.returns()  # unlike rewards(), this also covers what chance nodes paid
            after += running.returns
            over.append(running.seat == _TERMINAL)
        rewards = np.subtract(after, before).astype(np.float32).reshape(len(games), len(self._game.spec.seats))
        return Step(rewards, terminated=np.array(over, np.bool_), truncated=np.zeros(len(games), np.bool_))

    def library_view(self, game: int) -> tuple[Any, Any]:
        running = self._running[game]
        return running.state.clone(), running.state.legal_actions_mask(running.seat)

    def render(self, game: int) -> str:
        return poker.table(self._running[game].state, None) or str(self._running[game].state)

    def view(self, game: int, seat: int) -> str | None:
        state = self._running[game].state
        kind = self._game.game.get_type()
        if table := poker.table(state, seat):
            return table
        known = [state.observation_string(seat)] if kind.provides_observation_string else []
        known += [state.information_state_string(seat)] if kind.provides_information_state_string else []
        return "\n".join(dict.fromkeys(each.rstrip() for each in known)) or None

    def action_name(self, game: int, action: int) -> str:
        return str(self._running[game].state.action_to_string(self._running[game].seat, action))

    def is_seen_by(self, game: int, action: int, seat: int) -> bool:
        running = self._running[game]
        if running.state.is_simultaneous_node() or not self._game.game.get_type().provides_information_state_string:
            return False
        known = [running.state.child(each).information_state_string(seat) for each in running.legal]
        return known.count(known[running.legal.index(action)]) == 1

    def branches(self, sources: Sequence[tuple[Any, int]], luck: Numbers) -> "OpenSpielBatch":
        batch = copy.copy(self)
        batch._running = {
            number: source._running[game].branch(own)
            for number, ((source, game), own) in enumerate(zip(sources, luck.tolist(), strict=True))
        }
        return batch

    def used_luck(self, games: Integers) -> Flags:
        return np.array([self._running[game].luck is None for game in games.tolist()], np.bool_)

    def openspiel_state(self, game: int) -> Any:
        return self._running[game].state
