"""The coordinator's side of evaluation: which checkpoint plays which opponent next, and on which evaluator."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from league.errors import InputError, suggestion
from league.eval.opponents import EXAMPLES, builtin_opponent, opponents_for
from league.games.protocol import Game
from league.population.members import earlier, snapshot_name
from league.runtime.coordinator.match_sizes import MatchSizes
from league.runtime.messages import Evaluate

_SNAPSHOTS = ("self", "first", "earlier")


def checked_opponents(names: Sequence[str], game: Game) -> list[str]:
    """The opponents that will be played, each by the name that its metrics will have."""
    checked = []
    for name in opponents_for(game, names):
        entrant = builtin_opponent(name, game)
        if entrant is None and name not in _SNAPSHOTS:
            known = [*EXAMPLES, *_SNAPSHOTS]
            hint = suggestion(name, known) or f" Choose from {', '.join(known)}."
            raise InputError(f"Unknown opponent '{name}' in evaluation.opponents.{hint}")
        checked.append(entrant.name if entrant else name)
    return list(dict.fromkeys(checked))


@dataclass(frozen=True, slots=True)
class Fixture:
    step: int  # of the checkpoint that plays
    opponent: str
    opponent_step: int | None  # where that is a snapshot
    games: int

    def order(self, opponents: Sequence[str]) -> Evaluate:
        slot = None if self.opponent_step is None else snapshot_name(self.opponent_step)
        return Evaluate(snapshot_name(self.step), opponents.index(self.opponent), slot, self.games)


def fixtures(games: Mapping[str, int], step: int, steps: Sequence[int]) -> list[Fixture]:
    """Return one round's matches for the checkpoint of `step`, with these games against each opponent.

    `steps` are those of the main agent's checkpoints.
    """
    snapshots = {"self": step, "first": steps[0], "earlier": earlier(steps, step)}
    return [Fixture(step, name, snapshots.get(name), count) for name, count in games.items()]


class Rounds:
    """In a round the newest checkpoint meets every opponent. One ends before the next begins, so steps only rise."""

    def __init__(self, sizes: MatchSizes, evaluated_step: int) -> None:
        self._sizes, self._step = sizes, evaluated_step
        self._waiting: deque[Fixture] = deque()
        self._playing: dict[bytes, Fixture] = {}  # by evaluator
        self._is_last = False
        self.idle: deque[bytes] = deque()

    def orders(self, steps: Sequence[int], run_seconds: float) -> Iterator[tuple[bytes, Evaluate]]:
        """Work for the idle evaluators. `steps` are those of the main agent's checkpoints."""
        if self.idle and not self._waiting and not self._playing and steps[-1] > self._step:
            self._step = steps[-1]
            self._waiting.extend(fixtures(self._sizes.of_round(run_seconds, self._is_last), self._step, steps))
        while self.idle and self._waiting:
            evaluator = self.idle.popleft()
            self._playing[evaluator] = self._waiting.popleft()
            yield evaluator, self._playing[evaluator].order(self._sizes.opponents)

    def skip_to(self, last_step: int) -> None:
        """Drop the matches that have not begun, so that the run's last weights play next."""
        self._is_last = True
        self._waiting = deque(each for each in self._waiting if each.step == last_step)

    def has_covered(self, step: int) -> bool:
        return self._step >= step and not self._waiting and not self._playing

    @property
    def peers(self) -> set[bytes]:
        return {*self.idle, *self._playing}

    def finish(self, evaluator: bytes) -> Fixture | None:
        """Return the match that this evaluator was playing, if any."""
        return self._playing.pop(evaluator, None)

    def forget(self, evaluator: bytes) -> None:
        """Give the match of an evaluator that has gone to another."""
        self.idle = deque(each for each in self.idle if each != evaluator)
        self._waiting.extendleft(filter(None, [self.finish(evaluator)]))

    def in_play(self) -> set[str]:
        fixtures = [*self._waiting, *self._playing.values()]
        steps = {step for each in fixtures for step in (each.step, each.opponent_step)}
        return {snapshot_name(step) for step in steps if step is not None}
