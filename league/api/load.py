"""`league.load`, and the agent that it returns."""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np

from league.core.policy import PROBABILITIES, Decision, Policy, Request, playing_temperature
from league.errors import InputError
from league.eval.teams import teams_of
from league.games.actions import as_values, has_choice
from league.games.adapters.layouts import stack_frames
from league.games.protocol import Flags, Floats, Game, GameSpec, Observations
from league.games.seats import SeatFinder
from league.policies.mixture import Mixture, parts_of
from league.store import levels, lookup, playable


def load(
    checkpoint: Path | str = "latest",
    run_dir: Path | str | None = None,
    *,
    game: str | None = None,
    network: str | None = None,
    temperature: float | None = None,
    seed: int | None = None,
    level: int | None = None,
) -> "Agent":
    """Load a checkpoint, named as for `league eval`, as an agent that plays in the game's own library.

    A checkpoint never imports code, so give `game` and `network` if it was trained on your own. The temperature is 1
    where information is hidden and otherwise 0.2; 0 plays the top move. A `level`, from 1 to 10, sets it instead.
    MuZero searches in its own model before each move, unless it is given a level.
    """
    levels.check_level(level, temperature=temperature)
    if temperature is not None and not 0 <= temperature <= 100:
        raise InputError(f"temperature must be from 0 to 100, not {temperature!r}.")
    found = lookup.checkpoint(str(checkpoint), run_dir)
    rules = playable.game_of(found, game)
    temperature = levels.temperature_of(level, found, rules, network) or temperature
    temperature = playing_temperature(rules.spec) if temperature is None else temperature
    policy = playable.policy_of(found, rules.spec, network)
    policy = policy if level else playable.searching_its_model(found, policy)
    return Agent(rules, policy, found.checkpoint.step, temperature, seed)


class Agent:
    """A trained policy. Get one from `league.load`."""

    def __init__(self, game: Game, policy: Policy, step: int, temperature: float, seed: int | None) -> None:
        self.spec: GameSpec = game.spec
        self.step = step
        self._game, self._policy, self._temperature = game, policy, temperature
        self._random, self._seats = np.random.default_rng(seed), SeatFinder(game, self._first_move_probabilities)
        self.reset()

    def reset(self) -> None:
        """Forget the last game. This is needed if the agent is `nash`, has a recurrent core or stacks frames."""
        self._memories: dict[int, Floats] = {}
        self._stacks: dict[int, Observations] = {}

    def act(self, observation: Any, action_mask: Any = None, seat: int | str | None = None) -> Any:
        """Return an action for an observation, both in the form of the game's own library, or for an OpenSpiel state.

        `action_mask` is needed if the game has one and it is not in the observation. `seat` is a number or a name,
        and is needed only if the observation does not show it and the agent plays or remembers differently by seat.
        """
        if hasattr(observation, "is_chance_node") and (observation.is_chance_node() or observation.is_terminal()):
            raise InputError("No seat is to move in this state: it is over, or chance is next.")
        if isinstance(action_mask, str):
            raise InputError(f"The second argument is the action mask. Write seat={action_mask!r}.")
        if action_mask is None and self._game.lacks_mask(observation):
            raise InputError(
                f"{self.spec.name} has illegal actions and this observation has no mask, so give action_mask."
            )
        number = self._seats.find(observation, seat, matters=bool(self._policy.memory) or self.spec.frames > 1)
        seen, mask = self._game.translate(observation, action_mask, number)
        if not has_choice(self.spec, mask[None])[0]:
            raise InputError("The action mask allows nothing.")
        marks = len(self.spec.seats) * self.spec.seat_marks
        self._stacks[number] = seen = stack_frames(seen, self._stacks.get(number), self.spec.frames, marks)
        decision = self._choose(self._policy, seen, mask, self._memory_of(number))
        self._memories[number] = decision.memories
        return self._game.library_action(as_values(decision.actions)[0], number)

    def as_openspiel_policy(self) -> Any:
        """Return the agent as an `open_spiel.python.policy.Policy`, which OpenSpiel's own tools accept."""
        if (game := self._game.as_openspiel()) is None:
            raise InputError(f"{self.spec.name} is not an OpenSpiel game.")
        if len(parts_of(self._policy)) > 1 and len(teams_of(self.spec)) < len(self.spec.seats):
            raise InputError("`nash` draws one member for a whole team, which OpenSpiel's policies cannot. Try `best`.")
        return _openspiel_policy_class()(game, self)

    def _memory_of(self, seat: int) -> Floats | None:
        """Return a seat's memory. In a mixture, a seat starts with the member that a partner has already drawn."""
        partners = [self._memories[other] for other in self.spec.team_of(seat) if other in self._memories]
        if seat in self._memories or not partners or not isinstance(self._policy, Mixture):
            return self._memories.get(seat)
        memory = np.zeros_like(partners[0])
        memory[:, 0] = partners[0][:, 0]
        return memory

    def _choose(self, policy: Policy, seen: Observations, mask: Flags, memory: Floats | None) -> Decision:
        memory = np.zeros((1, policy.memory), np.float32) if memory is None else memory
        seed = int(self._random.integers(2**63))
        return policy.submit(
            Request(seen[None].copy(), mask[None], memory, self._temperature, seed, (PROBABILITIES,))
        ).result()

    def _first_move_probabilities(self, observations: Observations, masks: Flags) -> Floats:
        weighted = []
        for weight, policy in parts_of(self._policy):
            memories = np.zeros((len(masks), policy.memory), np.float32)
            decision = policy.submit(Request(observations.copy(), masks, memories, extras=(PROBABILITIES,))).result()
            reals = decision.actions.reshape(len(masks), -1)[:, len(self.spec.choices) :]
            weighted.append(weight * np.column_stack([decision.extras[PROBABILITIES], reals]))
        return np.asarray(np.sum(weighted, axis=0), np.float32)

    def _probabilities(self, state: Any, seat: int) -> dict[int, float]:
        """Return the probability of each legal action in an OpenSpiel state.

        The seat's earlier decisions are replayed first. They fill a recurrent policy's memory, and they weight each
        member of a mixture by its probability of having made them.
        """
        game = self._game.as_openspiel()
        if state.get_game().get_type().short_name == "turn_based_simultaneous_game" != game.get_type().short_name:
            state = _simultaneous_form(game, state)
        legal, past = state.legal_actions(seat), []
        if self._policy.memory:
            replay, history = game.new_initial_state(), state.history()
            while (done := len(replay.history())) < len(history):
                if not replay.is_chance_node() and replay.legal_actions(seat):
                    action = history[done + seat * replay.is_simultaneous_node()]
                    past.append((self._game.translate(replay, None, seat), action))
                _apply(replay, history[done:])
        reaches, answers = [], []
        for weight, policy in parts_of(self._policy):
            memory, reach = None, math.log(weight)
            for seen, action in past:
                decision = self._choose(policy, *seen, memory)
                memory, reach = (
                    decision.memories,
                    reach + math.log(max(float(decision.extras[PROBABILITIES][0, action]), 1e-40)),
                )
            reaches.append(reach)
            answers.append(
                self._choose(policy, *self._game.translate(state, None, seat), memory).extras[PROBABILITIES][0, legal]
            )
        weights = np.exp(np.array(reaches) - max(reaches)) @ np.array(answers)
        return dict(zip(legal, (weights / weights.sum()).tolist(), strict=True))


def _apply(state: Any, actions: list[int]) -> None:
    if state.is_simultaneous_node():
        state.apply_actions(actions[: state.num_players()])
    else:
        state.apply_action(actions[0])


def _simultaneous_form(game: Any, turn_based: Any) -> Any:
    """Convert a state back from the turn-based form that OpenSpiel's exact tools need, whose tensors differ."""
    state, history = game.new_initial_state(), turn_based.history()
    while len(rest := history[len(state.history()) :]) >= (state.num_players() if state.is_simultaneous_node() else 1):
        _apply(state, rest)
    return state


@functools.cache
def _openspiel_policy_class() -> type:
    from open_spiel.python.policy import Policy as Base

    class AgentPolicy(Base):  # type: ignore[misc]
        def __init__(self, game: Any, agent: Agent) -> None:
            super().__init__(game, list(range(game.num_players())))
            self._agent = agent

        def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
            if player_id is None and state.is_simultaneous_node():
                raise InputError("All seats move at once here, so give player_id.")
            return self._agent._probabilities(state, state.current_player() if player_id is None else player_id)

    return AgentPolicy
