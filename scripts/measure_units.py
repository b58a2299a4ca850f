"""Train games in other units and with other names, for docs/performance.md: `python scripts/measure_units.py`.

The runs are deterministic and go by moves, so the machine need not be idle.
"""

import sys
import tempfile
from pathlib import Path

import league

GAMES_FILE = Path(__file__).with_name("suite_games.py")
NAMES = ("agent_0 agent_1 agent_2", "red blue green", "wolf_1 wolf_2 sheep_1")
MOVES, GAMES, SEEDS = 80_000, 40, (21, 22, 23)
CHANGES = {
    "None": "scale=1",
    "Observations times 1,000": "scale=1000",
    "Observations plus 1,000": "shift=1000",
    "Rewards times 1,000": "reward_scale=1000",
}


def mean_return(game: str, seed: int, moves: int = MOVES) -> float:
    with tempfile.TemporaryDirectory() as run:
        settings = {"evaluation.cpu_share": 0.0, "league.rating_share": 0.0}
        league.train(game, run_dir=run, moves=moves, seed=seed, deterministic=True, settings=settings)
        return float(league.evaluate(run_dir=run, game=game, games=GAMES)["results"][0]["mean_return"])


def main(name: str = "Acrobot-v1") -> None:
    print("| Change | Mean return by seed, in the game's own units |\n|---|---|")
    for title, change in CHANGES.items():
        unit = 1000 if change.startswith("reward") else 1
        returns = [mean_return(f"{GAMES_FILE}:in_other_units(name='{name}',{change})", seed) / unit for seed in SEEDS]
        print(f"| {title} | {', '.join(f'{each:.1f}' for each in returns)} |", flush=True)
    for names in NAMES:
        returns = [mean_return(f"{GAMES_FILE}:Renamed(names='{names}')", seed, MOVES // 4) for seed in SEEDS]
        print(f"| simple_spread's agents are `{names}` | {', '.join(f'{each:.1f}' for each in returns)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
