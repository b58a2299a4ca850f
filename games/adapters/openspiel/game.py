"""An OpenSpiel game's spec, and what its seats observe."""

import contextlib
import functools
import math
import os
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.observation import make_observation

from league.errors import InputError
from league.games.adapters.layouts import Layout, guess_axes
from league.games.adapters.openspiel.batch import OpenSpielBatch
from league.games.checks import MAX_OBSERVATION_VALUES
from league.games.declarations import Declarations
from league.games.native import Input, NativeForm
from league.games.protocol import HIDDEN, Arrays, Flags, Game, GameSpec, Observations, full_mask

_SEAT_NAMES = {"tic_tac_toe": ("x", "o"), "chess": ("black", "white"), "go": ("black", "white")}
_PARTNERSHIPS = ("bridge", "euchre", "python_team_dominoes", "spades", "tiny_bridge_4p")  # partners sit opposite
_KINDS = pyspiel.GameType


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
        with contextlib.suppress(pyspiel.SpielError), native_errors_hidden():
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
        with contextlib.suppress(pyspiel.SpielError, AttributeError), native_errors_hidden():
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

    def batch(self, size: int) -> OpenSpielBatch:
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
def native_errors_hidden() -> Iterator[None]:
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
