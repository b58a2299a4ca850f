"""The commands and their flags. Heavy imports wait until a command runs, so that `--help` is instant."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import league

app = typer.Typer(
    help="Train game-playing agents by self-play. Start with: league train --game go9 --minutes 10",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)

RunDir = Annotated[Path | None, Option(metavar="DIR", help="The run. The default is the newest under ./runs.")]
Trackers = Annotated[
    list[str] | None, Option("--tracker", metavar="NAME", help="Also log to neptune or tensorboard. Repeatable.")
]
AsJson = Annotated[bool, Option("--json", help="Print only JSON.")]


@app.command()
def train(
    game: Annotated[
        str | None, Option("--game", metavar="GAME", help="go5 to go19, go9(komi=6.5), or tic_tac_toe and its kin.")
    ] = None,
    run_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Where the run goes. The default is a new folder under ./runs.")
    ] = None,
    minutes: Annotated[float | None, Option(metavar="M", help="The budget in running time. The default is 30.")] = None,
    moves: Annotated[int | None, Option(metavar="N", help="The budget in moves played.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="The budget in learner updates.")] = None,
    seed: Annotated[int | None, Option(metavar="S", help="The default is a random one, which is recorded.")] = None,
    resume: Annotated[bool, Option("--resume", help="Finish a run, or extend it to a larger budget.")] = False,
    config: Annotated[Path | None, Option(metavar="FILE.toml", help="Settings, as in docs/settings.md.")] = None,
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting: learner.entropy=0.05. Repeatable.")
    ] = None,
    actors: Annotated[int | None, Option(metavar="N", help="Actor processes. The default follows the CPUs.")] = None,
    games_per_actor: Annotated[int | None, Option(metavar="N", help="Games in flight in each actor.")] = None,
    trackers: Trackers = None,
) -> None:
    """Train by self-play. Ctrl-C saves the run, and --resume continues it."""
    from league.cli import training_view
    from league.run.configuration import parse_assignment

    with training_view.following() as show:
        last = league.train(
            game,
            run_dir=run_dir,
            minutes=minutes,
            moves=moves,
            steps=steps,
            seed=seed,
            resume=resume,
            config=config,
            settings=dict(map(parse_assignment, assignments or [])),
            actors=actors,
            games_per_actor=games_per_actor,
            trackers=trackers or [],
            on_status=show,
        )
    training_view.print_next_steps(last)


@app.command("eval")
def evaluate(
    checkpoint: Annotated[
        str, Option("--checkpoint", metavar="CHECKPOINT", help="latest, first, a name such as main-1200, or a path.")
    ] = "latest",
    run_dir: RunDir = None,
    games: Annotated[int, Option(metavar="N", help="Games against each opponent, split over the seats.")] = 100,
    opponents: Annotated[
        list[str] | None,
        Option(
            "--opponent",
            metavar="PLAYER",
            help="random, mcts:SIMULATIONS, gnugo:LEVEL, gtp:COMMAND or a checkpoint. Repeatable. "
            "The default is random, an earlier snapshot, and gnugo:1 or else mcts:100.",
        ),
    ] = None,
    game: Annotated[
        str | None, Option("--game", metavar="GAME", help="The checkpoint's game with other parameters: go9(komi=5.5).")
    ] = None,
    seed: Annotated[int, Option(metavar="S", help="The same seed plays the same games.")] = 0,
    temperature: Annotated[
        float | None, Option(metavar="T", help="Checkpoints sample at 0.2 by default. 0 plays the top move.")
    ] = None,
    engine_timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="A GTP engine that takes longer has hung. The default is 60.")
    ] = None,
    watch: Annotated[bool, Option("--watch", help="Play each new checkpoint, until the run stops.")] = False,
    trackers: Trackers = None,
    save_games: Annotated[Path | None, Option(metavar="DIR", help="Save every game there, as SGF for Go.")] = None,
    as_json: AsJson = False,
) -> None:
    """Play a checkpoint against opponents, in each colour."""
    from league.cli import evaluation_view

    progress, failed = evaluation_view.ProgressBar(games), False

    def show(report: dict[str, Any]) -> None:
        nonlocal failed
        progress.clear()
        failed |= any(result["failures"] for result in report["results"])
        (_print_json if as_json else evaluation_view.print_report)(report)

    try:
        league.evaluate(
            checkpoint,
            run_dir=run_dir,
            games=games,
            opponents=opponents or [],
            game=game,
            seed=seed,
            temperature=temperature,
            engine_timeout=engine_timeout,
            watch=watch,
            trackers=trackers or [],
            save_games=save_games,
            on_report=show,
            on_progress=progress.advance,
        )
    except KeyboardInterrupt:
        if not watch:
            raise
    finally:
        progress.clear()
    raise typer.Exit(1 if failed else 0)


@app.command()
def status(run_dir: RunDir = None, as_json: AsJson = False) -> None:
    """Show how a run stands, live or stopped."""
    from league.cli import training_view
    from league.run.directory import RunDirectory

    (_print_json if as_json else training_view.print_status)(RunDirectory.existing(run_dir).read_status().model_dump())


def _print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value), flush=True)
