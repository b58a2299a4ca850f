"""Trains each algorithm with its defaults, and prints the tables of docs/choosing.md.

    python scripts/measure_algorithms.py FOLDER [ROW...] [--seeds 101,102,103] [--minutes M]

Each run and its figures are kept in FOLDER and are not made again. Runs of three minutes or less are made with every
seed, and longer ones with the first. Keep the machine otherwise idle.
"""

import argparse
import functools
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import sb3_peer
from measure_games import Figures, against, describe, kept, sample

import league
from league.eval.results import mean_interval
from league.store import lookup

DOOM = (
    "gym:vizdoom.gymnasium_wrapper:VizdoomBasic-v1"
    "(frame_skip=4,frame_stack=1,screen_format=GRAY8,screen_resolution=RES_160X120)"
)
ONE_HOUR_PLAYER = Path(__file__).parents[1] / "tests/go9-first-hour.safetensors"  # whose games are the records
LANDER, PIG = "gym:LunarLanderContinuous-v3", "pig(winscore=50)"


@dataclass(frozen=True)
class Row:
    algorithm: str
    game: str
    minutes: float
    measure: Callable[[Path, str], Figures]
    with_records: bool = False


def trained(run: Path, algorithm: str, game: str, minutes: float, seed: int, records: list[Path]) -> Path:
    if not run.with_suffix(".done").exists():
        shutil.rmtree(run, ignore_errors=True)  # One that was cut short would not be a fair run.
        core = {"network.core": "gru"} if game == DOOM else {}
        league.train(game, algorithm=algorithm, run_dir=run, minutes=minutes, seed=seed, records=records, settings=core)
        run.with_suffix(".done").touch()
    return run


def scores(opponent: str, games: int, *simulations: int) -> Callable[[Path, str], Figures]:
    return lambda run, game: {
        f"against `{opponent}` at {each} simulations": sample(against(run, opponent, games, simulations=each))
        for each in simulations
    }


def losses(run: Path, game: str) -> Figures:
    return {"games lost of 200 against `mcts:1000`": {"value": against(run, "mcts:1000", 200)["losses"]}}


def mean_return(run: Path, game: str, checkpoint: str = "latest") -> Figures:
    result = against(run, "none", 100, game=game, checkpoint=checkpoint)
    return {"return": sample(result, "mean_return", "return_interval")}


def against_the_default(run: Path, game: str) -> Figures:
    """The other run has the same seed and the same time, and neither searches."""
    settings = lookup.checkpoint("latest", run).run.read_manifest().settings  # type: ignore[union-attr]
    minutes = settings.budget.minutes or 0
    other = run.with_name(f"{run.name.split('-')[0]}-default-{minutes * 60:.0f}s-{settings.seed}")
    rival = lookup.checkpoint("latest", trained(other, "vtrace", game, minutes, settings.seed, []))
    return {"against the default": sample(against(run, str(rival.path), 4000 if game == PIG else 400))}


def with_baselines(run: Path, game: str) -> Figures:
    """The first checkpoint's policy is nearly uniform, so at a high temperature it plays at random."""
    random = against(run, "none", 100, game=game, checkpoint="first", temperature=100)
    first = {"first checkpoint": mean_return(run, game, "first")["return"]}
    return mean_return(run, game) | first | {"random play": sample(random, "mean_return", "return_interval")}


ROWS = {
    "connect_four": Row("gumbel", "connect_four", 10, scores("mcts:1000", 100, 100, 0)),
    "mancala": Row("gumbel", "mancala", 3, scores("mcts:1000", 100, 100, 0)),
    "pig": Row("gumbel", PIG, 3, against_the_default),
    "cart_pole": Row("muzero", "gym:CartPole-v1", 3, mean_return),
    "tic_tac_toe": Row("muzero", "tic_tac_toe", 3, losses),
    "pendulum_td3": Row("td3", "gym:Pendulum-v1", 3, mean_return),
    "pendulum_ddpg": Row("ddpg", "gym:Pendulum-v1", 3, mean_return),
    "lander": Row("td3", LANDER, 10, mean_return),
    "records": Row("vtrace", "go9", 2, against_the_default, with_records=True),
    "doom": Row("vtrace", DOOM, 10, with_baselines),
    **{
        f"equal_board_{name}": Row(name, "mancala", 1, scores("mcts:100", 100, 0))
        for name in ("vtrace", "ppo", "gumbel", "muzero")
    },
    **{f"equal_lander_{name}": Row(name, LANDER, 1, mean_return) for name in ("vtrace", "ppo", "ddpg", "td3")},
}


def figures(row: Row, run: Path, minutes: float, seed: int) -> Figures:
    records = [run.with_name("go9-games")] if row.with_records else []
    if records and not records[0].exists():
        league.evaluate(str(ONE_HOUR_PLAYER), opponents=["self"], games=500, save_games=records[0])
    return row.measure(trained(run, row.algorithm, row.game, minutes, seed, records), row.game)


def peers_figures(seed: int) -> Figures:
    """It uses one core, so twenty minutes of its CPU time is all that two cores have in ten."""
    return {
        f"return after {minutes} CPU minutes": {"value": fmean(own), "interval": mean_interval(own), "games": len(own)}
        for minutes, own in zip((10, 20), sb3_peer.td3_returns([10, 20], seed, 100), strict=True)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", nargs="*", help=f"of {', '.join(ROWS)} and peer; the default is all")
    parser.add_argument("--seeds", type=lambda text: list(map(int, text.split(","))), default=[101, 102, 103])
    parser.add_argument("--minutes", type=float, help="in place of each row's own")
    arguments = parser.parse_args()
    for name in arguments.rows or [*ROWS, "peer"]:
        if name == "peer":
            runs = [kept(arguments.folder / "peer.json", lambda: peers_figures(arguments.seeds[0]))]
            cells = ["Stable-Baselines3's TD3", f"`{LANDER}`", ""]
        else:
            minutes, runs = arguments.minutes or ROWS[name].minutes, []
            for seed in arguments.seeds[: 1 if minutes > 3 else None]:
                run = arguments.folder.absolute() / f"{name}-{minutes * 60:.0f}s-{seed}"
                runs.append(kept(run.with_suffix(".json"), functools.partial(figures, ROWS[name], run, minutes, seed)))
            cells = [f"`{ROWS[name].algorithm}`", f"`{ROWS[name].game}`", f"{minutes:g}"]
        measured = "<br>".join(describe(key, [run[key] for run in runs]) for key in runs[0])
        print(f"| {' | '.join(cells)} | {measured} |", flush=True)


if __name__ == "__main__":
    main()
