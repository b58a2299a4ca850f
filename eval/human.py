"""One game between a person and a checkpoint, for the terminal and the dashboard."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from league.core.model import RETURN
from league.core.policy import RESIGN, playing_temperature
from league.errors import InputError, suggestion
from league.eval.amounts import amount, without_rounding
from league.eval.results import points
from league.eval.teams import team_returns
from league.games import checks
from league.games.protocol import GameBatch, GameSpec
from league.games.revision import revised
from league.policies.search import Advice, Advisor

_ONLY = np.array([0])
_HINTS = 3


@dataclass(frozen=True, slots=True)
class Turn:
    """One move that has been played."""

    seat: int
    action: int  # or RESIGN
    name: str


class InteractiveGame:
    """A game between a person and an advisor. The seed and the actions are its whole state, so it can be rebuilt.

    The person plays `seat` and the rest of that seat's team. None stands for the seat that moves first.
    `batch` is a `rendering_batch` of the game, which the caller closes. If none is given, a new one is made.
    """

    def __init__(
        self, advisor: Advisor, seat: int | None, seed: int, actions: Sequence[int] = (), batch: GameBatch | None = None
    ) -> None:
        self.advisor = advisor
        self.spec = advisor.game.spec
        if not self.spec.is_discrete:
            raise InputError(f"A person chooses from a list of moves, and the actions of {self.spec.name} have none.")
        self.seed = seed
        self._batch = batch or advisor.game.rendering_batch()
        self.is_over = False
        self._start()
        self.own_seats = self.spec.team_of(self.to_move if seat is None else seat)
        self.turns: list[Turn] = []
        for action in actions:
            self.play(action)

    @property
    def actions(self) -> list[int]:
        return [turn.action for turn in self.turns]

    def play(self, action: int) -> None:
        """Play an action or RESIGN for the seat to move. Raises InputError if that is not allowed."""
        if self.is_over:
            raise InputError("The game is over.")
        seat = self.to_move
        name = "resign" if action == RESIGN else self.moves().get(action)
        if name is None:
            raise InputError(self._objection(action))
        if action == RESIGN:
            self.is_over = True
        else:
            self._apply(action)
        self.turns.append(Turn(seat, action, name))

    def reply(self) -> None:
        """Play the advisor's moves until it is the person's turn or the game is over."""
        while not self.is_over and self.to_move not in self.own_seats:
            self.play(self._choose(np.random.default_rng([self.seed, len(self.turns)])))

    def last_own_turn(self) -> int:
        """Return the index in `turns` of the person's last move, or -1 if there is none yet."""
        return max((number for number, turn in enumerate(self.turns) if turn.seat in self.own_seats), default=-1)

    def undone(self) -> Self:
        """Return the game as it was before the person's last move. The new game takes over this one's batch."""
        if self.last_own_turn() < 0:
            raise InputError("You have no move to take back.")
        return type(self)(self.advisor, self.own_seats[0], self.seed, self.actions[: self.last_own_turn()], self._batch)

    def menu(self) -> str:
        """Return the legal moves as one line of text."""
        return ", ".join(name if name == str(action) else f"{action}={name}" for action, name in self.moves().items())

    def read(self, text: str) -> int:
        """Return the action that a person has typed, by its name or its number."""
        moves = self.moves()
        by_name = {_plain(name): action for action, name in moves.items()}
        if (action := ({str(action): action for action in moves} | by_name).get(_plain(text))) is None:
            raise InputError(f"'{text}' is not a legal move here.{suggestion(text, moves.values())}")
        return action

    def news(self) -> list[str]:
        """Describe the other seats' moves since the person's last, without revealing hidden information."""
        told = not self.spec.hidden_information or self.is_over
        return [
            f"{self.spec.seats[turn.seat]} "
            + ("resigns" if turn.action == RESIGN else f"plays {turn.name}" if told else "has moved")
            for turn in self.turns[self.last_own_turn() + 1 :]
        ]

    def hint(self) -> dict[str, Any]:
        """Return the advisor's opinion for the seat to move, based only on what that seat may know."""
        return describe_advice(self._advice(), self.spec, self.moves().__getitem__)

    def result(self) -> str | None:
        """Return how the game ended in a sentence, or None while it goes on."""
        if self.turns and self.turns[-1].action == RESIGN:
            return f"{'You resigned' if self.turns[-1].seat in self.own_seats else 'You win by resignation'}."
        return self._verdict() if self.is_over else None

    def board(self) -> dict[str, Any] | None:
        """Return a board for the dashboard to draw in place of `picture`, if the game has one."""
        return None

    @property
    def to_move(self) -> int:
        return int(self._batch.to_move(_ONLY)[0])

    def moves(self) -> dict[int, str]:
        """Return the name of each legal action."""
        return {each: self._batch.action_name(0, each) for each in np.flatnonzero(self._batch.legal(_ONLY)[0]).tolist()}

    def picture(self) -> Any:
        """Return the position as text or as [H, W, 3] pixels. Hidden information is left out until the end."""
        seat = self.to_move if not self.is_over and self.to_move in self.own_seats else self.own_seats[0]
        is_secret = self.spec.hidden_information and not self.is_over
        shown = self._batch.view(0, seat) if is_secret else self._batch.render(0)
        return self._observation() if shown is None else shown

    def text(self) -> str:
        """Return the position for a terminal, which cannot show pixels."""
        return picture.rstrip() if isinstance(picture := self.picture(), str) else self._observation()

    def _observation(self) -> str:
        """Return the raw observation as text, for a game that cannot be rendered."""
        if self.is_over:
            return ""
        seen = self._batch.observe(_ONLY, np.array([self.to_move]))[0][0]
        if self.spec.layout == "board":  # each point shows the first plane that has something there
            planes = seen[: len(seen) - len(self.spec.seats) * self.spec.seat_marks] != 0
            planes = planes & ~planes.all((1, 2), keepdims=True)
            rows = np.where(planes.any(0), planes.argmax(0).astype(str), ".")
            return "Your observation, by plane:\n" + "\n".join(" ".join(f"{each:>2}" for each in row) for row in rows)
        return f"Your observation:\n{np.array2string(seen, precision=2, threshold=400, suppress_small=True)}"

    def _start(self) -> None:
        self._batch.reset(_ONLY, np.array([self.seed]))
        self._returns, self._turnovers = np.zeros((2, len(self.spec.seats)))
        self._memories = np.zeros((len(self.spec.seats), 1, self.advisor.policy.memory), np.float32)

    def _apply(self, action: int) -> None:
        if self.advisor.policy.memory:
            seat = self.to_move
            self._memories[seat] = self.advisor.predict(
                self._batch, _ONLY, np.array([seat]), self._memories[seat]
            ).memories
        step = checks.step(self.spec, self._batch, _ONLY, np.array([action]))
        self._returns += step.rewards[0]
        self._turnovers += np.abs(step.rewards[0])
        self.is_over = bool(step.terminated[0] or step.truncated[0])

    def _advice(self) -> Advice:
        return self.advisor.advise(self._batch, memory=self._memories[self.to_move])

    def _choose(self, random: np.random.Generator) -> int:
        return self._advice().draw(playing_temperature(self.spec), random)

    def _objection(self, action: int) -> str:
        """Say why an action is illegal."""
        return f"{action} is not a legal move here."

    def _verdict(self) -> str:
        """Say who won a game that was played to its end."""
        returns = without_rounding(self._returns, self._turnovers)
        spec, _ = revised(self.spec, returns) or (self.spec, "")
        listed = ", ".join(f"{seat} {value:g}" for seat, value in zip(spec.seats, returns, strict=True))
        own = points(team_returns(spec, returns))[self.own_seats[0]]
        return f"{verdict(own) if spec.zero_sum else 'The game is over'}. Returns: {listed}."


def describe_advice(advice: Advice, spec: GameSpec, name_of: Callable[[int], str], remark: str = "") -> dict[str, Any]:
    """Return a hint: the advice in words, and the share of each action. `remark` follows the expected result."""
    value = float(advice.outcome[RETURN, advice.seat])
    is_won_or_lost = spec.zero_sum and spec.return_bound == 1 and not spec.return_sum
    outlook = (
        f"scores {np.clip((1 + value) / 2, 0, 1):.0%}" if is_won_or_lost else f"expects a return of {amount(value)}"
    )
    outlook += f" after discounting by {advice.discount:g} a move" if advice.discount < 1 else ""
    best = ", ".join(f"{name_of(each)} ({advice.shares[each]:.0%})" for each in advice.ranked()[:_HINTS])
    return {
        "text": f"To move, {spec.seats[advice.seat]} {outlook}{remark}. Its choices, by weight: {best}.",
        "policy": advice.shares.round(3).tolist(),
    }


def verdict(score: float) -> str:
    """Put the person's score of 1, 0.5 or 0 into words."""
    return "You win" if score == 1 else "You lose" if score == 0 else "It is a draw"


def _plain(name: str) -> str:
    """Drop case and spaces, so that a typed name need not match exactly."""
    return "".join(name.lower().split())
