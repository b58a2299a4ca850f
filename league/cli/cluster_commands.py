"""The commands that put another machine to work for a run that has --listen."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from league.cli.options import AlgorithmName, Network

app = typer.Typer()

Address = Annotated[str, Option("--connect", metavar="tcp://HOST:PORT", help="Where the run listens.")]
KeyFile = Annotated[
    Path,
    Option("--key", metavar="FILE", help="A copy of the run's worker.key, or the run's folder if you share its home."),
]
OwnGame = Annotated[str | None, Option("--game", metavar="GAME", help="Needed if the run's game is your own.")]
Patience = Annotated[float, Option(metavar="MINUTES", help="Give up once the run has been out of reach for this long.")]


@app.command()
def actor(
    address: Address,
    key: KeyFile,
    game: OwnGame = None,
    network: Network = None,
    algorithm: AlgorithmName = None,
    actors: Annotated[int | None, Option(metavar="N", min=1, help="Processes. The default is one a CPU.")] = None,
    games_per_actor: Annotated[int | None, Option(metavar="N", min=1, help="The default is the run's.")] = None,
    patience: Patience = 60,
) -> None:
    """Play training games for a run on another machine."""
    from league.api.join import join

    settings = {"game": game, "network.factory": network, "algorithm": algorithm}
    join("actor", address, key, settings | {"actors.count": actors, "actors.games": games_per_actor}, patience)


@app.command()
def evaluator(
    address: Address,
    key: KeyFile,
    game: OwnGame = None,
    evaluators: Annotated[int, Option(metavar="N", min=1, help="Processes.")] = 1,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="evaluation.opponents or evaluation.game, where those name code."),
    ] = None,
    patience: Patience = 60,
) -> None:
    """Play evaluation games for a run on another machine."""
    from league.api.join import join
    from league.config.loading import parse_assignment

    settings = dict(map(parse_assignment, assignments or [])) | {"game": game, "evaluation.count": evaluators}
    join("evaluator", address, key, settings, patience)
