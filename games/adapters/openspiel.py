"""OpenSpiel's games behind the game protocol."""

import contextlib
import copy
import functools
import importlib
import math
import operator
import os
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.observation import make_observation

from league.errors import GameError, InputError
from league.factories import join_parameters, split_at_commas, split_parameters
from league.games.adapters import poker
from league.games.adapters.layouts import Layout, guess_axes
from league.games.checks import MAX_OBSERVATION_VALUES
from league.games.declarations import Declarations
from league.games.native import Input, NativeForm
from league.games.protocol import (
    HIDDEN,
    Arrays,
    Flags,
    Floats,
    Game,
    GameBatch,
    GameSpec,
    Integers,
    Numbers,
    Observations,
    Step,
    full_mask,
)

_SEAT_NAMES = {"tic_tac_toe": ("x", "o"), "chess": ("black", "white"), "go": ("black", "white")}
_PARTNERSHIPS = ("bridge", "euchre", "python_team_dominoes", "spades", "tiny_bridge_4p")  # partners sit opposite
_DEALS = 1000
_KINDS = pyspiel.GameType
_CHANCE, _SIMULTANEOUS, _TERMINAL = map(
    int, (pyspiel.PlayerId.CHANCE, pyspiel.PlayerId.SIMULTANEOUS, pyspiel.PlayerId.TERMINAL)
)


def names() -> list[str]:
    """Return the names of all OpenSpiel's games, including the games written in Python."""
    importlib.import_module("open_spiel.python.games")  # which registers the games that are written in Python
    return sorted(pyspiel.registered_names())


def has(family: str) -> bool:
    """Return whether OpenSpiel has this game. The games written in Python are imported only if necessary."""
    return family in pyspiel.registered_names() or family in names()


def load(description: str, stored: GameSpec | None) -> "OpenSpielGame":
    """Load a game from an OpenSpiel game string, which may also hold league's declarations as parameters."""
    family, _, rest = description.partition("(")
    pairs = split_at_commas(rest.removesuffix(")"))
    ours = [pair for pair in pairs if pair.partition("=")[0].strip() in Declarations.PARAMETERS]
    theirs = [pair for pair in pairs if pair not in ours]
    parameters = split_parameters(f"{family}({','.join(ours)})")[1]
    if "game=" in rest:  # a transformation, perhaps of a game in Python
        names()
    try:
        with _native_errors_hidden():
            game = pyspiel.load_game(f"{family}({','.join(theirs)})" if ours else description)
    except Exception as error:  # a game in Python may raise anything
        cause = next(iter(str(error).strip().splitlines()), repr(error))
        raise InputError(f"OpenSpiel cannot load {description}: {cause}") from None
    given = [str(game).partition("(")[2].removesuffix(")"), join_parameters("", parameters)[1:-1]]
    name = f"openspiel:{str(game).partition('(')[0]}({','.join(filter(None, given))})".removesuffix("()")
    return OpenSpielGame(game, name, Declarations.take_from(parameters), stored)


class OpenSpielGame(Game):
    """An OpenSpiel game. A seat sees its information state if information is hidden, and else its observation.

    In many games these tensors are the same for every seat, so a one-hot of the seat is appended.
    """

    def __init__(self, game: Any, name: str, declared: Declarations, stored: GameSpec | None) -> None:
        kind = game.get_type()
        players = game.num_players()
        if kind.dynamics == _KINDS.Dynamics.MEAN_FIELD:
            raise InputError(f"league cannot train {name}: it is a mean-field game.")
        hidden = kind.information != _KINDS.Information.PERFECT_INFORMATION
        self._recalls = kind.provides_information_state_tensor and (hidden or not kind.provides_observation_tensor)
        self._method = "information_state_tensor" if self._recalls else "observation_tensor"
        shape = []
        with contextlib.suppress(pyspiel.SpielError), _native_errors_hidden():
            shape = game.information_state_tensor_shape() if self._recalls else game.observation_tensor_shape()
        if not shape or not (self._recalls or kind.provides_observation_tensor):
            raise InputError(f"league cannot train {name}: it has no tensor for a network to read.")
        marks = players if players > 1 else 0
        self.game = game
        self.size = math.prod(shape)
        # OpenSpiel's own games all have their planes first, and their teams are known. Others may be anything.
        is_its_own = name.startswith("openspiel:") and kind.default_loadable and "game" not in game.get_parameters()
        is_native = is_its_own or type(game).__module__.startswith("pyspiel")
        if len(shape) != 3:
            axes = ""
        elif stored:  # adapter version 1 took the planes to be last if the first two axes were equal
            axes = stored.axes or ("hwc" if shape[0] == shape[1] != shape[2] else "chw")
        else:
            axes = declared.axes or ("chw" if is_native else guess_axes(shape, game.num_distinct_actions(), list))
        self.layout = Layout([tuple(shape)], is_uint8=False, marks=marks, frames=1, axes=axes)
        seats = _SEAT_NAMES.get(kind.short_name) or tuple(f"player{seat}" for seat in range(players))
        teams = declared.team_numbers(seats) or ((0, 1, 0, 1) if kind.short_name in _PARTNERSHIPS else ())
        sides = declared.sides(seats, alike=[0] * players, stored=stored)
        guessed = {
            "teams": players > 2 and not (teams or is_its_own),
            "axes": axes and not declared.axes and not is_native,
        }
        self._samples_chance = kind.chance_mode == _KINDS.ChanceMode.SAMPLED_STOCHASTIC
        # OpenSpiel's observers are five times as fast as its `*_tensor` methods, but some games lack them.
        self._recall = pyspiel.IIGObservationType(perfect_recall=True) if self._recalls else None
        self._has_observer = False
        with contextlib.suppress(pyspiel.SpielError, AttributeError), _native_errors_hidden():
            self._has_observer = make_observation(game, self._recall).tensor.size == self.size
        bound = max(abs(game.min_utility()), abs(game.max_utility()))
        zero_sum = players > 1 and kind.utility in (_KINDS.Utility.ZERO_SUM, _KINDS.Utility.CONSTANT_SUM)
        state_size = (players - 1) * self.size if zero_sum and hidden and not teams else 0
        self.spec = GameSpec(
            name=name,
            seats=seats,
            observation_shape=self.layout.shape,
            layout=self.layout.kind,
            actions=game.num_distinct_actions(),
            zero_sum=zero_sum,
            return_sum=game.utility_sum() or 0.0,
            hidden_information=players > 1 and (hidden or kind.dynamics == _KINDS.Dynamics.SIMULTANEOUS),
            # Where rewards come along the way, the bounds are for a perfect game, and say little about their scale.
            return_bound=bound if 0 < bound < math.inf and kind.reward_model == _KINDS.RewardModel.TERMINAL else None,
            state_size=stored.state_size if stored else state_size * (state_size <= MAX_OBSERVATION_VALUES),
            seat_marks=bool(marks),
            sides=sides,
            teams=teams or (tuple(range(players)) if sides else ()),  # sharing a network does not make partners
            axes=axes,
            inferred=tuple(key for key, applies in guessed.items() if applies),
        )

    def seeded(self, seed: int) -> Any:
        """Return the `pyspiel.Game` to start from. A game that samples chance internally is reloaded with the seed."""
        if not self._samples_chance:
            return self.game
        family = self.game.get_type().short_name
        parameters = self.game.get_parameters()
        reseeded = _with_seed(family, parameters, seed)
        return self.game if reseeded == parameters else pyspiel.load_game(family, reseeded)

    def mask_source(self) -> str:
        return "OpenSpiel's legal_actions()"

    def batch(self, size: int) -> "OpenSpielBatch":
        return OpenSpielBatch(self, size)

    def as_openspiel(self) -> Any:
        return self.game

    def describe_observation(self) -> str:
        return self.layout.describe(f"OpenSpiel's {self._method}(seat)")

    def native_form(self, seat: int | None) -> NativeForm:
        return _TensorForm(self, self._method)

    def why_no_search(self) -> str | None:
        kind = self.game.get_type()
        if kind.dynamics == _KINDS.Dynamics.SIMULTANEOUS:
            return "its moves are simultaneous"
        if kind.information != _KINDS.Information.PERFECT_INFORMATION:
            return HIDDEN
        return "a copy of it would know what chance is going to bring" if self._samples_chance else None

    def observer(self) -> Any:
        """Return an object whose `set_from(state, seat)` fills its `tensor`."""
        return make_observation(self.game, self._recall) if self._has_observer else _PlainObserver(self._recalls)

    def lacks_mask(self, observation: Any) -> bool:
        return not hasattr(observation, "legal_actions")

    def translate(self, observation: Any, mask: Any, seat: int) -> tuple[Observations, Flags]:
        if isinstance(observation, pyspiel.State):
            plain = _PlainObserver(self._recalls)
            plain.set_from(observation, seat)
            if mask is None:
                mask = observation.legal_actions_mask(seat)
            observation = plain.tensor
        if np.size(observation) != self.size:
            raise InputError(
                f"Expected a state, or the {self.size} values of its {self._method}(), not {np.size(observation)}."
            )
        arranged = self.layout.arrange(np.asarray(observation, np.float32)[None], [seat])[0]
        return arranged, full_mask(mask, self.spec.actions, self.spec.actions)


class _TensorForm(NativeForm):
    """A state's tensor, as the flat list that OpenSpiel gives."""

    def __init__(self, game: OpenSpielGame, method: str) -> None:
        super().__init__(game.spec)
        self._method, self.inputs = method, [Input("observation", (game.size,), "float32")]
        self.sources, self.marks_seat = game.layout.sources(game.size), game.spec.seat_marks

    def arrays_of(self, observation: Any, seat: int) -> Arrays:
        return {"observation": np.asarray(getattr(observation, self._method)(seat))}


class _PlainObserver:
    """An observer built on the `*_tensor` methods, for games that lack OpenSpiel's faster observers."""

    def __init__(self, recalls: bool) -> None:
        self._recalls = recalls

    def set_from(self, state: Any, seat: int) -> None:
        self.tensor = state.information_state_tensor(seat) if self._recalls else state.observation_tensor(seat)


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

    def __init__(self, game: OpenSpielGame, size: int) -> None:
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


def _with_seed(family: str, parameters: dict[str, Any], seed: int) -> dict[str, Any]:
    """Mix the seed into `rng_seed`, also in the parameters of a game that this one wraps."""
    changed = {key: _with_seed(own["name"], own, seed) for key, own in parameters.items() if isinstance(own, dict)}
    if family in _families_with_a_seed():
        return (
            parameters | changed | {"rng_seed": random.Random(f"{parameters.get('rng_seed')} {seed}").getrandbits(30)}
        )
    return parameters | changed


@functools.cache
def _families_with_a_seed() -> set[str]:
    return {kind.short_name for kind in pyspiel.registered_games() if "rng_seed" in kind.parameter_specification}


@contextlib.contextmanager
def _native_errors_hidden() -> Iterator[None]:
    """Silence stderr. OpenSpiel's C++ prints each error before raising it, and the user should see it only once."""
    original = os.dup(2)
    null = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
        os.close(null)
