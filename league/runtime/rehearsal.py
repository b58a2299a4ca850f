"""Trying a user's own algorithm and matchmaker in this process, so that a mistake shows before any worker starts."""

import contextlib
import dataclasses

import numpy as np

from league.algorithms.common.actor_critic import ActorCritic
from league.algorithms.common.members import Member
from league.config.settings import Budget, Settings
from league.core.algorithm import Algorithm
from league.core.experience import Experience, ExperienceSpec
from league.core.policy import Decision, Pending, Policy, Request
from league.core.progress import Progress, SchedulePoint
from league.core.recorder import make_recorder
from league.core.rollout import Rollout
from league.errors import InputError, LeagueError
from league.eval.teams import teams_of
from league.factories import where_defined
from league.games.protocol import Game, GameSpec
from league.policies.acting import acting_policy
from league.population.league import ACTORS, League, LeagueState
from league.population.members import Frozen, guest_name, live_members
from league.population.payoffs import Payoffs
from league.population.roster import Roster

_GAMES, _UNROLL_LENGTH, _DECISIONS = 3, 4, 17  # few, since the game may be slow
_SNAPSHOTS, _SERIES = 4, 8


def rehearse_algorithm(algorithm: Algorithm, game: Game) -> None:
    """Play a few moves with its policy, make one update on them, and save and restore its state."""
    spec = dataclasses.replace(algorithm.experience_spec(), unroll_length=_UNROLL_LENGTH)
    if taken := spec.from_policy.keys() & set().union(*dataclasses.replace(spec, from_policy={}).groups):
        raise InputError(f"An algorithm cannot record an array called '{taken.pop()}', since every run has one.")
    member, policy = Member(algorithm, seed=0, device="cpu"), algorithm.make_policy(algorithm.network)
    policy.load(0, member.learner.weights())
    acting = acting_policy(spec, game, _Seeded(policy), ["main"], np.random.default_rng(0))
    experience = _play(game, spec, _Checked(acting, spec, algorithm))
    member.replay.add(experience)
    member.learner.update(experience, SchedulePoint())
    member.restore(member.state(with_replay=True))


def rehearse_matchmaker(settings: Settings, spec: GameSpec) -> None:
    """Deal series in a made-up league, from the start of a run, when there is one snapshot, to its end."""
    roster = Roster(live={each.name: each for each in live_members(settings)})
    roster.frozen = {name: Frozen(name=name, role="guest") for name in map(guest_name, settings.league.guests)}
    payoffs = Payoffs(teams=len(teams_of(spec)), zero_sum=spec.zero_sum)
    state = LeagueState(progress=Progress(budget=Budget(steps=_SNAPSHOTS)), roster=roster, payoffs=payoffs)
    try:
        league = League(state, spec, settings.league.model_copy(update={"rating_share": 0.0}), seed=0)
        for state.progress.step in range(_SNAPSHOTS):
            league.apply(league.changes_due(), state.progress.step)
            dealt = list(filter(None, [league.deal({ACTORS: 1}) for _ in range(_SERIES * len(roster.live))]))
            if not dealt:
                raise InputError(f"{settings.league.matchmaker} never chooses an opponent. Return a member's name.")
            for _, series in dealt:
                league.finish(series.id, np.zeros((series.games, len(spec.seats)), np.float32))
                roster.live[series.member].trained = True
    except LeagueError as error:
        raise InputError(str(error)) from error.__cause__


class _Seeded:
    """A policy that is asked as a slot would ask it."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self.memory = policy, policy.memory

    def submit(self, request: Request) -> Pending:
        return self._policy.submit(dataclasses.replace(request, seed=0))


class _Checked:
    """A policy whose recorded arrays are checked against the spec."""

    def __init__(self, policy: Policy, spec: ExperienceSpec, algorithm: Algorithm) -> None:
        self._policy, self._spec = policy, spec
        self._recorded = algorithm.recorded() if isinstance(algorithm, ActorCritic) else {}
        self.memory = policy.memory

    def submit(self, request: Request) -> Decision:
        decision = self._policy.submit(request).result()
        for name, declared in self._spec.from_policy.items():
            found, wanted = decision.extras[name].shape, (len(request), *declared.shape)
            if found != wanted:
                raise InputError(
                    f"For {len(request)} decisions, the recorded array '{name}' has the shape {found}, and not "
                    f"{wanted}. It needs a row for each decision, and FromPolicy's `shape` is that of one row."
                    + (where_defined(self._recorded[name].compute) if name in self._recorded else "")
                )
        return decision


def _play(game: Game, spec: ExperienceSpec, policy: Policy) -> Experience:
    games, parts = np.arange(_GAMES), list[Experience]()
    with contextlib.closing(game.batch(_GAMES)) as batch:
        rollout = Rollout(spec.game, batch, _GAMES, policy, spec.extras, bool(spec.acting), spec.with_states)
        recorder = make_recorder(spec, batch, _GAMES)
        over = games
        while sum(map(len, parts)) < _DECISIONS:
            if len(over):
                rollout.begin(over, over + len(parts), "main")
                recorder.begin(over, over, np.zeros((len(over), 1), np.int64))
            rollout.ask(games)
            parts += recorder.record(move := rollout.step())
            over = games[move.is_over]
    return Experience.joined(parts)
