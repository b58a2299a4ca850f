"""Play each level against the one two below it: `python scripts/measure_levels.py CHECKPOINT [GAME]`."""

import sys

import league

GAMES = 600


def main(checkpoint: str, game: str | None = None) -> None:
    for level, opponent in [(1, "random"), *((level, f"level:{level - 2}") for level in range(3, 11))]:
        report = league.evaluate(checkpoint, game=game, level=level, opponents=[opponent], games=GAMES, seed=level)
        (result,) = report["results"]
        low, high = result["interval"]
        figures = f"{result['score']:.2f} ({low:.2f} to {high:.2f})"
        print(f"Level {level}, at temperature {report['temperature']:.2f}, against {opponent}: {figures}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
