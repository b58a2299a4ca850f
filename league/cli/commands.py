"""The commands and their flags. Heavy imports wait until a command runs, so that `--help` is instant."""

import functools
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import league
from league.cli import cluster_commands, games_commands, study_commands, training_commands
from league.cli.options import (
    AsJson,
    Assignments,
    Checkpoint,
    Exploitability,
    Level,
    Network,
    OtherGame,
    Run,
    RunDir,
    Trackers,
    one_run,
    print_json,
    reserve_stdout,
)

app = typer.Typer(
    help="Train game-playing agents by self-play. Start with: league train --game go9 --minutes 10",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
app.add_typer(training_commands.app)
app.add_typer(games_commands.app, name="games")
app.add_typer(study_commands.app)
app.add_typer(cluster_commands.app)


@app.command("eval")
def evaluate(
    checkpoint: Checkpoint = "latest",
    run_dir: RunDir = None,
    games: Annotated[int, Option(metavar="N", help="Games against each opponent, split over the seats.")] = 100,
    opponents: Annotated[
        list[str] | None,
        Option(
            "--opponent",
            metavar="PLAYER",
            help="random, mcts:SIMULATIONS, gnugo:LEVEL, gtp:COMMAND, file.py:factory, self, level:N or a checkpoint. "
            "Repeatable. The default is random, an earlier snapshot, and gnugo:1, pretrained:go9 or mcts:100.",
        ),
    ] = None,
    simulations: Annotated[
        int | None,
        Option(metavar="N", help="The checkpoint searches this much at each move. The default is 0, or 32 for MuZero."),
    ] = None,
    level: Level = None,
    game: OtherGame = None,
    network: Network = None,
    exploitability: Exploitability = False,
    seed: Annotated[int, Option(metavar="S", help="The same seed plays the same games.")] = 0,
    temperature: Annotated[
        float | None,
        Option(metavar="T", help="0 plays the top move. The default is 0.2, or 1 if information is hidden."),
    ] = None,
    engine_timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="A GTP engine that takes longer has hung. The default is 60.")
    ] = None,
    watch: Annotated[bool, Option("--watch", help="Play each new checkpoint, until the run stops.")] = False,
    trackers: Trackers = None,
    save_games: Annotated[Path | None, Option(metavar="DIR", help="Save every game there, as SGF for Go.")] = None,
    as_json: AsJson = False,
) -> None:
    """Play a checkpoint against opponents, in each seat."""
    from league.cli import evaluation_view

    reserve_stdout(as_json)
    progress, failed = evaluation_view.ProgressBar(), False

    def show(report: dict[str, Any]) -> None:
        nonlocal failed
        progress.clear()
        failed |= any(result["failures"] for result in report["results"])
        (print_json if as_json else evaluation_view.print_report)(report)

    try:
        league.evaluate(
            checkpoint,
            run_dir=run_dir,
            games=games,
            opponents=opponents or [],
            game=game,
            network=network,
            simulations=simulations,
            level=level,
            exploitability=exploitability,
            seed=seed,
            temperature=temperature,
            engine_timeout=engine_timeout,
            watch=watch,
            trackers=trackers or [],
            save_games=save_games,
            on_report=show,
            on_progress=functools.partial(progress.advance, total=games),
        )
    except KeyboardInterrupt:
        if not watch:
            raise
    finally:
        progress.clear()
    raise typer.Exit(1 if failed else 0)


@app.command()
def status(run: Run = None, run_dir: RunDir = None, as_json: AsJson = False) -> None:
    """Show how a run stands, live or stopped."""
    from league.cli import training_view
    from league.store.directory import RunDirectory

    report = RunDirectory.existing(one_run(run, run_dir)).read_status().model_dump()
    (print_json if as_json else training_view.print_status)(report)


@app.command()
def standings(run: Run = None, run_dir: RunDir = None, as_json: AsJson = False) -> None:
    """Show the league's members, with their ratings, payoffs and Nash mixture."""
    from league.cli import league_view

    (print_json if as_json else league_view.print_standings)(league.standings(one_run(run, run_dir)))


@app.command()
def compare(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Runs, or folders that --seeds made.")],
    checkpoint: Annotated[
        str, Option("--checkpoint", metavar="NAME", help="Each run's latest, best or nash.")
    ] = "latest",
    games: Annotated[int, Option(metavar="N", help="Games in each match, split over the seats.")] = 100,
    opponents: Annotated[
        list[str] | None, Option("--opponent", metavar="PLAYER", help="Also play each run against this. Repeatable.")
    ] = None,
    exploitability: Exploitability = False,
    game: OtherGame = None,
    network: Network = None,
    seed: Annotated[int, Option(metavar="S", help="The same seed plays the same games.")] = 0,
    out: Annotated[Path | None, Option(metavar="DIR", help="The default is a new folder under ./comparisons.")] = None,
    as_json: AsJson = False,
) -> None:
    """Cross-play runs, and report across seeds: a table, CSV and a plot with learning curves."""
    from league.cli import league_view

    reserve_stdout(as_json)
    report = league.compare(
        runs,
        checkpoint=checkpoint,
        games=games,
        opponents=opponents or [],
        exploitability=exploitability,
        game=game,
        network=network,
        seed=seed,
        out=out,
    )
    (print_json if as_json else league_view.print_comparison)(report)


@app.command()
def exploit(
    checkpoint: Annotated[
        str,
        Option("--checkpoint", metavar="CHECKPOINT", help="A checkpoint, or with --game any player."),
    ] = "latest",
    run_dir: RunDir = None,
    minutes: Annotated[float | None, Option(metavar="M", help="Training time. The default is 2.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="The budget in learner updates.")] = None,
    games: Annotated[int, Option(metavar="N", help="Games in the match that follows.")] = 400,
    game: OtherGame = None,
    network: Network = None,
    seed: Annotated[int | None, Option(metavar="S", help="The default is a random one, which is recorded.")] = None,
    assignments: Assignments = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The default is a new folder in the run's exploits/.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Train a best response to a frozen player, to see how badly it can be beaten."""
    from league.cli import league_view, training_view
    from league.config.loading import parse_assignment

    reserve_stdout(as_json)
    with training_view.following() as show:
        report = league.exploit(
            checkpoint,
            run_dir=run_dir,
            minutes=minutes,
            steps=steps,
            games=games,
            game=game,
            network=network,
            seed=seed,
            settings=dict(map(parse_assignment, assignments or [])),
            out=out,
            on_status=show,
        )
    (print_json if as_json else league_view.print_exploit)(report)


@app.command()
def doctor(as_json: AsJson = False) -> None:
    """Show the versions, the device and the engines that were found, and what to fix."""
    from league.cli.doctor_view import print_doctor

    report = league.doctor()
    (print_json if as_json else print_doctor)(report)
    raise typer.Exit(1 if report["problems"] else 0)


@app.command()
def bench(
    game: Annotated[
        str, Option("--game", metavar="GAME", help="Any name from `league games`, or your own file.py:factory.")
    ] = "go9",
    device: Annotated[str, Option("--device", metavar="DEVICE", help="auto, cpu or cuda.")] = "auto",
    seconds: Annotated[
        float, Option(metavar="S", help="How long to train, from 1 to 300. The other parts add up to a minute.")
    ] = 20,
    minutes: Annotated[
        float, Option(metavar="M", help="Measure the network and the batch that a run with this budget gets.")
    ] = 10,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Measure the game, the bare network and a whole run on this machine, and name the bottleneck."""
    from league.bench import bench
    from league.cli.bench_view import print_bench

    (print_json if as_json else print_bench)(bench(game, device, seconds, minutes, assignments or []))
