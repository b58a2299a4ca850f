"""Reviews a game record move by move, and annotates it."""

from collections.abc import Callable
from typing import Any

from league.core.model import RETURN
from league.eval.go.endgame import GoPlayer
from league.games.go.notation import read_vertex, result_of, vertex
from league.games.go.position import Position
from league.games.go.rules import BLACK
from league.games.go.sgf.reading import GameRecord
from league.games.go.sgf.tree import escaped
from league.games.go.sgf.writing import coordinates, encode
from league.policies.ownership import LEAD
from league.policies.search import Advice, Advisor

_MISTAKES, _PREFERRED = 5, 3
_LEAST_MISTAKE = 0.1  # in win rate, with a lead of the whole board counted as one win


def review(record: GameRecord, advisor: Advisor, on_progress: Callable[[], None]) -> dict[str, Any]:
    """Judge each move by comparing the positions before and after it, and list the worst mistakes.

    A move's win rate and lead are black's, in the position after the move.
    """

    def advise(position: Position) -> Advice:
        return GoPlayer(advisor, record.scoring.area_komi(position)).advise(position)

    size, moves = record.final.size, list[dict[str, Any]]()
    last, advice = record.positions[0], advise(record.positions[0])
    start = _standing(advice)
    for number, move in enumerate(record.moves, 1):
        is_expected = last.to_move == move.before.to_move and (last.stones == move.before.stones).all()
        before, colour = advice if is_expected else advise(move.before), move.before.to_move
        advice = advise(last := move.before.after(colour, move.action))
        preferred = before.ranked()[:_PREFERRED]
        lost = (before.outcome - advice.outcome)[:, colour] * (move.action != preferred[0])
        moves.append(
            {
                "number": number,
                "colour": ("black", "white")[colour],
                "move": vertex(move.action, size),
                **_standing(advice),
                "win_rate_lost": float(lost[RETURN]) / 2,
                "points_lost": float(lost[LEAD]),
                "preferred": [vertex(each, size) for each in preferred],
            }
        )
        on_progress()
    # Our policy never passes while a dead stone stands, so it cannot judge a pass.
    costs = {
        each["number"]: each["win_rate_lost"] + each["points_lost"] / size**2
        for each in moves
        if each["move"] != "pass"
    }
    worst = sorted((number for number, cost in costs.items() if cost >= _LEAST_MISTAKE), key=lambda each: -costs[each])
    return {"start": start, "moves": moves, "mistakes": worst[:_MISTAKES]}


def annotated(record: GameRecord, report: dict[str, Any]) -> bytes:
    """Return the record as SGF, with the review's remarks after its own comments. This modifies the record's tree."""
    size = record.final.size
    for move, judged in zip(record.moves, report["moves"], strict=True):
        node, lead = move.node, round(judged["black_lead"], 1)
        remark = f"league: black wins {judged['black_win_rate']:.0%}, {result_of(lead)}."
        if judged["number"] in report["mistakes"]:
            remark += f" A mistake: it loses {cost_of(judged)}. Preferred: {', '.join(judged['preferred'])}."
            node.setdefault("BM", ["1"])
            labelled = {each[:2] for each in node.get("LB", [])} | {""}
            points = (coordinates(read_vertex(each, size), size) for each in judged["preferred"])
            labels = [f"{point}:{rank}" for rank, point in enumerate(points, 1) if point not in labelled]
            node["LB"] = [*node.get("LB", []), *labels]
        node["C"] = ["\n\n".join([*filter(None, node.get("C", [])), escaped(remark)])]
        node.setdefault("V", [f"{lead:g}"])
        node.setdefault("SBKV", [f"{100 * judged['black_win_rate']:.1f}"])  # for Sabaki's graph
        for colour in {"B", "W"} & node.keys():
            node[colour] = [coordinates(move.action, size)]
    return encode(record.tree)


def cost_of(judged: dict[str, Any]) -> str:
    """Say what a move lost, in win rate and in points."""
    return f"{judged['win_rate_lost']:.0%} and {judged['points_lost']:.1f} points"


def _standing(advice: Advice) -> dict[str, float]:
    value, lead = advice.outcome[:, BLACK].tolist()
    return {"black_win_rate": (1 + value) / 2, "black_lead": lead}
