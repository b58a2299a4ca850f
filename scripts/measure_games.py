"""The suite: train the defaults on many games, and print each result beside its ruler, for docs/performance.md.

    python scripts/measure_games.py FOLDER [ROW...] [--quick] [--peer]

Each run and its figures are kept in FOLDER and are not made again, so this can be stopped and resumed. Runs of three
minutes or less are made with three seeds. Keep the machine otherwise idle.
"""

import argparse
import functools
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median_low
from typing import Any

import pyspiel
import sb3_peer

import league
from league.eval.match import play_match
from league.eval.opponents import builtin_opponent
from league.eval.results import mean_interval
from league.games.registry import make_game
from league.population.members import snapshot_name, snapshot_steps
from league.store.directory import RunDirectory

Figures = dict[str, dict[str, Any]]  # by name: a value, and for a sample its interval and games
HERE = Path(__file__).parent
OWN = f"{HERE / 'suite_games.py'}:"
QUICK_SHARE = 0.2  # of each row's minutes
PEER_TIMES = 5  # the peer's time, as a multiple of ours


@dataclass(frozen=True)
class Row:
    game: str
    minutes: float
    ruler: str
    measure: Callable[[Path, str], Figures]
    is_held_out: bool = False  # whether the defaults were chosen without it


def sample(tally: dict[str, Any], mean: str = "score", bounds: str = "interval") -> dict[str, Any]:
    return {"value": tally[mean], "interval": tally[bounds], "games": tally["games"]}


def against(run: Path, opponent: str, games: int, **options: Any) -> dict[str, Any]:
    result: dict[str, Any] = league.evaluate(run_dir=run, opponents=[opponent], games=games, **options)["results"][0]
    return result


def score(opponent: str, games: int) -> Callable[[Path, str], Figures]:
    return lambda run, game: {f"score against `{opponent}`": sample(against(run, opponent, games, game=game))}


def exact(key: str) -> Callable[[Path, str], Figures]:
    return lambda run, game: {key: {"value": league.evaluate(run_dir=run, games=2, exploitability=True)[key]}}


def win_rate(run: Path, game: str) -> Figures:
    return {"the team's win rate": sample(against(run, "self", 1000))}


def mean_return(games: int, partners: str = "none") -> Callable[[Path, str], Figures]:
    return lambda run, game: {
        "return": sample(against(run, partners, games, game=game), "mean_return", "return_interval")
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
    "kuhn": Row("kuhn_poker", 1, "At most 0.01", exact("exploitability")),
    "leduc": Row("leduc_poker", 10, "At most 0.05", exact("exploitability")),
    "connect_four": Row("connect_four", 4, "At least 0.5", score("mcts:1000", 200)),
    "mancala": Row("mancala", 1, "At least 0.4", score("mcts:1000", 100)),
    "othello": Row("othello", 2, "At least 0.9", score("mcts:100", 100)),
    "simple_spread": Row("pettingzoo:simple_spread", 1.5, "At least −17 a seat", mean_return(400, "self")),
    "battle": Row("battle", 5, "At least 0.9", win_rate),
    "cart_pole": Row("gym:CartPole-v1", 2, "At least 475", mean_return(100)),
    "taxi": Row("gym:Taxi", 1, "About 7.9 at best", mean_return(400)),
    "lunar_lander": Row("gym:LunarLander-v3", 1, "At least 200", mean_return(100)),
    "pendulum": Row("gym:Pendulum-v1", 1, "At least −200", mean_return(100)),
    "hopper": Row("gym:Hopper-v5", 5, "At least 2,000", mean_return(50)),
    "recall": Row(f"{HERE / 'recall.py'}:Recall", 2, "At least 0.95; chance is 0.25", mean_return(1000)),
    "breakout": Row("gym:MinAtar/Breakout-v1", 5, "At least 15", mean_return(100)),
    "pong": Row("gym:ALE/Pong-v5", 16, "Above 0", mean_return(16)),
    "pettingzoo_connect_four": Row("pettingzoo:connect_four", 2, "0.95, and 0.8", random_and_early_self, True),
    "simple_tag": Row("pettingzoo:simple_tag", 2, "Each side out-earns random play", each_side, True),
    "dots_and_boxes": Row("dots_and_boxes", 2, "At least 0.9", score("random", 400), True),
    "kuhn_3": Row("kuhn_poker(players=3)", 2, "At most 0.2", exact("nash_conv"), True),
    "catch": Row("catch", 1, "At least 0.95", mean_return(400), True),
    "acrobot": Row("gym:Acrobot-v1", 1, "At least −100", mean_return(100), True),
    "continuous_lander": Row("gym:LunarLanderContinuous-v3", 1, "At least 200", mean_return(100), True),
    "gather": Row(f"{OWN}Gather", 1, "Greedy play earns 4.3", mean_return(1000), True),
    "mixer": Row(f"{OWN}Mixer", 1, "8 at best", mean_return(1000), True),
}


def kept(path: Path, measure: Callable[[], Figures]) -> Figures:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(measure()))
    stored: Figures = json.loads(path.read_text())
    return stored


def our_figures(row: Row, run: Path, minutes: float, seed: int) -> Figures:
    shutil.rmtree(run, ignore_errors=True)  # One that was cut short would not be a fair run.
    if league.train(row.game, run_dir=run, minutes=minutes, seed=seed)["budget_used"] < 1:
        raise SystemExit("Stopped. The same command carries on.")
    return row.measure(run, row.game)


def peers_figures(name: str, minutes: float) -> Figures:
    earned = sb3_peer.returns(name, minutes, seed=0, games=100)
    return {"return": {"value": fmean(earned), "interval": mean_interval(earned), "games": len(earned)}}


def describe(name: str, by_seed: list[dict[str, Any]]) -> str:
    """The median seed's figure, with its interval, and then every seed's."""
    values = [each["value"] for each in by_seed]
    middle = by_seed[values.index(median_low(values))]
    text = f"{name} **{middle['value']:.3g}**"
    if "games" in middle:
        text += f" ({middle['interval'][0]:.3g} to {middle['interval'][1]:.3g}, {middle['games']} games)"
    return text + (f"; seeds {', '.join(f'{value:.3g}' for value in values)}" if len(values) > 1 else "")


def line(name: str, arguments: argparse.Namespace) -> str:
    row = ROWS[name]
    minutes = row.minutes * QUICK_SHARE if arguments.quick else row.minutes
    seeds = arguments.seeds or ([0] if arguments.quick or minutes > 3 else [0, 1, 2])
    runs = []
    for seed in seeds:
        run = arguments.folder / f"{name}-{'quick-' * arguments.quick}{seed}"
        runs.append(kept(run.with_suffix(".json"), functools.partial(our_figures, row, run, minutes, seed)))
    measured = "<br>".join(describe(key, [run[key] for run in runs]) for key in runs[0])
    cells = [f"`{row.game.replace(str(HERE), 'scripts')}`", f"{minutes:.3g}", row.ruler, measured]
    if arguments.peer:
        cells.append("")
        if (library_name := row.game.removeprefix("gym:")) in sb3_peer.ZOO:
            path = arguments.folder / f"{name}-{'quick-' * arguments.quick}peer.json"
            cells[-1] = describe(
                "return", [kept(path, lambda: peers_figures(library_name, PEER_TIMES * minutes))["return"]]
            )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", nargs="*", help=f"of {', '.join(ROWS)}; the default is all")
    parser.add_argument("--quick", action="store_true", help="one seed, a fifth of the time, and no held-out games")
    parser.add_argument(
        "--peer", action="store_true", help=f"also Stable-Baselines3's PPO, for {PEER_TIMES} times as long"
    )
    parser.add_argument("--seeds", type=lambda text: list(map(int, text.split(","))), help="such as 4,5,6")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - ROWS.keys():
        parser.error(f"there is no row {unknown.pop()}")
    names = arguments.rows or [name for name, row in ROWS.items() if not (arguments.quick and row.is_held_out)]
    headings = ["Game", "Minutes", "Ruler", "Measured", *(["Stable-Baselines3"] if arguments.peer else [])]
    for is_held_out, title in ((False, "Games that the defaults were tuned on"), (True, "Held-out games")):
        if own := [name for name in names if ROWS[name].is_held_out == is_held_out]:
            print(f"\n{title}:\n\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|", flush=True)
            for name in own:
                print(line(name, arguments), flush=True)


if __name__ == "__main__":
    main()
