"""`league train` and `league settings`, which take the same flags."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import league
from league.cli import interrupts
from league.cli.options import AlgorithmName, AsJson, Assignments, Network, Trackers, print_json, reserve_stdout
from league.errors import InputError

app = typer.Typer()


@app.command("settings", help="Show the settings that `train` would use with these flags, and where each comes from.")
@app.command("train", help="Train by self-play. Ctrl-C saves the run, and --resume continues it.")
def train_or_show(
    context: typer.Context,
    game: Annotated[
        str | None,
        Option("--game", metavar="GAME", help="go9, any name from `league games`, or your own file.py:factory."),
    ] = None,
    run_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Where the run goes. The default is a new folder under ./runs.")
    ] = None,
    minutes: Annotated[float | None, Option(metavar="M", help="The budget in running time. The default is 30.")] = None,
    moves: Annotated[int | None, Option(metavar="N", help="The budget in moves played.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="The budget in learner updates.")] = None,
    seed: Annotated[int | None, Option(metavar="S", help="The default is a random one, which is recorded.")] = None,
    seeds: Annotated[
        str | None, Option(metavar="1,2,3", help="One run for each seed, in folders under --run-dir.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Finish a run, or extend it to a larger budget.")] = False,
    config: Annotated[Path | None, Option(metavar="FILE.toml", help="Settings, as in docs/settings.md.")] = None,
    assignments: Assignments = None,
    algorithm: AlgorithmName = None,
    deterministic: Annotated[
        bool, Option("--deterministic", help="One process, and the same bits for a seed. Needs --steps or --moves.")
    ] = False,
    mode: Annotated[
        str | None,
        Option(
            "--league",
            metavar="MODE",
            help="auto (itself, strangers and its past), selfplay, pfsp or full (with exploiters).",
        ),
    ] = None,
    init: Annotated[str | None, Option(metavar="CHECKPOINT", help="Start from these weights.")] = None,
    records: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Also learn from recorded games: SGF or saved games, or a folder. Repeatable."),
    ] = None,
    actors: Annotated[int | None, Option(metavar="N", help="Actor processes. The default follows the CPUs.")] = None,
    games_per_actor: Annotated[int | None, Option(metavar="N", help="Games in flight in each actor.")] = None,
    inference: Annotated[
        str | None,
        Option(metavar="WHERE", help="central (a server), local (each actor) or split:K (K stages in each)."),
    ] = None,
    device: Annotated[str | None, Option("--device", metavar="DEVICE", help="auto, cpu or cuda.")] = None,
    listen: Annotated[
        str | None, Option(metavar="tcp://HOST:PORT", help="Let other machines join, with a key that this writes.")
    ] = None,
    network: Network = None,
    trackers: Trackers = None,
    as_json: AsJson = False,
) -> None:
    from league.config.loading import parse_assignment

    arguments = {
        "game": game,
        "run_dir": run_dir,
        "minutes": minutes,
        "moves": moves,
        "steps": steps,
        "seed": seed,
        "resume": resume,
        "config": config,
        "settings": dict(map(parse_assignment, assignments or [])),
        "algorithm": algorithm,
        "deterministic": deterministic,
        "league": mode,
        "init": init,
        "records": records or [],
        "actors": actors,
        "games_per_actor": games_per_actor,
        "inference": inference,
        "device": device,
        "network": network,
        "trackers": trackers or [],
    }
    reserve_stdout(as_json)
    numbers = None if seeds is None else _read_seeds(seeds)
    if context.info_name == "settings":
        _show(arguments | ({"seed": numbers[0]} if numbers else {}), as_json)
    else:
        _train(arguments | {"seeds": numbers, "listen": listen}, as_json)


def _train(arguments: dict[str, Any], as_json: bool) -> None:
    from league.cli import training_view

    with interrupts.ending_well_once_saved():
        with training_view.following() as show:
            last = league.train(**arguments, on_status=show)
        if last and as_json:
            print_json(last)
        elif "runs" in last:
            training_view.print_next_steps_for_seeds(last, len(arguments["seeds"]))
        elif last:
            training_view.print_next_steps(last)


def _show(arguments: dict[str, Any], as_json: bool) -> None:
    from league.cli.settings_view import print_settings

    (print_json if as_json else print_settings)(league.settings(**arguments))


def _read_seeds(text: str) -> list[int]:
    try:
        return [int(word) for word in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"--seeds takes whole numbers with commas between them, as in 1,2,3, not '{text}'.") from None
