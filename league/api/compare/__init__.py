"""`league.compare`."""

import itertools
import logging
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from league.api.compare import outputs
from league.api.compare.curves import Curve, across_seeds, read_curves
from league.api.compare.groups import group_names
from league.api.tournament import Tournament
from league.config.settings import Settings
from league.errors import InputError, check_number
from league.eval.amounts import ANY_AMOUNT, return_range
from league.eval.opponents import NOBODY, builtin_opponent
from league.eval.results import MAX_GAMES, mean_interval
from league.eval.teams import teams_of
from league.games.protocol import Game, GameSpec
from league.policies.players import Entrant
from league.population.payoffs import Payoffs
from league.population.ratings import adjusted_returns, fit_elo
from league.store import lookup, playable
from league.store.directory import RunDirectory, new_folder

MAX_RUNS = 100
_UNEQUAL_MOVES = 1.5  # the ratio between two runs' moves that is worth a warning
_logger = logging.getLogger("league")


def compare(
    runs: Sequence[Path | str],
    *,
    checkpoint: str = "latest",
    games: int = 100,
    opponents: Sequence[Path | str] = (),
    exploitability: bool = False,
    game: str | None = None,
    network: str | None = None,
    seed: int = 0,
    out: Path | str | None = None,
) -> dict[str, Any]:
    """Cross-play a checkpoint from each run, write a table, CSV and a plot, and return what `--json` prints.

    The arguments are those of `league compare`. A folder that `--seeds` made stands for its runs. Runs that differ
    only by seed form a group, unless they are in different folders of seeds.
    """
    check_number("--games", games, 1, MAX_GAMES, whole=True)
    check_number("--seed", seed, 0, 2**62, whole=True)
    folders = _distinct([runs] if isinstance(runs, Path | str) else runs)
    founds = [lookup.checkpoint(checkpoint, folder.path) for folder in folders]
    if any(
        found.run is None or not found.run.path.samefile(run.path) for found, run in zip(founds, folders, strict=True)
    ):
        raise InputError(f"--checkpoint names one in each run, such as latest, best or nash, and not '{checkpoint}'.")
    tournament = Tournament(playable.game_of(founds[0], game), network)
    policies = [tournament.policy(found) for found in founds]
    players = [tournament.usual_entrant(str(run.path), found) for run, found in zip(folders, founds, strict=True)]
    named = [str(name) for name in ([opponents] if isinstance(opponents, Path | str) else opponents)]
    yardsticks = [tournament.opponents(named, *each) if named else [] for each in zip(founds, policies, strict=True)]
    tree = playable.tree_of(tournament.game) if exploitability else None
    folder = new_folder(Path(out).expanduser() if out else Path("comparisons") / time.strftime("%Y%m%d-%H%M%S"))

    settings = [run.read_manifest().settings for run in folders]
    groups = group_names(settings, [_folder_of_seeds(run) for run in folders])
    _warn_of_unequal_training(folders, settings)
    exact = [tree.measure(policy, tournament.temperature)["exploitability"] for policy in policies] if tree else []
    with tournament:
        assumed = None
        while tournament.game.spec != assumed:  # a match has disproved a guess, on which the figures before it rested
            assumed = tournament.game.spec
            measure, strengths = _cross_play(tournament, players, games, seed)
            results = [
                [
                    tournament.play(player, opponent, games, seed + number).summary()
                    for opponent, _ in yardsticks[number]
                ]
                for number, player in enumerate(players)
            ]

    rows = []
    keys = _telling_figures(tournament.game.spec, [each for own in results for each in own])
    for number, (run, group) in enumerate(zip(folders, groups, strict=True)):
        figures = {measure: strengths[number]}
        figures |= {f"{key} against {each['opponent']}": each[key] for each in results[number] for key in keys}
        if tree:
            figures["exploitability"] = exact[number]
        rows.append(
            {
                "run": str(run.path),
                "group": group,
                "seed": settings[number].seed,
                "figures": figures,
                "results": results[number],
            }
        )
    report = {"game": tournament.game.spec.name, "checkpoint": checkpoint, "games": games, "out": str(folder)}
    curves = read_curves(folders, tournament.game.spec)
    report |= {"groups": _groups(rows, curves, tournament.game), "runs": rows}
    outputs.write(report, folder)
    _save_plot(report, curves, folder)
    return report


def _distinct(paths: Sequence[Path | str]) -> list[RunDirectory]:
    """Return the runs that the paths stand for, and refuse any that is named twice."""
    runs = [run for path in paths for run in _runs_in(Path(path).expanduser())]
    if not 2 <= len(runs) <= MAX_RUNS:
        raise InputError(f"Name from 2 to {MAX_RUNS} runs to compare, not {len(runs)}.")
    for first, second in itertools.combinations(runs, 2):
        if first.path.samefile(second.path):
            raise InputError(f"{second.path} is named twice.")
    return runs


def _runs_in(path: Path) -> list[RunDirectory]:
    seeds = [] if RunDirectory(path).manifest.exists() else RunDirectory.of_seeds(path)
    return seeds or [RunDirectory.existing(path)]


def _folder_of_seeds(run: RunDirectory) -> Path | None:
    """Return the folder of seeds that a run lies in, so that `DIR/*` is grouped as `DIR` is."""
    path = Path(os.path.abspath(run.path))  # noqa: PTH100 (`resolve` would follow a link out of the folder)
    return path.parent if any(each.path == path for each in RunDirectory.of_seeds(path.parent)) else None


def _warn_of_unequal_training(runs: Sequence[RunDirectory], settings: Sequence[Settings]) -> None:
    """Warn of unfinished runs, and of a budget in steps that looks equal but favours the larger batch."""
    moves = []
    for run in runs:
        status = run.read_status()
        moves.append(status.moves)
        if status.budget_used < 1:
            _logger.warning(f"{run.path} has used only {status.budget_used:.0%} of its budget.")
    steps = {each.budget.steps for each in settings}
    batches = {each.learner.batch_size for each in settings}
    if len(steps) == 1 and None not in steps and len(batches) > 1 and max(moves) > _UNEQUAL_MOVES * min(moves):
        _logger.warning(
            f"These runs have the same --steps, but played from {min(moves):,} to {max(moves):,} moves, since their "
            "batches differ. Train with --moves to give each the same experience."
        )


def _save_plot(report: outputs.Report, curves: Sequence[Mapping[str, Curve]], folder: Path) -> None:
    from league.api.compare.plot import draw  # matplotlib is slow to import, and bad input should not wait

    figure = draw(report, curves)
    for name in ("plot.png", "plot.pdf"):
        figure.savefig(folder / name, dpi=150)


def _cross_play(tournament: Tournament, players: Sequence[Entrant], games: int, seed: int) -> tuple[str, list[float]]:
    """The name of the scale, and each player's place on it: Elo around a mean of 0, or else the mean return."""
    spec, teams = tournament.game.spec, teams_of(tournament.game.spec)
    if len(teams) == 1:
        nobody = builtin_opponent(NOBODY, tournament.game)
        assert nobody
        return "mean_return", [
            tournament.play(player, nobody, games, seed).summary()["mean_return"] for player in players
        ]
    payoffs = Payoffs(teams=len(teams), zero_sum=spec.zero_sum)
    for number, (player, opponent) in enumerate(itertools.combinations(players, 2)):
        _logger.info(f"{player.name} plays {opponent.name}.")
        finished = tournament.play(player, opponent, max(games, len(spec.seats)), seed + number).finished
        if tournament.game.spec != spec:  # that match disproved a guess about the game
            return _cross_play(tournament, players, games, seed)
        by_team = [np.array([each.returns for each in finished if each.seat in team]) for team in teams]
        returns = [
            (each[:, team].mean(1), np.delete(each, team, 1).mean(1)) for each, team in zip(by_team, teams, strict=True)
        ]
        size = min(len(own) for own, _ in returns)  # so that a team with more seats counts no more
        payoffs.record(player.name, opponent.name, [(own[:size], other[:size]) for own, other in returns], decay=1.0)
    counts, means = payoffs.matrices([player.name for player in players])
    if not spec.zero_sum:
        return "mean_return", adjusted_returns(counts, means).tolist()
    ratings = fit_elo(counts, payoffs.score_matrix(means), anchor=0).ratings
    return "elo", (ratings - ratings.mean()).tolist()


def _telling_figures(spec: GameSpec, results: Sequence[dict[str, Any]]) -> list[str]:
    """Which of a match's figures are reported: the money too where stakes vary, and par where it is not a half."""
    if not spec.zero_sum:
        return ["mean_return"]
    keys = ["score"]
    if len(teams_of(spec)) > 2:
        keys.append("par")
    if any(each["stakes_vary"] for each in results):
        keys.append("mean_return")
    return keys


def _limits(figure: str, game: Game) -> tuple[float, float]:
    """The least and the most that a figure can be."""
    lowest, highest = return_range(game)
    known = {"score": (0, 1), "par": (0, 1), "mean_return": (lowest, highest), "exploitability": (0, highest - lowest)}
    return known.get(figure.split()[0], ANY_AMOUNT)


def _groups(rows: Sequence[dict[str, Any]], curves: Sequence[Mapping[str, Curve]], game: Game) -> list[dict[str, Any]]:
    """Return each group's figures and learning curves, as means over its seeds with their intervals."""
    groups = []
    for name in dict.fromkeys(row["group"] for row in rows):
        own, figures = [row["figures"] for row in rows if row["group"] == name], {}
        for key in own[0]:
            values = [each[key] for each in own if each[key] is not None]
            interval = list(mean_interval(values, _limits(key, game))) if len(values) > 1 else None
            figures[key] = {"mean": float(np.mean(values)) if values else None, "interval": interval}
        seeds = [each for row, each in zip(rows, curves, strict=True) if row["group"] == name]
        groups.append({"name": name, "seeds": len(own), "figures": figures, "curves": _mean_curves(name, seeds, game)})
    return groups


def _mean_curves(group: str, seeds: Sequence[Mapping[str, Curve]], game: Game) -> dict[str, list[dict[str, Any]]]:
    """Return the group's curve for each measure. A curve is of all the group's seeds, or else it is left out."""
    means = {}
    for measure in dict.fromkeys(measure for seed in seeds for measure in seed):
        own = [seed[measure] for seed in seeds if measure in seed]
        if len(own) == len(seeds) and (points := across_seeds(own, _limits(measure, game))):
            means[measure] = points
        else:
            _logger.warning(f"{group} has no mean curve of {measure}: its seeds were not measured over the same moves.")
    return means
