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
from trials import run_parts

import league

MODES = ("selfplay", "pfsp", "full")
UNREGULARISED = {
    "learner": {"magnet": 0.0, "barrier": 0.0, "entropy": 0.02, "final_entropy": 1.0},
    "evaluation.cpu_share": 0.0,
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


def compared(out: Path, runs: list[Path], **options: Any) -> Any:
    return kept(out, lambda: league.compare(runs, out=out, **options))


def estimate(mean: float, bounds: list[float], digits: int = 2) -> str:
    return f"{mean:.{digits}f} ({bounds[0]:.{digits}f} to {bounds[1]:.{digits}f})"


def cyclic(folder: Path, game: str, minutes: float) -> None:
    runs = [
        trained(folder / f"{mode}-{seed}", game, league=mode, seed=seed, minutes=minutes, settings=UNREGULARISED)
        for seed in range(3)
        for mode in MODES
    ]
    reports = [compared(folder / name, runs, checkpoint=name, exploitability=True) for name in ("latest", "nash")]
    print("| `--league` | Final main policy | Nash mixture |\n|---|---|---|")
    for number, mode in enumerate(MODES):
        cells = []
        for report in reports:
            seeds = [run["figures"]["exploitability"] for run in report["runs"][number :: len(MODES)]]
            cells.append(f"**{fmean(seeds):.3f}**; seeds {', '.join(f'{each:.3f}' for each in seeds)}")
        print(f"| `{mode}` | {' | '.join(cells)} |")


def kuhn(folder: Path) -> None:
    cyclic(folder / "kuhn", "kuhn_poker", minutes=1)


def goofspiel(folder: Path) -> None:
    cyclic(folder / "goofspiel", "goofspiel(num_cards=4,imp_info=True,points_order=descending)", minutes=0.25)


def resets(folder: Path) -> None:
    for point in ("first", "earlier", "latest"):
        settings = UNREGULARISED | {"league.reset_to": point}
        run = trained(folder / f"resets-{point}", "kuhn_poker", league="full", seed=100, minutes=1, settings=settings)
        report = league.evaluate("nash", run_dir=run, opponents=["random"], games=2, exploitability=True)
        print(f"With resets to `{point}`, the Nash mixture's exploitability is {report['exploitability']:.3f}.")


def go9(folder: Path) -> None:
    def worst_past(run: Path) -> Any:
        """The worst is chosen by one set of games, and measured by another."""
        past = [each["name"] for each in league.standings(run)["members"] if each["role"] == "main"][:-1]
        worst = min(league.evaluate(run_dir=run, opponents=past, games=32)["results"], key=lambda each: each["score"])
        return league.evaluate(run_dir=run, opponents=[worst["opponent"]], games=200, seed=1)["results"][0]

    runs = [trained(folder / f"go9-{mode}", "go9", league=mode, seed=0, minutes=10) for mode in MODES]
    report = compared(folder / "go9", runs, games=200, opponents=["gnugo:1"])
    print("| `--league` | Elo | Against `gnugo:1` | Worst against its past | `league exploit` |\n|---|---|---|---|---|")
    for mode, run, row in zip(MODES, runs, report["runs"], strict=True):
        past = kept(folder / f"go9-{mode}-past", partial(worst_past, run))
        out = folder / f"go9-{mode}-exploit"
        exploit = kept(out, partial(league.exploit, run_dir=run, minutes=1, seed=0, out=out))
        scores = [estimate(each["score"], each["interval"]) for each in (row["results"][0], past, exploit)]
        print(f"| `{mode}` | {row['figures']['elo']:.0f} | {' | '.join(scores)} |")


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


TABLES = {each.__name__: each for each in (kuhn, goofspiel, resets, go9, exploit, size)}


if __name__ == "__main__":
    run_parts(__doc__, TABLES)
