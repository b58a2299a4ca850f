"""Measure the defaults on many games, for docs/performance.md: `python scripts/measure_games.py FOLDER [ROW...]`.

Each run and its figures are kept in FOLDER and are not made again, so this can be stopped and resumed. It prints the
table. Runs of two minutes or less are made with three seeds. Keep the machine otherwise idle.
"""

import argparse
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median_low
from typing import Any

import pyspiel

import league
from league.eval.match import play_match
from league.eval.opponents import builtin_opponent
from league.games.registry import make_game
from league.population.members import snapshot_name, snapshot_steps
from league.store.directory import RunDirectory

Figures = dict[str, dict[str, Any]]  # by name: a value, and for a sample its interval and games
RECALL = f"{Path(__file__).with_name('recall.py')}:Recall"


@dataclass(frozen=True)
class Row:
    game: str
    minutes: float
    goal: str
    measure: Callable[[Path, str], Figures]
    settings: dict[str, Any] = field(default_factory=dict)


def sample(tally: dict[str, Any], mean: str = "score", bounds: str = "interval") -> dict[str, Any]:
    return {"value": tally[mean], "interval": tally[bounds], "games": tally["games"]}


def against(run: Path, opponent: str, games: int, **options: Any) -> dict[str, Any]:
    result: dict[str, Any] = league.evaluate(run_dir=run, opponents=[opponent], games=games, **options)["results"][0]
    return result


def score(opponent: str, games: int) -> Callable[[Path, str], Figures]:
    return lambda run, game: {f"score against `{opponent}`": sample(against(run, opponent, games))}


def exact(key: str) -> Callable[[Path, str], Figures]:
    return lambda run, game: {key: {"value": league.evaluate(run_dir=run, games=2, exploitability=True)[key]}}


def mean_return(games: int) -> Callable[[Path, str], Figures]:
    return lambda run, game: {
        "return": sample(against(run, "none", games, game=game), "mean_return", "return_interval")
    }


def lost_lines(run: Path, game: str) -> Figures:
    agent = league.load(run_dir=run, temperature=0)

    def count(state: Any, seat: int) -> int:
        if state.is_terminal():
            return int(state.returns()[seat] < 0)
        actions = [agent.act(state)] if state.current_player() == seat else state.legal_actions()
        return sum(count(state.child(action), seat) for action in actions)

    return {"lines lost": {"value": sum(count(pyspiel.load_game(game).new_initial_state(), seat) for seat in (0, 1))}}


def random_and_early_self(run: Path, game: str) -> Figures:
    lines = [json.loads(line) for line in RunDirectory(run).metrics.read_text().splitlines()]
    step = next(line["step"] for line in lines if "progress/moves" in line and line["time"] >= 30)
    early = next(each for each in snapshot_steps(RunDirectory(run).checkpoint_names()) if each >= step)
    return score("random", 400)(run, game) | {"against itself at 30 s": sample(against(run, snapshot_name(early), 400))}


def each_side(run: Path, game: str) -> Figures:
    rules = make_game(game)
    random = builtin_opponent("random", rules)
    assert random
    results = {"trained": against(run, "random", 800), "random": play_match(rules, random, random, 800, 0).summary()}
    return {
        f"{who} {result['seats'][seat]['name']}": sample(result["seats"][seat], "mean_return", "return_interval")
        for seat in (0, -1)
        for who, result in results.items()
    }


ROWS = {
    "tic_tac_toe": Row("tic_tac_toe", 2, "Its top move loses no line", lost_lines),
    "kuhn": Row("kuhn_poker", 1, "At most 0.02", exact("exploitability")),
    "leduc": Row("leduc_poker", 10, "At most 0.10", exact("exploitability")),
    "connect_four": Row("connect_four", 10, "At least 0.5", score("mcts:1000", 200)),
    "pettingzoo_connect_four": Row("pettingzoo:connect_four", 2, "0.95, and 0.8", random_and_early_self),
    "simple_tag": Row("pettingzoo:simple_tag", 2, "Each side out-earns random play", each_side),
    "dots_and_boxes": Row("dots_and_boxes", 2, "At least 0.9", score("random", 400)),
    "kuhn_3": Row("kuhn_poker(players=3)", 2, "At most 0.2", exact("nash_conv")),
    "catch": Row("catch", 1, "At least 0.95", mean_return(400)),
    "cart_pole": Row("gym:CartPole-v1", 2, "At least 475", mean_return(100)),
    "recall_gru": Row(RECALL, 2, "Solved: 1", mean_return(1000), {"network.core": "gru"}),
    "recall": Row(RECALL, 2, "Chance: 0.25", mean_return(1000)),
}


def figures(row: Row, run: Path, seed: int) -> Figures:
    kept = run.with_name(f"{run.name}.json")
    if not kept.exists():
        shutil.rmtree(run, ignore_errors=True)  # one that was cut short would not be a fair run
        if (
            league.train(row.game, run_dir=run, minutes=row.minutes, seed=seed, settings=row.settings)["budget_used"]
            < 1
        ):
            raise SystemExit("Stopped. The same command carries on.")
        kept.write_text(json.dumps(row.measure(run, row.game)))
    stored: Figures = json.loads(kept.read_text())
    return stored


def describe(name: str, by_seed: list[dict[str, Any]]) -> str:
    """The median seed's figure, with its interval, and then every seed's."""
    values = [each["value"] for each in by_seed]
    middle = by_seed[values.index(median_low(values))]
    text = f"{name} **{middle['value']:.3g}**"
    if "games" in middle:
        text += f" ({middle['interval'][0]:.3g} to {middle['interval'][1]:.3g}, {middle['games']} games)"
    return text + (f"; seeds {', '.join(f'{value:.3g}' for value in values)}" if len(values) > 1 else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", nargs="*", help=f"of {', '.join(ROWS)}; the default is all")
    arguments = parser.parse_args()
    print("| Game | Minutes | Goal | Measured |\n|---|---|---|---|", flush=True)
    for name in arguments.rows or ROWS:
        row = ROWS[name]
        runs = [figures(row, arguments.folder / f"{name}-{seed}", seed) for seed in range(3 if row.minutes <= 2 else 1)]
        measured = "<br>".join(describe(key, [run[key] for run in runs]) for key in runs[0])
        game = " ".join(
            [row.game.replace(RECALL, "scripts/recall.py:Recall"), *(f"{k}={v}" for k, v in row.settings.items())]
        )
        print(f"| `{game}` | {row.minutes} | {row.goal} | {measured} |", flush=True)


if __name__ == "__main__":
    main()
