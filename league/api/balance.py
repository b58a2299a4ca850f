"""`league.balance`, which measures a game with a player that was trained on it."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from league.api.tournament import Tournament
from league.dashboard.balance import balance_page
from league.errors import InputError, check_number
from league.eval.balance import report as reports
from league.eval.balance.play import Player
from league.eval.results import MAX_GAMES
from league.games.protocol import Game
from league.policies.players import Entrant, RandomPlayer
from league.population.members import snapshot_name, snapshot_steps
from league.store import lookup, playable
from league.store.files import output_path, write_atomically
from league.store.lookup import LoadedCheckpoint

_CHECK_SHARE, _FEWEST_CHECK_GAMES = 0.1, 100  # of the report's games, for each match that judges the player
_STILL_LEARNING = 0.1  # above par, against itself at half of its training


def balance(
    checkpoint: Path | str = "latest",
    *,
    run_dir: Path | str | Sequence[Path | str] | None = None,
    game: str | Sequence[str] | None = None,
    games: int | None = None,
    network: str | None = None,
    seed: int = 0,
    page: Path | str | None = None,
    on_progress: Callable[[str, int, int], None] | None = None,
) -> dict[str, Any]:
    """Let a checkpoint play itself, and return what `league balance --json` prints.

    The arguments are the flags of the command. A second run or a second game is a variant to compare with the first.
    `on_progress` gets a game's name, a number of games that have just ended, and the number in all.
    """
    check_number("--games", 2 if games is None else games, 2, MAX_GAMES, whole=True)
    check_number("--seed", seed, 0, 2**63 - 2, whole=True)
    runs, names = _listed(run_dir), _listed(game)
    if max(len(runs), len(names)) > 2:
        raise InputError("balance compares two variants at most, so give --run-dir and --game at most twice each.")
    path = output_path(page, Path(), "--page") if page else None
    variants = []
    for index in range(max(len(runs), len(names))):
        found, name = lookup.checkpoint(str(checkpoint), runs[index % len(runs)]), names[index % len(names)]
        variants.append((found, playable.game_of(found, name)))
    with playable.one_thread_each():
        first, *others = (
            _report(found, rules, network, games, seed + index, on_progress or (lambda *_: None))
            for index, (found, rules) in enumerate(variants)
        )
    if others:
        first |= {"variant": others[0], "changes": reports.changes(first, others[0])}
    if path:
        write_atomically(path, balance_page(first))
    return first | ({"page": str(path)} if path else {})


def _listed(given: Path | str | Sequence[Path | str] | None) -> list[str | None]:
    return [str(each) for each in ([given] if isinstance(given, str | os.PathLike) else given or [])] or [None]


def _report(
    found: LoadedCheckpoint,
    game: Game,
    network: str | None,
    games: int | None,
    seed: int,
    on_progress: Callable[[str, int, int], None],
) -> dict[str, Any]:
    with Tournament(game, network) as tournament:
        player = Player(tournament.policy(found), tournament.temperature, found.checkpoint.return_scale)
        report = reports.balance(game, player, games, seed, lambda *counts: on_progress(game.spec.name, *counts))
        count = max(_FEWEST_CHECK_GAMES, int(_CHECK_SHARE * report["games"]))
        doubts = list(_doubts(tournament, found, tournament.entrant(found.name, player.policy), count, seed))
    if (trained_on := found.checkpoint.game.name).rpartition(":")[2] != game.spec.name.rpartition(":")[2]:
        report["warnings"].append(f"It was trained on {trained_on}, so it has not adapted to these rules.")
    details = {"checkpoint": found.name, "path": str(found.path), "step": found.checkpoint.step, "seed": seed}
    return details | report | {"too_weak": bool(doubts), "warnings": [*doubts, *report["warnings"]]}


def _doubts(tournament: Tournament, found: LoadedCheckpoint, player: Entrant, games: int, seed: int) -> Iterator[str]:
    """Yield the signs that the player is too weak for its games to say much about the game."""
    advice = "so these figures say more about the player than about the game. Train it for longer."
    random = Entrant("random", RandomPlayer)
    if _lead(tournament, player, random, games, seed)[0] <= 0:
        yield f"The player is too weak: it is not clearly better than random play, {advice}"
        return
    steps = snapshot_steps(found.run.checkpoint_names()) if found.run else []
    halfway = min(steps, key=lambda step: abs(step - found.checkpoint.step / 2), default=0)
    if found.run and 0 < halfway < found.checkpoint.step:
        earlier = tournament.entrant(
            "earlier", tournament.policy(lookup.checkpoint(snapshot_name(halfway), found.run.path))
        )
        lead, unit = _lead(tournament, player, earlier, games, seed)
        if lead > _STILL_LEARNING * unit:
            yield f"The player may be too weak: it still clearly beats itself of step {halfway:,}, {advice}"


def _lead(tournament: Tournament, player: Entrant, other: Entrant, games: int, seed: int) -> tuple[float, float]:
    """Return the lower end of the interval for how far the player is ahead, and the size of a whole win."""
    if tournament.game.spec.zero_sum:
        result = tournament.play(player, other, games, seed).summary()
        if not result["stakes_vary"]:
            return result["interval"][0] - result["par"], 1.0
        return result["return_interval"][0] - result["par_return"], tournament.game.spec.return_bound or float("inf")
    own, theirs = (tournament.play(each, each, games, seed).summary() for each in (player, other))
    return own["return_interval"][0] - theirs["return_interval"][1], 2 * abs(own["mean_return"])
