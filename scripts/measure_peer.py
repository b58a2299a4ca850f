"""Ourselves and OpenSpiel's AlphaZero on connect four, on the same clock: `python scripts/measure_peer.py FOLDER`.

It installs JAX from PyPI into an environment in that folder, and carries on where it was stopped.
"""

import argparse
import json
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any

from measure_league import estimate, kept, trained
from trials import running, until

import league
from league.eval.results import wilson_interval

PEER = Path(__file__).with_name("alpha_zero_peer.py")
PACKAGES = f"open_spiel=={version('open_spiel')}", "chex", "flax", "jax", "optax", "orbax-checkpoint"
SIMULATIONS = 100


def install(environment: Path) -> dict[str, Any]:
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    subprocess.run([environment / "bin/pip", "install", "--quiet", *PACKAGES], check=True)
    return {"packages": subprocess.check_output([environment / "bin/pip", "freeze"], text=True).split()}


def train_peer(python: Path, run: Path, minutes: float) -> dict[str, Any]:
    """Its clock starts once a game has been played, so that starting up costs it nothing."""
    with running(run.with_suffix(".log"), python, PEER, "train", run):
        until(lambda: any("Game 1:" in log.read_text() for log in run.glob("log-actor-*.txt")))
        time.sleep(60 * minutes)
    return dict(json.loads((run / "learner.jsonl").read_text().splitlines()[-1]))


def score_peer(python: Path, run: Path, step: int, games: int) -> dict[str, Any]:
    output = subprocess.check_output([python, PEER, "score", run, *map(str, (step, SIMULATIONS, games))])
    played = json.loads(output.splitlines()[-1])
    score, distinct = fmean(each["points"] for each in played), len({tuple(each["moves"]) for each in played})
    return {"score": score, "interval": wilson_interval(score, games), "distinct_games": distinct}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--games", type=int, default=100)
    arguments = parser.parse_args()
    folder, minutes, games = arguments.folder.absolute(), arguments.minutes, arguments.games
    folder.mkdir(parents=True, exist_ok=True)
    python, theirs = folder / "environment/bin/python", folder / "alpha-zero"
    kept(folder / "environment", lambda: install(folder / "environment"))
    last = kept(theirs, lambda: train_peer(python, theirs, minutes))
    ours = trained(folder / "league", "connect_four", minutes=minutes, seed=0)
    match = {"opponents": ["mcts:1000"], "games": games, "simulations": SIMULATIONS}
    results = {
        "OpenSpiel's AlphaZero": kept(folder / "theirs", lambda: score_peer(python, theirs, last["step"], games)),
        "league": kept(folder / "ours", lambda: league.evaluate(run_dir=ours, **match)["results"][0]),
    }
    print(f"AlphaZero learned {last['step']} times, from {last['total_states']:,} positions.")
    for name, each in results.items():
        print(
            f"{name}: {estimate(each['score'], each['interval'])}, {each['distinct_games']} distinct games of {games}"
        )


if __name__ == "__main__":
    main()
