"""One game between a person and a checkpoint, for the terminal and the dashboard."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from league.core.model import RETURN
from league.core.policy import RESIGN, Request
from league.errors import InputError, suggestion
from league.eval.amounts import amount, without_rounding
from league.eval.observations import arrays_text, board_text
from league.eval.results import points
from league.eval.teams import team_returns
from league.games import checks
from league.games.actions import are_legal, as_values
from league.games.protocol import Action, Episode, GameBatch, GameSpec, Record
from league.games.records import record
from league.games.revision import revised
from league.policies.search import Advice, Advisor

_ONLY = np.array([0])
_HINTS = 3


@dataclass(frozen=True, slots=True)
class Turn:
    """One move that has been played."""

    seat: int
    action: Action  # or RESIGN
    name: str
    is_public: bool = True  # whether the person may know the action


class InteractiveGame:
    """A game between a person and an advisor. The seed and the actions are its whole state, so it can be rebuilt.

    The person plays `seat` and the rest of that seat's team. None stands for the seat that moves first.
    `batch` is a `rendering_batch` of the game, which the caller closes. If none is given, a new one is made.
    """

    def __init__(
        self,
        advisor: Advisor,
        seat: int | None,
        seed: int,
        actions: Sequence[Action] = (),
        batch: GameBatch | None = None,
    ) -> None:
        self.advisor = advisor
        self.spec = advisor.game.spec
        self.seed = seed
        self._batch = batch or advisor.game.rendering_batch()
        self.is_over = False
        self._start()
        self.own_seats = self.spec.team_of(self.to_move if seat is None else seat)
        self.turns: list[Turn] = []
        for action in actions:
            self.play(action)

    @property
    def actions(self) -> list[Action]:
        return [turn.action for turn in self.turns]

    @property
    def is_own_turn(self) -> bool:
        return not self.is_over and self.to_move in self.own_seats

    def play(self, action: Action) -> None:
        """Play an action for the seat to move, or RESIGN. Raises InputError if that is not allowed."""
        if self.is_over:
            raise InputError("The game is over.")
        seat = self.to_move
        if action == RESIGN:
            self.is_over = True
            self.turns.append(Turn(seat, action, "resign"))
            return
        name, is_public = self._name(action), not self.spec.hidden_information
        if not is_public and self.spec.is_discrete and seat not in self.own_seats:
            is_public = self._batch.is_seen_by(0, action, self.own_seats[0])
        self._apply(action)
        self.turns.append(Turn(seat, action, name, is_public))

    def reply(self) -> None:
        """Play the advisor's moves until it is the person's turn or the game is over."""
        while not self.is_over and not self.is_own_turn:
            self.play_for_the_mover()

    def play_for_the_mover(self) -> None:
        """Let the advisor make one move, whoever's turn it is."""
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
        if not self.spec.is_discrete:
            parts = [f"one of {options}" for options in self.options()]
            parts += ["a value from -1 to 1"] * self.spec.continuous
            return f"numbers with spaces between them: {'; '.join(parts)}"
        return ", ".join(name if name == str(action) else f"{action}={name}" for action, name in self.moves().items())

    def read(self, text: str) -> Action:
        """Return the action that a person has typed, by its name or its number."""
        if not self.spec.is_discrete:
            try:
                return tuple(map(float, text.replace(",", " ").split()))
            except ValueError:
                raise InputError(f"'{text}' is not a move. Give {self.menu()}.") from None
        moves = self.moves()
        by_name = {_plain(name): action for action, name in moves.items()}
        if (action := ({str(action): action for action in moves} | by_name).get(_plain(text))) is None:
            raise InputError(f"'{text}' is not a legal move here.{suggestion(text, moves.values())}")
        return action

    def news(self) -> list[str]:
        """Describe the other seats' moves since the person's last, without revealing hidden information."""
        news = []
        for turn in self.turns[self.last_own_turn() + 1 :]:
            deed = f"plays {turn.name}" if turn.is_public or self.is_over else "has moved"
            news.append(f"{self.spec.seats[turn.seat]} {'resigns' if turn.action == RESIGN else deed}")
        return news

    def hint(self) -> dict[str, Any]:
        """Return the advisor's opinion for the seat to move, based only on what that seat may know."""
        if not self.spec.is_discrete:
            return {"text": f"It would play {self._name(self._sampled(None))}.", "policy": []}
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
        """Return the name of each legal action. Actions made of separate parts have no such list."""
        if not self.spec.is_discrete:
            return {}
        return {each: self._batch.action_name(0, each) for each in np.flatnonzero(self._batch.legal(_ONLY)[0]).tolist()}

    def options(self) -> list[list[int]]:
        """Return the legal options of each choice in an action that is made of separate parts."""
        masks = np.split(self._batch.legal(_ONLY)[0], np.cumsum(self.spec.choices))[:-1]
        return [np.flatnonzero(each).tolist() for each in masks]

    def picture(self, reveals: bool = False) -> Any:
        """Return the position as text or as [H, W, 3] pixels, or None if the person may see nothing just now.

        Hidden information is left out until the end, unless it `reveals` all that the game's rendering shows.
        """
        is_secret = self.spec.hidden_information and not (self.is_over or reveals or self._has_every_seat)
        shown: Any = self._batch.view(0, self.to_move if self.is_own_turn else self.own_seats[0]) if is_secret else None
        if shown is None and (not is_secret or (self.is_own_turn and self.advisor.game.rendering_keeps_secrets())):
            shown = self._batch.render(0)
        if shown is None and (shown := self._observation()) and is_secret and self._batch.render(0) is not None:
            shown += "\nThe game's own rendering may show secrets. An observation_string(agent) would be shown."
        return shown

    def text(self) -> str:
        """Return the position for a terminal, which cannot show pixels."""
        return picture.rstrip() if isinstance(picture := self.picture(), str) else self._observation() or ""

    def pictures_after(self, actions: Sequence[int]) -> list[Any]:
        """Return the picture after each of these actions. Each needs the game replayed, and so does coming back."""

        def replayed(*more: int) -> InteractiveGame:
            return type(self)(self.advisor, self.own_seats[0], self.seed, [*self.actions, *more], self._batch)

        pictures = [replayed(action).picture() for action in actions]
        replayed()
        return pictures

    def record(self, opponent: str) -> Record:
        """Return the game so far as a file, as `league eval --save-games` writes it."""
        names = ["person" if seat in self.own_seats else opponent for seat in range(len(self.spec.seats))]
        resigned = next((turn.seat for turn in self.turns if turn.action == RESIGN), None)
        played = [turn.action for turn in self.turns if turn.action != RESIGN]
        return record(self.advisor.game, Episode(played, names, self.seed, self._returns.tolist(), resigned))

    @property
    def _has_every_seat(self) -> bool:
        return len(self.own_seats) == len(self.spec.seats) and self._batch.view(0, self.own_seats[0]) is None

    def _observation(self) -> str | None:
        """Return the person's raw observation as text, for a game that cannot be rendered."""
        is_board = self.spec.layout == "board"
        if not (self.is_own_turn or (is_board and not self.spec.hidden_information)):
            return None
        seats = np.array([self.to_move if self.is_own_turn else self.own_seats[0]])
        if is_board:
            return board_text(self.spec, self._batch.observe(_ONLY, seats)[0][0])
        if self.advisor.game.as_openspiel():  # Its own observation would be the whole state.
            return arrays_text(self._batch.observe(_ONLY, seats)[0][0])
        return arrays_text(self._batch.library_view(0)[0])

    def _name(self, action: Action) -> str:
        """Return an action's name. Raises InputError if the action is illegal."""
        if self.spec.is_discrete:
            if not (isinstance(action, int | np.integer) and self._is_legal(int(action))):
                raise InputError(self._objection(action))
            return self._action_name(int(action))
        row = np.array([action], np.float32)
        if row.shape[1:] != self.spec.action_shape or not are_legal(self.spec, self._batch.legal(_ONLY), row)[0]:
            raise InputError(f"That is not a legal move here. Give {self.menu()}.")
        return " ".join(f"{each:.2g}" if each % 1 else f"{each:.0f}" for each in row[0].tolist())

    def _is_legal(self, action: int) -> bool:
        return 0 <= action < self.spec.actions and bool(self._batch.legal(_ONLY)[0, action])

    def _action_name(self, action: int) -> str:
        return self._batch.action_name(0, action)

    def _start(self) -> None:
        self._batch.reset(_ONLY, np.array([self.seed]))
        self._returns, self._turnovers = np.zeros((2, len(self.spec.seats)))
        self._memories = np.zeros((len(self.spec.seats), 1, self.advisor.policy.memory), np.float32)

    def _apply(self, action: Action) -> None:
        if self.advisor.policy.memory:
            seat = self.to_move
            self._memories[seat] = self.advisor.predict(
                self._batch, _ONLY, np.array([seat]), self._memories[seat]
            ).memories
        step = checks.step(self.spec, self._batch, _ONLY, np.array([action], self.spec.action_dtype))
        self._returns += step.rewards[0]
        self._turnovers += np.abs(step.rewards[0])
        self.is_over = bool(step.terminated[0] or step.truncated[0])

    def _advice(self) -> Advice:
        return self.advisor.advise(self._batch, memory=self._memories[self.to_move])

    def _choose(self, random: np.random.Generator) -> Action:
        if not self.spec.is_discrete:
            return self._sampled(int(random.integers(2**63)))
        return self._advice().draw(self.advisor.temperature, random)

    def _sampled(self, seed: int | None) -> Action:
        """Draw an action from the policy, or with no seed return its top one."""
        seen, memory = self._batch.observe(_ONLY, np.array([self.to_move])), self._memories[self.to_move]
        decision = self.advisor.policy.submit(Request(*seen, memory, self.advisor.temperature, seed)).result()
        return as_values(decision.actions)[0]

    def _objection(self, action: Action) -> str:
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
