"""Go's part in general evaluation. Go's rules load numba, so each method imports what it needs only when called."""

import sys
from pathlib import Path
from typing import Any

from league.errors import parse_whole_number
from league.eval.go.programs import find_engine
from league.eval.human import InteractiveGame
from league.games.protocol import Game
from league.policies.players import Entrant
from league.policies.search import Advisor


class GoExtension:
    """Adds GTP engines as opponents, games that end as they do between people, and SGF records."""

    def __init__(self) -> None:
        self.engines = {"gnugo": "1", "gtp": "COMMAND"}
        self.default_engine = "gnugo:1"
        self.record_suffix = ".sgf"

    def covers(self, game: Game) -> bool:
        go = getattr(sys.modules.get("league.games.go.game"), "Go", None)  # No game is Go until this is imported.
        return go is not None and isinstance(game, go)

    def engine(self, kind: str, argument: str, game: Game, timeout: float) -> Entrant:
        from league.eval.go.opponent import gnugo_entrant, gtp_entrant

        if kind == "gnugo":
            return gnugo_entrant(game, parse_whole_number(argument, 0, 10, "gnugo:LEVEL takes a level"), timeout)
        return gtp_entrant(game, argument, timeout)

    def programs(self) -> dict[str, str | None]:
        return {"gnugo": find_engine("gnugo")}

    def interactive_game_class(self) -> type[InteractiveGame]:
        from league.eval.go.human import InteractiveGo

        return InteractiveGo

    def replay(self, path: Path, advisor: Advisor) -> tuple[str, list[dict[str, Any]]]:
        from league.eval.go.human import replay

        return replay(path, advisor)
