"""An actor's work: it plays the series that it is dealt, and records the seats of the member that trains."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from league.config.settings import Settings
from league.core.arrays import prefixed, under
from league.core.experience import Experience, ExperienceSpec
from league.core.policy import Policy
from league.core.recorder import NOBODY, make_recorder
from league.core.rollout import Rollout
from league.games.protocol import Arrays, Game, Integers
from league.policies.acting import acting_policy
from league.policies.players import Player, Seating
from league.policies.strangers import Strangers
from league.population.members import live_members
from league.runtime.messages import Matchups, Results
from league.runtime.roles.series import OpenSeries


@dataclass(frozen=True, slots=True)
class Output:
    """What one step of some games produced."""

    going: Integers  # the games that go on
    over: Integers  # the games that ended, whose places are free
    experience: list[Experience]
    results: list[Results]
    moves: int  # in training games, as opposed to rating games
    games: int  # training games that ended


class Actor:
    """Call `add` until enough games wait, `begin` to fill free places, and then `ask` and `step` in turn."""

    def __init__(
        self,
        game: Game,
        spec: ExperienceSpec,
        settings: Settings,
        policy: Policy,
        size: int,
        seeds: np.random.Generator,
        keeps_histories: bool = False,
        players: Mapping[str, Player] | None = None,
    ) -> None:
        """`players` take the seats of the members that they are named for, and `policy` answers for the others."""
        self.size, self._seeds = size, seeds
        self._numbers = {each.name: number for number, each in enumerate(live_members(settings))}
        policy = acting_policy(spec, game, policy, self._numbers, seeds)
        policy = Seating(players, policy) if players else policy
        policy = self._strangers = Strangers(spec.game, size, policy, settings.league.stranger_opening, seeds)
        keeps_histories = keeps_histories or bool(players or spec.acting)
        self.batch = game.batch(size)
        self._rollout = Rollout(spec.game, self.batch, size, policy, spec.extras, keeps_histories, spec.with_states)
        self._recorder = make_recorder(spec, self.batch, size)
        endings = ["", *(f"/{seat}" for seat in spec.game.seats)]
        info_keys = [key + ending for key in settings.run.log_info for ending in endings]
        self._series = OpenSeries(size, len(spec.game.seats), info_keys)
        self._is_training = np.zeros(size, np.bool_)
        self._is_self_play = np.zeros(size, np.bool_)

    @property
    def games_waiting(self) -> int:
        return self._series.games_waiting

    def add(self, dealt: Matchups) -> None:
        self._series.add(dealt)

    def begin(self, games: Integers) -> None:
        """Start waiting games in these places of the batch."""
        while len(games):
            matchups, trained, is_strangers = self._series.begin(games)
            now, games = games[: len(matchups)], games[len(matchups) :]
            is_recorded, seeds = (matchups == trained) & ~is_strangers, self._seeds.integers(2**31, size=len(now))
            self._is_training[now] = trained is not None
            self._is_self_play[now] = is_recorded.all(1)
            self._rollout.begin(now, seeds, matchups)
            self._strangers.begin(now, is_strangers)
            self._recorder.begin(now, seeds, np.where(is_recorded, self._numbers.get(trained or "", NOBODY), NOBODY))

    def ask(self, games: Integers) -> None:
        self._rollout.ask(games)

    def step(self) -> Output:
        """Play the games that were asked about longest ago."""
        move = self._rollout.step()
        games, experience = move.games, self._recorder.record(move)
        if (is_handed_over := self._strangers.count(games, move.seats)).any():
            self._recorder.join(move, is_handed_over)
        # Nobody needs the result of self-play, so it stops when its trajectories do. A game that might have stopped
        # early is no fair sample of the results either, and a length of 0 says so.
        may_stop = self._is_self_play & ~self._recorder.to_the_end
        is_over = move.is_over | (may_stop[games] & self._recorder.has_enough(games))
        over = np.concatenate([games[is_over], move.resigned_games])
        lengths = np.where(may_stop[over], 0, self._rollout.lengths[over])
        if len(whole := over[self._is_training[over] & ~may_stop[over]]):
            self._strangers.end(whole, self._rollout.returns[whole])
        results = self._series.end(over, self._rollout.returns[over], lengths, self.batch.info)
        moves, ended = int(self._is_training[games].sum()), int(self._is_training[over].sum())
        return Output(games[~is_over], over, experience, results, moves, ended)

    def close(self) -> None:
        self.batch.close()

    def state(self) -> tuple[dict[str, Any], Arrays]:
        """Return all that is in flight, as plain values and as arrays. No request may be waiting for its answer."""
        arrays = prefixed("rollout/", self._rollout.state()) | prefixed("recorder/", self._recorder.state())
        arrays |= prefixed("strangers/", self._strangers.state())
        return self._series.state(), arrays | {"is_training": self._is_training, "is_self_play": self._is_self_play}

    def restore(self, values: Mapping[str, Any], arrays: Arrays, going: Integers) -> bool:
        """Play the games in `going` again. Return False if they did not repeat, which leaves this actor unusable."""
        self._series.restore(values)
        self._recorder.restore(under("recorder/", arrays))
        self._strangers.restore(under("strangers/", arrays))
        self._is_training[:], self._is_self_play[:] = arrays["is_training"], arrays["is_self_play"]
        return not len(going) or self._rollout.replay(under("rollout/", arrays), going, self._series.matchups(going))
