"""Train and evaluate every OpenSpiel game and PettingZoo's classic ones, briefly: `python scripts/sweep_games.py FILE`.

Each game gets a line in FILE, and is skipped if it has one, so the sweep can be resumed. Exits with 1 if any failed.
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from pathlib import Path

import pyspiel

import league
from league.games.registry import installed_games

SMALL = {"learner.batch_size": 16, "learner.unroll_length": 4, "actors.in_flight": 2, "evaluation.cpu_share": 0}
GOOD_REASONS = ("mean-field", "no tensor", "size limit")


def games() -> list[str]:
    defaults = [f"openspiel:{name}" for name in sorted(pyspiel.registered_names()) if loads(name)]
    return defaults + [name for name in installed_games()["pettingzoo"] if "classic/" in name]


def loads(name: str) -> bool:
    try:
        pyspiel.load_game(name)
    except (pyspiel.SpielError, IndexError, ValueError):
        return False
    return True


def attempt(game: str) -> tuple[str, str]:
    try:
        with tempfile.TemporaryDirectory() as folder:
            steps = league.train(game, run_dir=folder, steps=3, seed=0, settings=SMALL)["step"]
            (result,) = league.evaluate(run_dir=folder, games=2, opponents=["random"], temperature=1)["results"]
    except Exception as error:
        refused = isinstance(error, league.InputError) and any(reason in str(error) for reason in GOOD_REASONS)
        return "refused" if refused else "failed", str(error)
    return "trained" if (steps, result["games"]) == (3, 2) else "failed", f"{steps} steps, {result['games']} games"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    path = parser.parse_args().file
    rows = {row["game"]: row for row in map(json.loads, path.read_text().splitlines())} if path.exists() else {}
    for game in games():
        if rows.get(game, {}).get("outcome") in (None, "failed"):
            began, (outcome, detail) = time.monotonic(), attempt(game)
            rows[game] = {
                "game": game,
                "outcome": outcome,
                "detail": detail,
                "seconds": round(time.monotonic() - began),
            }
            with path.open("a") as file:
                file.write(json.dumps(rows[game]) + "\n")
            print(f"{outcome:8}{game}: {detail.splitlines()[-1]}", flush=True)
    counts = Counter((game.partition(":")[0], row["outcome"]) for game, row in rows.items())
    print(*(f"{library} {outcome}: {count}" for (library, outcome), count in sorted(counts.items())), sep="\n")
    raise SystemExit(any(outcome == "failed" for _, outcome in counts))


if __name__ == "__main__":
    main()
