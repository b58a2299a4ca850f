"""Measure what the league buys, for docs/league.md: `python scripts/measure_league.py FOLDER [TABLE...]`.

Runs and figures are kept in FOLDER and are not made again, so this can be stopped and resumed. It prints the tables.
Keep the machine otherwise idle.
"""

import contextlib
import json
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import psutil
import pyspiel
from open_spiel.python.algorithms.best_response import BestResponsePolicy
from open_spiel.python.algorithms.expected_game_score import policy_value
from open_spiel.python.policy import UniformRandomPolicy
from trials import run_parts, status
from warband import STRANGERS
from won_games import against_gnugo

import league
from league.eval.results import wilson_interval
from league.eval.roshambo import ALL, GAME

SEEDS = 1, 2, 3
MODES = "selfplay", "auto"
WARBAND = Path(__file__).with_name("warband.py")
GO_LEAGUES: dict[str, dict[str, Any]] = {
    "selfplay": {"seed": 1, "league.mode": "selfplay"},
    "selfplay2": {"seed": 2, "league.mode": "selfplay"},
    "auto": {"seed": 1, "league.mode": "auto"},
    "forked": {
        "seed": 1,
        "league.mode": "full",
        "league.league_exploiters": 0,
        "league.main_exploiter_weight": 0.15,
        "league.reset_to": "latest",
        "league.snapshot_share": 0.05,
        "league.weakness_share": 0.1,
        "league.exploited_score": 0.5,
    },
}


def kept(path: Path, make: Callable[[], Any]) -> Any:
    """`make` may leave a folder of that name, which is thrown away if it was cut short."""
    file = path.with_name(f"{path.name}.json")
    if not file.exists():
        shutil.rmtree(path, ignore_errors=True)
        result = make()
        if result.get("budget_used", 1) < 1:
            raise SystemExit("Stopped. The same command carries on.")
        file.write_text(json.dumps(result))
    return json.loads(file.read_text())


def trained(run: Path, game: str, **options: Any) -> Path:
    kept(run, lambda: league.train(game, run_dir=run, **options))
    return run


def evaluated(run: Path, name: str, **options: Any) -> Any:
    return kept(run.with_name(f"{run.name}-{name}"), lambda: league.evaluate(run_dir=run, **options))


def estimate(mean: float, bounds: list[float], digits: int = 2) -> str:
    return f"{mean:.{digits}f} ({bounds[0]:.{digits}f} to {bounds[1]:.{digits}f})"


def scored(result: dict[str, Any]) -> str:
    return estimate(result["score"], result["interval"])


def exploitability(game: str, minutes: float, folder: Path) -> None:
    for seed in SEEDS:
        run = trained(folder / f"{game.partition('(')[0]}-{seed}", game, seed=seed, minutes=minutes)
        found = evaluated(run, "exact", opponents=["random"], games=2, exploitability=True)["exploitability"]
        print(f"{game}, seed {seed}: {found:.4f} after {status(run)['moves']:,} moves", flush=True)


def roshambo(folder: Path, mode: str, seeds: tuple[int, ...]) -> None:
    for seed in seeds:
        run = trained(folder / f"roshambo-{mode}-{seed}", GAME, league=mode, seed=seed, minutes=10)
        bots = evaluated(run, "bots", opponents=[ALL], games=20)["roshambo"]
        mean = estimate(bots["mean_return"], bots["return_interval"], 0)
        worst = f"{estimate(bots['worst_return'], bots['worst_interval'], 0)}, {bots['worst_opponent']}"
        print(f"| `{mode}` | {seed} | {mean} | {worst} | {bots['aggregate']:.0f} |", flush=True)


def warband(folder: Path) -> None:
    game = f"{WARBAND}:Warband"

    def worst(run: Path, name: str, opponents: list[str]) -> str:
        """The worst is chosen by one set of games, and measured by another."""
        results = evaluated(run, name, game=game, opponents=opponents, games=60)["results"]
        chosen = opponents[min(range(len(results)), key=lambda number: results[number]["score"])]
        again = evaluated(run, f"{name}-worst", game=game, opponents=[chosen], games=400, seed=1)["results"][0]
        return f"{scored(again)} | {fmean(each['score'] for each in results):.2f}"

    print("| `--league` | Seed | Worst against its past | Mean | Worst against the scripts | Mean |")
    for seed in SEEDS:
        for mode in MODES:
            run = trained(folder / f"warband-{mode}-{seed}", game, league=mode, seed=seed, minutes=2)
            past = [each["name"] for each in league.standings(run)["members"]][:-1]
            scripts = [f"{WARBAND}:scripted({each})" for each in STRANGERS]
            print(f"| `{mode}` | {seed} | {worst(run, 'past', past)} | {worst(run, 'scripts', scripts)} |", flush=True)


def head_to_head(game: str, minutes: float, folder: Path) -> None:
    """Each `auto` run meets each run of self-play, since seeds differ far more than the games of one match do."""
    name = game.partition("(")[0]
    pairs = [
        [trained(folder / f"{name}-{mode}-{seed}", game, league=mode, seed=seed, minutes=minutes) for mode in MODES]
        for seed in SEEDS
    ]
    plain = [str(each) for each, _ in pairs]
    reports = [evaluated(run, "selfplay", opponents=plain, games=400) for _, run in pairs]
    scores = [fmean(each["score"] for each in report["results"]) for report in reports]
    print(f"| `{game}` | {minutes:g} | {fmean(scores):.2f} | {', '.join(f'{each:.2f}' for each in scores)} |")


def go9(folder: Path) -> None:
    def share(count: int, games: int) -> str:
        return estimate(count / games, list(wilson_interval(count / games, games)))

    runs = {name: trained(folder / f"go9-{name}", "go9", minutes=10, settings=own) for name, own in GO_LEAGUES.items()}
    print(
        "| League | Moves | Against each `selfplay` | `league exploit` | Against `gnugo:1` | Won games that it lost |"
    )
    for name, run in runs.items():
        rivals = [each for each in runs if each.startswith("selfplay") and each != name]
        matches = [evaluated(run, each, opponents=[str(runs[each])], games=400)["results"][0] for each in rivals]
        out = f"go9-{name}-exploit"
        exploited = kept(folder / out, partial(league.exploit, run_dir=run, minutes=2, seed=0, out=folder / out))
        gnugo = kept(folder / f"go9-{name}-gnugo", partial(against_gnugo, run, 200))
        thrown = f"{gnugo['thrown']} of {gnugo['called']}: {share(gnugo['thrown'], gnugo['called'])}"
        cells = "; ".join(map(scored, matches)), scored(exploited), share(gnugo["wins"], gnugo["games"]), thrown
        print(f"| `{name}` | {status(run)['moves']:,} | {' | '.join(cells)} |", flush=True)


def exploit(folder: Path) -> None:
    out, game = folder / "exploit", pyspiel.load_game("kuhn_poker")
    kept(out, lambda: league.exploit("random", game="kuhn_poker", minutes=1, seed=0, out=out))
    uniform, found = UniformRandomPolicy(game), league.load(run_dir=out, temperature=0).as_openspiel_policy()

    def gain(seat: int, policy: Any) -> float:
        state, both = game.new_initial_state(), [policy if each == seat else uniform for each in (0, 1)]
        return float(policy_value(state, both)[seat] - policy_value(state, [uniform, uniform])[seat])

    ours = fmean(gain(seat, found) for seat in (0, 1))
    best = fmean(gain(seat, BestResponsePolicy(game, seat, uniform)) for seat in (0, 1))
    print(
        f"Against uniform play it gains {ours:.4f} a hand, and the exact best response {best:.4f}: {ours / best:.0%}."
    )


def size(folder: Path) -> None:
    """One league of 500 is carried on twice at that size and twice cut to 5, in turn, since the speed drifts."""
    settings = {"league.max_snapshots": 500, "league.main_period": 0.001, "evaluation.cpu_share": 0.0}
    base = trained(folder / "size", "go9", league="pfsp", seed=0, steps=900, settings=settings | {"network.width": 24})

    def carry_on(run: Path, snapshots: int) -> Any:
        samples = []

        def sample(status: dict[str, Any]) -> None:
            if status["workers"] and status["step"] > 950:
                family = [psutil.Process(), *psutil.Process().children(recursive=True)]
                with contextlib.suppress(psutil.Error):
                    samples.append(
                        (status["elapsed_s"], status["moves"], sum(each.memory_full_info().pss for each in family))
                    )

        changed = {"league.max_snapshots": snapshots, "league.main_period": 0.04}
        status = league.train(
            run_dir=shutil.copytree(base, run), resume=True, steps=1250, settings=changed, on_status=sample
        )
        (began, before, _), (ended, after, _) = samples[0], samples[-1]
        figures = {"speed": (after - before) / (ended - began), "memory": max(each[2] for each in samples) / 1e9}
        return status | figures | {"members": len(league.standings(run)["members"])}

    order = [(folder / f"size-{number}", snapshots) for number, snapshots in enumerate((5, 500, 500, 5))]
    results = [kept(each[0], partial(carry_on, *each)) for each in order]
    print("| Snapshots | Moves a second | Peak PSS, GB |\n|---|---|---|")
    for pair in (results[::3], results[1:3]):
        speeds, memories = (
            ", ".join(f"{each[key]:{form}}" for each in pair) for key, form in (("speed", ",.0f"), ("memory", ".2f"))
        )
        print(f"| {pair[0]['members']} | {speeds} | {memories} |")


TABLES: dict[str, Callable[[Path], None]] = {
    "kuhn": partial(exploitability, "kuhn_poker", 1),
    "goofspiel": partial(exploitability, "goofspiel(num_cards=4,imp_info=True,points_order=descending)", 2),
    "leduc": partial(exploitability, "leduc_poker", 10),
    "roshambo": partial(roshambo, mode="auto", seeds=SEEDS),
    "roshambo_selfplay": partial(roshambo, mode="selfplay", seeds=SEEDS[:1]),
    "warband": warband,
    "connect_four": partial(head_to_head, "connect_four", 0.5),
    "mancala": partial(head_to_head, "mancala", 0.5),
    "pig": partial(head_to_head, "pig(winscore=50)", 0.5),
    "dots_and_boxes": partial(head_to_head, "dots_and_boxes", 0.5),
    "othello": partial(head_to_head, "othello", 0.5),
    "go9": go9,
    "exploit": exploit,
    "size": size,
}


if __name__ == "__main__":
    run_parts(__doc__, TABLES)
