"""`league.analyze`, which reviews a game of Go."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from league.eval.go.opponent import require_go
from league.eval.go.review import annotated, review
from league.games.go.sgf.reading import read_record
from league.store import lookup, playable
from league.store.files import output_path, write_atomically


def analyze(
    file: Path | str,
    checkpoint: Path | str = "latest",
    *,
    run_dir: Path | str | None = None,
    simulations: int | None = None,
    network: str | None = None,
    out: Path | str | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> dict[str, Any]:
    """Judge each move of an SGF file, write an annotated copy, and return what `league analyze --json` prints.

    The arguments are those of the command. `on_progress` gets the number of moves in all, each time one is judged.
    """
    path, found = Path(file).expanduser(), lookup.checkpoint(str(checkpoint), run_dir)
    game = require_go(playable.game_of(found, None), "league analyze")
    record = read_record(path, game.size, game.komi)
    target = output_path(out, path.with_name(f"{path.stem}-analysed.sgf"))
    advisor = playable.advisors_of(found, game, network, simulations).draw(0)
    with playable.one_thread_each():
        report = review(record, advisor, lambda: on_progress(len(record.moves)) if on_progress else None)
    write_atomically(target, annotated(record, report))
    details = {"file": str(path), "out": str(target), "checkpoint": str(checkpoint), "step": found.checkpoint.step}
    players = {"black": record.says("PB"), "white": record.says("PW")}
    rules = {"komi": record.scoring.komi, "rules": record.scoring.rules, "notices": record.notices}
    return details | players | rules | {"simulations": advisor.simulations} | report
