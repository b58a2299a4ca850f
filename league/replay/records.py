"""Recorded games as experience. They are played again through the real rules, and then sampled as a replay is."""

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from league.config.settings import RecordSettings
from league.config.sizing import rows_in_memory
from league.core.experience import ArraySpec, Experience, ExperienceSpec
from league.core.policy import Decision, Request
from league.core.recorder import make_recorder
from league.core.rollout import Move
from league.errors import InputError
from league.factories import blaming
from league.games import checks
from league.games.actions import are_legal
from league.games.protocol import Episode, Game, GameBatch, Integers, Step
from league.games.record_files import find_files, read_episodes

IMITATED = "imitated"  # [T], 1 for a move to imitate, and 0 for one that only leads on
PLAYED_OUT = "played_out"  # [T], 1 if the rules gave the game's result, so that its final targets hold
_NAMED = 20  # of the records that are skipped
_GOLDEN_STEP = (math.sqrt(5) - 1) / 2
_NO_GAMES = np.zeros(0, np.int64)


@dataclass(frozen=True, slots=True)
class Records:
    experience: Experience
    games: int
    skipped: list[str]  # each with its reason
    is_cut: bool  # whether the rest were left unread, for want of memory

    def notice(self) -> str:
        moves = int(self.experience.per_decision[IMITATED].sum())
        return f"Records: {self.games:,} used, with {moves:,} moves to imitate, and {len(self.skipped):,} skipped."

    def warnings(self) -> list[str]:
        cut = f"Only the first {self.games:,} records fit in this machine's memory, and the rest were not read."
        return _named(self.skipped) + ([cut] if self.is_cut else [])


class RecordedGames:
    """Says which updates are on records, and samples for them. It keeps no state, so all of torchrun's ranks agree."""

    def __init__(self, records: Experience, settings: RecordSettings, sample_size: int, batch_size: int) -> None:
        self._records, self._settings = records, settings
        self._updates_an_epoch = len(records) / sample_size
        self._trajectories = sample_size // batch_size * math.ceil(batch_size / records.lengths.mean())

    def is_due(self, update: int, budget_used: float) -> bool:
        settings, epochs = self._settings, update / self._updates_an_epoch
        if epochs < settings.epochs and budget_used < settings.longest_start:
            return True
        share = settings.share + (settings.final_share - settings.share) * budget_used
        mixed = (epochs - settings.epochs) * (settings.share + share) / 2
        return mixed < settings.mixed_epochs and update * _GOLDEN_STEP % 1 < share

    def sample(self, update: int) -> Experience:
        random = np.random.default_rng(update)
        return self._records.taken(random.integers(len(self._records.lengths), size=self._trajectories))


def load_records(settings: RecordSettings, game: Game, spec: ExperienceSpec) -> Records:
    """Return the usable games, with the spec's arrays and the two above. Raises InputError if there are none."""
    spec = dataclasses.replace(spec, from_policy={**spec.from_policy, IMITATED: ArraySpec()}, early_stop=None)
    files, skipped, parts, games = find_files(settings.paths, game), list[str](), list[Experience](), 0

    players = set[str]()

    def readable() -> Iterator[tuple[str, Episode]]:
        for name, episode in itertools.chain.from_iterable(read_episodes(path, game) for path in files):
            if isinstance(episode, ValueError):
                skipped.append(f"{name}: {episode}")
            elif len(episode.actions) <= len(episode.set_up):
                skipped.append(f"{name}: it has no moves")
            else:
                yield name, episode

    waiting, room, at_once = readable(), rows_in_memory(spec.row_bytes), 8 if game.stepped_in_python else 128
    with blaming(game.spec.name), contextlib.closing(game.batch(at_once)) as batch:
        while room > 0 and (named := list(itertools.islice(waiting, at_once))):
            replay = _Replay(spec, batch, [episode for _, episode in named], settings.players)
            skipped += [f"{named[number][0]}: {fault}" for number, fault in sorted(replay.faults.items())]
            games, room = games + len(named) - len(replay.faults), room - sum(map(len, replay.parts))
            parts += replay.parts
            players.update(name for _, episode in named for name in episode.players if name)
    where = ", ".join(settings.paths)
    if not games:
        raise InputError("\n".join([f"There is no usable record of {game.spec.name} in {where}.", *_named(skipped)]))
    experience = Experience.joined(parts)
    if not experience.per_decision[IMITATED].any():
        whose = " or ".join(settings.players) or "anyone but `random`"
        found = f", among {', '.join(sorted(players)[:_NAMED])}" if players else ""
        raise InputError(
            f"The records in {where} have no move by {whose}. Set records.players to whom to imitate{found}."
        )
    return Records(experience, games, skipped, next(waiting, None) is not None)


def _named(skipped: list[str]) -> list[str]:
    rest = [f"Skipped {len(skipped) - _NAMED:,} more records."] if len(skipped) > _NAMED else []
    return [f"Skipped {each}." for each in skipped[:_NAMED]] + rest


class _Replay:
    """Plays some episodes again, side by side. Each trajectory's `members` is the number of its episode."""

    def __init__(
        self, spec: ExperienceSpec, batch: GameBatch, episodes: Sequence[Episode], players: Sequence[str]
    ) -> None:
        self._spec, self._batch, self._episodes = spec, batch, episodes
        self.faults: dict[int, str] = {}
        names = np.array([each.players for each in episodes], object)
        self._is_imitated = np.isin(names, players) if players else names != "random"
        self._returns, self._played_out = np.zeros(names.shape), np.zeros(len(episodes), np.float32)
        going, seeds = np.arange(len(episodes)), np.array([each.seed for each in episodes])
        recorder, parts = make_recorder(spec, batch, len(episodes)), []
        batch.reset(going, seeds)
        recorder.begin(going, seeds, np.repeat(going[:, None], names.shape[1], 1))
        for place in itertools.count():
            if not (len(going) and (move := self._move(going, place))):
                break
            parts += recorder.record(move)
            going = move.games[~move.is_over]
        self.parts = [self._without_faults(Experience.joined(parts))] if parts else []

    def _without_faults(self, experience: Experience) -> Experience:
        kept = experience.only(~np.isin(experience.per_trajectory["members"], list(self.faults)))
        kept.per_decision[PLAYED_OUT] = self._played_out[kept.per_trajectory["members"]].repeat(kept.lengths)
        return kept

    def _move(self, games: Integers, place: int) -> Move | None:
        game, batch = self._spec.game, self._batch
        given = np.array([self._episodes[each].actions[place] for each in games], np.float64)
        is_legal = are_legal(game, batch.legal(games), given)
        self.faults |= dict.fromkeys(games[~is_legal].tolist(), f"the action of its move {place + 1} is illegal")
        games, actions = games[is_legal], given[is_legal].astype(game.action_dtype)
        if not len(games):
            return None
        seats, observations, masks = checks.next_turns(game, batch, games)
        states = checks.state(game, batch, games, seats) if self._spec.with_states else None
        is_played = [place not in self._episodes[each].set_up for each in games]
        imitated = self._is_imitated[games, seats] & is_played & are_legal(game, masks, actions)
        memories = np.zeros((len(games), self._spec.memory), np.float32)
        request, decision = Request(observations, masks, memories), Decision(actions, memories, {IMITATED: imitated})
        step = self._as_recorded(games, place, checks.step(game, batch, games, actions))
        return Move(games, seats, request, decision, step, _NO_GAMES, _NO_GAMES, states)

    def _as_recorded(self, games: Integers, place: int, step: Step) -> Step:
        """End each game where its record does: with the resignation that it names, or else as cut short."""
        rewards, terminated, truncated = step.rewards.copy(), step.terminated.copy(), step.truncated.copy()
        cut = np.repeat(truncated[:, None] & ~terminated[:, None], rewards.shape[1], 1)
        cut = cut if step.truncated_seats is None else step.truncated_seats.copy()
        self._returns[games] += rewards
        for row, game in enumerate(games.tolist()):
            episode, returns, is_over = self._episodes[game], self._returns[game], terminated[row] or truncated[row]
            if place + 1 < len(episode.actions):
                if is_over:
                    self.faults[game] = f"the game is over after {place + 1} of its {len(episode.actions)} actions"
            elif episode.resigned is not None and self._spec.game.zero_sum:
                result = np.ones_like(returns)
                result[self._spec.game.team_of(episode.resigned)] = -1
                self._played_out[game] = is_over and np.array_equal(result, returns)
                rewards[row] += result - returns
                terminated[row], truncated[row], cut[row] = True, False, False
            else:
                if episode.returns and not np.allclose(returns, episode.returns, rtol=1e-3, atol=1e-6):
                    self.faults[game] = f"its seed and actions lead to the returns {returns.tolist()}, and not its own"
                self._played_out[game] = is_over
                if not is_over:
                    truncated[row] = cut[row] = True
        return Step(rewards, terminated, truncated, cut, step.absent_seats)
