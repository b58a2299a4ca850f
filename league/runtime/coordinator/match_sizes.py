"""How many games each match of an evaluation gets, so that the evaluators' share of the CPUs covers the whole run."""

from collections import defaultdict, deque
from collections.abc import Mapping
from statistics import fmean

from league.config.settings import EvaluationSettings
from league.eval.results import label
from league.eval.teams import rotation
from league.games.protocol import GameSpec

USUAL_GAMES = 16
_ROUNDS = 15  # that the share is to pay for
_SHORTEST_RUN = 120.0  # seconds. A shorter run gets fewer rounds, and not tiny matches.
_LAST_ROUND = 2  # as a multiple of the others, since its point has no later one to be pooled with
_DECIDED, _DECIDED_WEIGHT = 0.02, 0.25  # a recent score this near to 0 or 1 says little, and gets less of a round
_RECENT_MATCHES = 2


class MatchSizes:
    def __init__(self, settings: EvaluationSettings, spec: GameSpec, cpus: int) -> None:
        self.opponents, self._fixed = settings.opponents, settings.games
        self._cores = settings.cpu_share * cpus
        self._lap = len(rotation(spec)) if spec.zero_sum else 1  # games, in which each team comes up equally often
        self._costs: dict[str, float] = {}  # CPU seconds a game
        self._scores: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_RECENT_MATCHES))

    def played(self, opponent: str, metrics: Mapping[str, float]) -> None:
        games, seconds, score = (
            metrics.get(f"eval/{label(opponent)}/{key}") for key in ("games", "cpu_seconds", "score")
        )
        if games and seconds and games > 0 and 0 < seconds < float("inf"):
            self._costs[opponent] = fmean([seconds / games, self._costs.get(opponent, seconds / games)])
        if score is not None:
            self._scores[opponent].append(score)

    def of_round(self, run_seconds: float, is_last: bool) -> dict[str, int]:
        """Share out one round's CPU time. What a cheap opponent does not need goes to the dearer ones."""
        if self._fixed or not self._cores:  # Only other machines evaluate, with shares of their own.
            return dict.fromkeys(self.opponents, self._fixed or USUAL_GAMES)
        factor = _LAST_ROUND if is_last else 1
        seconds = factor * self._cores * max(run_seconds, _SHORTEST_RUN) / _ROUNDS
        games = dict.fromkeys(self.opponents, self._whole_laps(4))  # until their cost is known
        weights = {name: self._weight(name) for name in self._costs}
        for name in sorted(weights, key=lambda name: self._costs[name] / weights[name]):
            share = seconds * weights[name] / sum(weights.values())
            games[name] = self._whole_laps(min(factor * USUAL_GAMES, share / self._costs[name]))
            seconds -= games[name] * self._costs[name]
            del weights[name]
        return games

    def _weight(self, opponent: str) -> float:
        scores = self._scores[opponent]
        is_decided = len(scores) == _RECENT_MATCHES and not _DECIDED < fmean(scores) < 1 - _DECIDED
        return _DECIDED_WEIGHT if is_decided else 1.0

    def _whole_laps(self, games: float) -> int:
        return max(2, self._lap, int(games) // self._lap * self._lap)
