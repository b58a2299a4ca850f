"""Play between a person and a checkpoint. The server keeps no game, so each request holds the whole game so far."""

import threading
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field

from league.dashboard.runs import Runs
from league.dashboard.saved import as_file
from league.dashboard.scenes import Cell, cells_by_effect, cells_by_name, scene_of, split_grid
from league.errors import InputError
from league.eval.extensions import interactive_game
from league.eval.human import InteractiveGame
from league.eval.levels import LEVELS
from league.games.protocol import Game, GameBatch, GameSpec
from league.policies.search import Advisor
from league.population.members import is_member
from league.store import levels, lookup, playable

_MAX_SIMULATIONS = 5000
_MOST_REPLAYED_MOVES = 20_000  # to find the squares of a position's moves


class Move(BaseModel):
    run: str  # or a checkpoint that stands alone
    member: str
    seat: int = Field(ge=0)
    seed: int = Field(ge=0, lt=2**31)
    simulations: int = Field(ge=0, le=_MAX_SIMULATIONS)
    level: int = Field(LEVELS, ge=1, le=LEVELS)
    actions: list[int | tuple[float, ...]] = Field(max_length=10_000)
    then: Literal["show", "reply", "move", "record"] = "show"  # `move` plays one move for whoever is to move
    hint: bool = False
    reveal: bool = False


class Play:
    """Each game has one environment, which requests share until `close`."""

    def __init__(
        self, runs: Runs, checkpoints: Sequence[str], game: str | None, network: str | None, comes_first: bool
    ) -> None:
        """`checkpoints` are offered beside the runs. With `comes_first`, the page opens on the first of them.

        A user's own code is imported only if the command names it, as `game` or `network`.
        """
        self._runs, self.checkpoints, self.comes_first = runs, checkpoints, comes_first
        self.game, self.network = game, network
        self._made: dict[GameSpec, tuple[Game, GameBatch]] = {}  # by the spec that a checkpoint has stored
        self._playing = threading.Lock()

    def prepare(self, run: str, member: str = "latest", level: int = LEVELS) -> lookup.LoadedCheckpoint:
        """Load a member, and do all that makes environments. Call this on the main thread, which some of them need."""
        if run in self.checkpoints:
            found = lookup.checkpoint(run, None)
        elif is_member(member) or member in ("latest", "best", "nash"):  # never a path
            found = lookup.checkpoint(member, self._runs.named(run).path)
        else:
            raise InputError(f"{member} is not a member of this run.")
        if found.checkpoint.game not in self._made:
            game = playable.game_of(found, None if run in lookup.pretrained() else self.game)
            if game.spec.hidden_information:
                game.rendering_keeps_secrets()
            self._made[found.checkpoint.game] = game, game.rendering_batch()
        levels.temperature_of(level, found, self._made[found.checkpoint.game][0], self.network)
        return found

    def close(self) -> None:
        while self._made:
            self._made.popitem()[1][1].close()

    def choices(self, run: str, found: lookup.LoadedCheckpoint) -> dict[str, Any]:
        """Return the opponents and seats that a person can choose from. `found` comes from `prepare`."""
        game, members = self._made[found.checkpoint.game][0], ["latest"]
        if run not in self.checkpoints:
            standings = lookup.standings(self._runs.named(run))
            if standings.best:
                members += ["best", "nash"] if standings.solvable else ["best"]
            members += [each.name for each in reversed(standings.members) if not each.scripted]
        return {
            "members": members,
            "seats": game.spec.seats,
            "why_no_search": playable.why_no_search(found, game),
            "simulations": playable.usual_simulations(found, game),
            "has_secrets": game.spec.hidden_information,
        }

    def answer(self, found: lookup.LoadedCheckpoint, move: Move) -> dict[str, Any]:
        """Replay the game so far, play on if asked, and return the position. `found` comes from `prepare`."""
        game, batch = self._made[found.checkpoint.game]
        if move.seat >= len(game.spec.seats):
            raise InputError(f"The game has no seat {move.seat}.")
        member = move.member if found.mixture else found.name  # so that a game keeps to its opponent
        with self._playing:
            interactive = interactive_game(self._advisor(found, game, move), move.seat, move.seed, move.actions, batch)
            if move.then == "record":
                file = interactive.record(member)
                return as_file(f"against-{member}{file.suffix}", file.content)
            if move.then == "reply":
                interactive.reply()
            elif move.then == "move":
                interactive.play_for_the_mover()
            return {"member": member, **_position(interactive, move)}

    def _advisor(self, found: lookup.LoadedCheckpoint, game: Game, move: Move) -> Advisor:
        temperature = levels.temperature_of(move.level, found, game, self.network)
        simulations = move.simulations if move.level == LEVELS else 0
        return playable.advisors_of(found, game, self.network, simulations, temperature).draw(move.seed)


def _position(game: InteractiveGame, move: Move) -> dict[str, Any]:
    moves = game.moves() if game.is_own_turn else {}
    own_move = f"Your move, as {game.spec.seats[game.to_move]}." if game.is_own_turn else "Thinking."
    position = {
        "actions": game.actions,
        "undo_to": game.last_own_turn(),
        "is_own_turn": game.is_own_turn,
        "is_over": game.is_over,
        "caption": " ".join([*(f"{each}." for each in game.news()), game.result() or own_move]),
        "hint": game.hint() if move.hint and game.is_own_turn else None,
        "action_count": game.spec.actions,
        "parts": None if game.spec.is_discrete or not game.is_own_turn else [game.options(), game.spec.continuous],
    }
    board, cells = game.board(), dict[int, list[Cell]]()
    picture = None if board else game.picture(move.reveal)
    if isinstance(picture, str) and moves:
        cells = _cells(game, picture, moves)
    position["moves"] = [{"action": action, "name": name, "cells": cells.get(action)} for action, name in moves.items()]
    return position | {"scene": {"board": board} if board else None if picture is None else scene_of(picture)}


def _cells(game: InteractiveGame, picture: str, moves: dict[int, str]) -> dict[int, list[Cell]]:
    """Return the squares to click for each move, where the rendering is a grid. Trying moves could reveal secrets."""
    if (grid := split_grid(picture)[0]) is None:
        return {}
    if by_name := cells_by_name(grid, moves):
        return by_name
    if game.spec.hidden_information or len(moves) * len(game.turns) > _MOST_REPLAYED_MOVES:
        return {}
    after = [split_grid(each)[0] if isinstance(each, str) else None for each in game.pictures_after(list(moves))]
    return cells_by_effect(grid, dict(zip(moves, after, strict=True)), game.spec.actions)
