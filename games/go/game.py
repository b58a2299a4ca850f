"""Go behind the game protocol."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from league.errors import InputError
from league.games.go import features, rules
from league.games.go.notation import result_of, vertex
from league.games.go.sgf.writing import write_game
from league.games.protocol import (
    Episode,
    Flags,
    Floats,
    Game,
    GameBatch,
    GameSpec,
    Integers,
    Numbers,
    Observations,
    Record,
    Step,
)

DEFAULT_KOMI = 7.5


class Go(Game):
    """Go with area scoring. A game ends after two passes in a row or `max_moves` moves, and is scored as it stands."""

    record_suffix = ".sgf"

    def __init__(self, size: int, komi: float = DEFAULT_KOMI, max_moves: int | None = None) -> None:
        points = size * size
        default_moves = points * 5 // 2
        if not rules.MIN_SIZE <= size <= rules.MAX_SIZE:
            raise InputError(f"Go boards run from go{rules.MIN_SIZE} to go{rules.MAX_SIZE}, not go{size}.")
        if not abs(komi) <= points or komi % 0.5:
            raise InputError(f"komi must be a multiple of 0.5 from -{points} to {points}, not {komi}.")
        self.size = size
        self.komi = float(komi)
        self.max_moves = default_moves if max_moves is None else max_moves
        if not 2 <= self.max_moves <= rules.MAX_MOVES:
            raise InputError(f"max_moves must be from 2 to {rules.MAX_MOVES}, not {max_moves}.")
        changed = []
        if komi != DEFAULT_KOMI:
            changed.append(f"komi={komi:g}")
        if self.max_moves != default_moves:
            changed.append(f"max_moves={max_moves}")
        self.spec = GameSpec(
            name=f"go{size}({','.join(changed)})" if changed else f"go{size}",
            version=2,
            seats=("black", "white"),
            observation_shape=(features.PLANES, size, size),
            observation_dtype="uint8",
            actions=points + 1,
            layout="board",
            zero_sum=True,
            return_bound=1.0,
            per_point_actions=True,
            symmetric=True,
            ownership=True,
            head_starts=(-self.komi, self.komi),
        )

    def batch(self, size: int) -> "GoBatch":
        return GoBatch(self, rules.copies(rules.empty_board(self.size), 0, size))

    def describe_observation(self) -> str:
        return features.DESCRIPTION

    def why_no_search(self) -> None:
        return None

    def record(self, episode: Episode) -> Record:
        if episode.resigned is not None:
            result = f"{'WB'[episode.resigned]}+R"
        elif list(episode.actions[-2:]) == [self.size**2] * 2 or len(episode.actions) >= self.max_moves:
            result = result_of(self._after(episode.actions).black_lead(0))
        else:
            result = "?"  # SGF's word for a result that is not known
        return Record(".sgf", write_game(self.size, self.komi, episode.actions, episode.players, result))

    def episodes(self, content: bytes) -> Iterator[Episode | ValueError]:
        from league.games.go.sgf.episodes import read_episodes  # It imports this module.

        return read_episodes(content, self)

    def as_openspiel(self) -> Any:
        import pyspiel

        return pyspiel.load_game("go", {"board_size": self.size, "komi": self.komi, "max_game_length": self.max_moves})

    def lacks_mask(self, observation: Any) -> bool:
        return not hasattr(observation, "legal_actions")

    def translate(self, observation: Any, mask: Any, seat: int) -> tuple[Observations, Flags]:
        """Return the planes and the mask, from either league's own planes or an OpenSpiel state."""
        if not hasattr(observation, "history"):
            return super().translate(observation, mask, seat)
        other = observation.get_game()
        name = other.get_type().short_name
        given = other.get_parameters()
        if name != "go" or given["board_size"] != self.size or given["handicap"] > 1:
            raise InputError(f"Expected a state of go(board_size={self.size}) with no handicap, not one of {other}.")
        planes, offered = self._after(observation.history()).observe(np.array([0]), np.array([seat]))
        return planes[0], offered[0]

    def _after(self, actions: Sequence[int]) -> "GoBatch":
        """Return a batch of one game in which these actions have been played."""
        replay = self.batch(1)
        for action in actions:
            replay.step(np.array([0]), np.array([action]))
        return replay


class GoBatch(GameBatch):
    """An array of boards, stepped and observed by compiled code."""

    def __init__(self, game: Go, boards: rules.Boards) -> None:
        self._game = game
        self._boards = boards

    def reset(self, games: Integers, seeds: Integers) -> None:
        self._boards[games] = rules.empty_board(self._game.size)

    def to_move(self, games: Integers) -> Integers:
        return self._boards["to_move"][games]

    def observe(self, games: Integers, seats: Integers) -> tuple[Observations, Flags]:
        spec = self._game.spec
        masks = np.empty((len(games), spec.actions), np.bool_)
        planes = np.empty((len(games), features.PLANES, spec.actions - 1), np.uint8)
        features.observe(self._boards, games, seats, (0,) * self._game.size, planes, masks)
        return planes.reshape(len(games), *spec.observation_shape), masks

    def legal(self, games: Integers) -> Flags:
        legal = np.empty((len(games), self._game.spec.actions), np.bool_)
        rules.legal_actions(self._boards, games, legal)
        return legal

    def step(self, games: Integers, actions: Integers) -> Step:
        over = np.zeros(len(games), np.bool_)
        illegal = rules.play(self._boards, games, actions, self._game.max_moves, over)
        if illegal >= 0:
            raise ValueError(f"action {actions[illegal]} is illegal in game {games[illegal]}")
        rewards = np.zeros((len(games), 2), np.float32)
        for row in over.nonzero()[0]:
            black_reward = np.sign(self.black_lead(games[row]))
            rewards[row] = black_reward, -black_reward
        return Step(rewards, terminated=over, truncated=np.zeros(len(games), np.bool_))

    def ownership(self, game: int, seat: int) -> Floats:
        owners = np.zeros(self._game.size**2, np.float32)
        rules.area(self._boards, game, owners)
        return owners if seat == rules.BLACK else -owners

    def action_name(self, game: int, action: int) -> str:
        return vertex(action, self._game.size)

    def copies(self, game: int, count: int) -> "GoBatch":
        return GoBatch(self._game, rules.copies(self._boards, game, count))

    def branches(self, sources: Sequence[tuple[Any, int]], luck: Numbers) -> "GoBatch":
        batch = copy.copy(self)  # so that a subclass stays one
        boards = [source._boards[game : game + 1].view(np.uint8) for source, game in sources]
        batch._boards = np.concatenate(boards).view(rules.BOARD)
        return batch

    def openspiel_state(self, game: int) -> Any:
        state = self._game.as_openspiel().new_initial_state()
        board = self._boards[game]
        for action in board["actions"][: board["moves"]].tolist():
            state.apply_action(action)
        return state

    def black_lead(self, game: int) -> float:
        """Return black's lead in points, counted by area and after komi."""
        return float(self.ownership(game, rules.BLACK).sum()) - self._game.komi
