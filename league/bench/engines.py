"""A game's own speed on one core. Each move makes an observation and the legal moves."""

import contextlib
from statistics import fmean

import numpy as np

from league.bench.timing import per_second
from league.games.actions import random_actions
from league.games.protocol import Game, Integers

_GAMES, _MOVES = 40, 70  # an actor's half-batch, and fewer than any game has
_TURNS = 10  # so that all three meet the same drift in the machine's speed


def random_moves_per_second(game: Game, seconds: float) -> float:
    games, random = np.arange(_GAMES), np.random.default_rng(0)
    with contextlib.closing(game.batch(_GAMES)) as batch:

        def move() -> int:
            masks = batch.observe(games, batch.to_move(games))[1]
            step = batch.step(games, random_actions(game.spec, masks, random))
            if len(over := games[step.terminated | step.truncated]):
                batch.reset(over, random.integers(2**31, size=len(over)))
            return _GAMES

        batch.reset(games, games)
        return per_second(move, seconds)


def moves_per_second(game: Game, seconds: float) -> dict[str, float]:
    """Three engines of 9x9 Go replay the same random games."""
    import pettingzoo
    from open_spiel.python.observation import make_observation

    batch, games, record = game.batch(_GAMES), np.arange(_GAMES), _random_moves(game)
    spiel, zoo = game.as_openspiel(), pettingzoo.make("aec", "classic/go-v6", board_size=9)
    observation, rows = make_observation(spiel), record.T.tolist()

    def ours() -> int:
        batch.reset(games, games)
        for actions in record:
            batch.observe(games, batch.to_move(games))
            batch.step(games, actions)
        return record.size

    def openspiel() -> int:
        for actions in rows:
            state = spiel.new_initial_state()
            for action in actions:
                observation.set_from(state, state.current_player())
                state.legal_actions()
                state.apply_action(action)
        return record.size

    def pettingzoo_() -> int:
        rows.append(actions := rows.pop(0))
        zoo.reset()
        for action in actions:
            zoo.last()
            zoo.step(action)
        return len(actions)

    works = {"league": ours, "openspiel": openspiel, "pettingzoo": pettingzoo_}
    turns = [{name: per_second(work, seconds / _TURNS) for name, work in works.items()} for _ in range(_TURNS)]
    return {name: fmean(turn[name] for turn in turns) for name in works}


def _random_moves(game: Game) -> Integers:
    """[moves, games]"""
    batch, games, random, record = game.batch(_GAMES), np.arange(_GAMES), np.random.default_rng(0), []
    for _ in range(_MOVES):
        masks = batch.observe(games, batch.to_move(games))[1]
        record.append((masks * random.random(masks.shape)).argmax(1))
        batch.step(games, record[-1])
    return np.array(record)
