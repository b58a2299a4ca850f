"""What a family of games may add to evaluation: outside engines, customs of play, and a format for records.

This is the only general module that names a family, as the registry is among the games.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from league.eval.go.extension import GoExtension
from league.eval.human import InteractiveGame
from league.games.protocol import Action, Game, GameBatch
from league.policies.players import Entrant
from league.policies.search import Advisor


class Extension(Protocol):
    """Every extension is imported whatever the game, so it must put off slow imports until a method needs them."""

    engines: dict[str, str]  # each kind of engine, as in KIND:ARGUMENT, with an example of its argument
    default_engine: str  # the opponent that evaluation prefers, if it is installed
    record_suffix: str  # of the files that the family's `Game.record` makes

    def covers(self, game: Game) -> bool:
        """Return whether the game belongs to the family."""

    def engine(self, kind: str, argument: str, game: Game, timeout: float) -> Entrant:
        """Return an engine as an opponent. Raises InputError if the engine cannot play this game here."""

    def programs(self) -> dict[str, str | None]:
        """Return the path of each engine that is known by name, or None where it is not installed."""

    def interactive_game_class(self) -> type[InteractiveGame]:
        """Return the class that plays one of the family's games against a person."""

    def replay(self, path: Path, advisor: Advisor) -> tuple[str, list[dict[str, Any]]]:
        """Return a record's heading, and a frame with the advisor's opinion for each of its positions."""


EXTENSIONS: Sequence[Extension] = (GoExtension(),)


def extension_for(game: Game) -> Extension | None:
    return next((each for each in EXTENSIONS if each.covers(game)), None)


def interactive_game(
    advisor: Advisor, seat: int | None, seed: int, actions: Sequence[Action] = (), batch: GameBatch | None = None
) -> InteractiveGame:
    """Start a game against a person, with the customs of the game's family. See `InteractiveGame` for the arguments."""
    extension = extension_for(advisor.game)
    game_class = extension.interactive_game_class() if extension else InteractiveGame
    return game_class(advisor, seat, seed, actions, batch)
