"""Ending a game as people do: dead stones stay on the board, territory is left unfilled, and a lost game is resigned.

The policy itself only knows how to play on until nothing is left. So it plays the position out, many times, and a
stone is dead if it is usually captured.
"""

import dataclasses
import math
import time
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from league.core.model import RETURN
from league.core.policy import RESIGN
from league.games.go.position import Position
from league.games.go.rules import BLACK, EMPTY, WHITE
from league.games.protocol import Flags, Numbers
from league.policies.ownership import LEAD
from league.policies.search import Advice, Advisor

_PLAYOUTS = 24
_PLAYOUT_TEMPERATURE = 0.5
_NEARLY_OVER = 0.5  # playouts are worth their time once the mean size of the predicted ownership exceeds this
_UNDER_WAY = 1 / 3  # the share of the board that stones must cover, so that a handicap game is not resigned early
_SURE = 0.75  # a point needs no move if its mean ownership in playouts exceeds this
_OPEN_SHARE = 0.2  # while a larger share of the board is nobody's, the game is not over, whoever passes
_HOPELESS = 0.03  # resigning needs a win rate below this
_HOPELESS_SHARE = 0.2  # and a deficit of more than this share of the board


@dataclass(frozen=True, slots=True)
class Count:
    """The area count of a position, after its dead stones are removed."""

    dead: Flags  # [points]
    owners: Numbers  # [points], 1 for black, -1 for white, and 0 for nobody
    played_out: Numbers  # [playouts, points], the owners once nothing is left to play

    @property
    def is_settled(self) -> bool:
        return _is_settled(self.owners)

    def black_lead(self, komi: float) -> float:
        return float(self.owners.sum()) - komi


@dataclass(frozen=True, slots=True)
class GoPlayer:
    """Chooses moves from an advisor's advice, and passes or resigns when a person would."""

    advisor: Advisor
    komi: float
    plays_out: bool = False  # as in training, for a referee that removes no dead stones

    def at(self, position: Position) -> Advisor:
        """Return the advisor, set up for this position's game and this komi."""
        return dataclasses.replace(self.advisor, game=position.game(self.komi))

    def advise(self, position: Position, deadline: float = math.inf) -> Advice:
        return self.at(position).advise(position.batch(self.komi), deadline=deadline)

    def move(self, position: Position, advice: Advice, random: np.random.Generator, deadline: float = math.inf) -> int:
        """Return an action or RESIGN. Past the deadline there is no time for playouts, so it follows the advice."""
        action = advice.draw(self.advisor.temperature, random)
        if self.plays_out or time.monotonic() > deadline or not self._may_end(position, advice, action):
            return action
        pass_, colour = position.size**2, position.to_move
        sign, count = 1 - 2 * colour, self.count(position.after(colour, pass_))
        # A move is needless at a point that keeps its owner even after a pass.
        needless = np.append(count.owners * count.played_out.mean(0) > _SURE, False)
        if position.last == pass_ and count.is_settled:
            is_content = sign * count.black_lead(self.komi) > 0 or advice.outcome[RETURN, colour] < 0
            return pass_ if is_content or needless[action] else action
        if _is_hopeless(position, advice) and (sign * (count.played_out.sum(1) - self.komi)).max() < 0:
            return RESIGN
        if not (count.is_settled and needless[action]):
            return action
        useful = next((each for each in advice.ranked() if not needless[each]), pass_)
        return useful if useful != pass_ else self._open_point(position, count)

    def _open_point(self, position: Position, count: Count) -> int:
        """Return the policy's favourite of the points that are nobody's yet, or else a pass.

        The policy may rate such a move far below the rest, since its own games go on until every border is closed. A
        point that playouts leave open too, as in a seki, is not played.
        """
        only = np.array([0])
        shares = self.advisor.predict(position.batch(self.komi), only, np.array([position.to_move])).probabilities[0]
        is_open = (count.owners == 0) & (np.abs(count.played_out).mean(0) > _SURE) & (shares[:-1] > 0)
        return int(np.where(is_open, shares[:-1], 0).argmax()) if is_open.any() else position.size**2

    def count(self, position: Position) -> Count:
        """Find the dead stones by playouts, and count the position without them."""
        played_out = self._play_out(position)
        dead = _dead(position, played_out.mean(0))
        return Count(dead, _owners(position, dead), played_out)

    def has_stones_to_capture(self, position: Position) -> bool:
        """Return whether the colour to move has left dead opposing stones on the board."""
        return bool((self.count(position).dead & (position.stones == 1 - position.to_move)).any())

    def _may_end(self, position: Position, advice: Advice, action: int) -> bool:
        """Return whether a pass or a resignation is worth checking by playouts.

        Playouts cost more than a search, so this decides from the network's predicted ownership.
        """
        pass_ = position.size**2
        if position.last == pass_:
            return True
        if not (_is_under_way(position) and np.abs(advice.ownership).sum() > _NEARLY_OVER * pass_):
            return False
        owners = _owners(position, _dead(position, (1 - 2 * position.to_move) * advice.ownership.astype(np.float64)))
        return _is_hopeless(position, advice) or bool(_is_settled(owners) and action != pass_ and owners[action])

    def _play_out(self, position: Position) -> Numbers:
        """Return each playout's final owners, [playouts, points]. A fixed seed makes the count repeatable."""
        batch = position.batch(self.komi, passes_count=False).copies(0, _PLAYOUTS)
        live, random = np.arange(_PLAYOUTS), np.random.default_rng(0)
        while len(live):
            weights = self.advisor.predict(batch, live, batch.to_move(live)).probabilities ** (1 / _PLAYOUT_TEMPERATURE)
            step = batch.step(live, (weights / random.exponential(size=weights.shape)).argmax(1))
            live = live[~step.terminated]
        return np.array([batch.ownership(game, BLACK) for game in range(_PLAYOUTS)], np.float64)


def _is_under_way(position: Position) -> bool:
    return bool((position.stones != EMPTY).mean() >= _UNDER_WAY)


def _is_settled(owners: Numbers) -> bool:
    return bool((owners == 0).mean() <= _OPEN_SHARE)


def _is_hopeless(position: Position, advice: Advice) -> bool:
    win_rate, lead = (1 + advice.outcome[RETURN, position.to_move]) / 2, advice.outcome[LEAD, position.to_move]
    return _is_under_way(position) and bool(win_rate < _HOPELESS and lead < -_HOPELESS_SHARE * position.size**2)


def _dead(position: Position, expected: Numbers) -> Flags:
    """Mark the chains whose points are expected to end as the opponent's. `expected` is 1 for black, -1 for white."""
    dead = np.zeros(len(position.stones), np.bool_)
    for colour, sign in ((BLACK, 1), (WHITE, -1)):
        chains, number = ndimage.label((position.stones == colour).reshape(position.size, -1))
        lost = np.flatnonzero(sign * np.asarray(ndimage.mean(expected, chains.ravel(), range(1, number + 1))) < 0)
        dead |= np.isin(chains.ravel(), lost + 1)
    return dead


def _owners(position: Position, dead: Flags) -> Numbers:
    cleared = position.with_stones(dict.fromkeys(np.flatnonzero(dead).tolist(), EMPTY))
    return cleared.batch(komi=0).ownership(0, BLACK).astype(np.float64)
