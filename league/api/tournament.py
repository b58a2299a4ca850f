"""Turns the names of players and checkpoints into entrants, and plays matches between them."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from league.core.policy import Policy, playing_temperature
from league.errors import parse_whole_number
from league.eval.levels import LEVELS
from league.eval.match import Referee
from league.eval.opponents import ENGINE_TIMEOUT, EXAMPLES, builtin_opponent, opponents_for
from league.eval.results import Match
from league.factories import without_parameters
from league.games.protocol import Game
from league.policies.mixture import player_of
from league.policies.players import Entrant
from league.policies.search import SearchPlayer
from league.processes import available_cpus
from league.store import levels, lookup, playable
from league.store.lookup import LoadedCheckpoint

_OTHER_OPPONENTS = [*EXAMPLES, "roshambo:all", "bots.py:NAME", "self", "level:5"]  # than checkpoints
_logger = logging.getLogger("league")


class Tournament:
    """The matches of one game. Use it in a `with` block, which closes the environments that the matches share."""

    def __init__(
        self,
        game: Game,
        network: str | None = None,
        temperature: float | None = None,
        engine_timeout: float = ENGINE_TIMEOUT,
    ) -> None:
        self.game, self.network, self.engine_timeout = game, network, engine_timeout
        self.temperature = playing_temperature(game.spec) if temperature is None else temperature
        threads = available_cpus() if game.as_openspiel() else 1  # an environment may keep global state
        self._referee = Referee(game, threads)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._referee.close()

    def policy(self, found: LoadedCheckpoint) -> Policy:
        return playable.policy_of(found, self.game.spec, self.network)

    def usual_entrant(self, name: str, found: LoadedCheckpoint) -> Entrant:
        """Return a checkpoint as it plays unless told otherwise: MuZero's with its search, and any other with none."""
        return self.entrant(name, playable.searching_its_model(found, self.policy(found)))

    def entrant(self, name: str, policy: Policy, temperature: float | None = None) -> Entrant:
        """Return an entrant that samples from a policy, at the tournament's temperature unless another is given."""
        own = self.temperature if temperature is None else temperature
        return Entrant(name, lambda: player_of(policy, self.game.spec, own), policy)

    def searcher(self, name: str, found: LoadedCheckpoint, simulations: int) -> Entrant:
        """Return an entrant that searches before each move."""
        if found.checkpoint.network.model:
            return self.entrant(name, playable.searching_its_model(found, self.policy(found), simulations))
        advisors = playable.advisors_of(found, self.game, self.network, simulations)
        return Entrant(name, lambda: SearchPlayer(advisors, self.temperature))

    def opponents(
        self,
        names: Sequence[str],
        found: LoadedCheckpoint,
        policy: Policy,
        run_dir: Path | str | None = None,
        own_temperature: float | None = None,
    ) -> list[tuple[Entrant, int | None]]:
        """Return the named or default opponents of `found`, each with its step if it is another checkpoint."""
        run_dir = run_dir or (found.run.path if found.run else None)
        sides: dict[str, tuple[Entrant, int | None]] = {}
        own = f"pretrained:{without_parameters(self.game.spec.name)}"
        for name in opponents_for(self.game, names, own if own in lookup.pretrained() else None):
            if name.startswith("level:"):
                level = parse_whole_number(name.removeprefix("level:"), 1, LEVELS, "level:N takes a level")
                temperature = levels.temperature_of(level, found, self.game, self.network)
                sides[name] = self.entrant(name, self.policy(found), temperature), None
            elif entrant := builtin_opponent(name, self.game, self.engine_timeout):
                sides[entrant.name] = entrant, None
            elif name == "self":
                sides[name] = self.entrant(name, policy, own_temperature), None
            elif names or found.run or name == own:  # a checkpoint that has left its run has no earlier snapshot
                other = lookup.checkpoint(name, run_dir, found.checkpoint.step, others=_OTHER_OPPONENTS)
                sides[name] = self.usual_entrant(name, other), None if other.mixture else other.checkpoint.step
        return list(sides.values())

    def play(
        self,
        player: Entrant,
        opponent: Entrant,
        games: int,
        seed: int,
        on_progress: Callable[[str, int], None] | None = None,
    ) -> Match:
        """Play one match, and log a warning for any failed games, repeated games or corrected guesses."""

        def after_games(count: int) -> None:
            if on_progress:
                on_progress(opponent.name, count)

        after_games(0)
        with playable.one_thread_each():
            match = self._referee.play(player, opponent, games, seed, after_games)
        for notice in filter(None, [*match.corrections, match.failure_notice(), match.replay_notice()]):
            _logger.warning(notice)
        return match

    def play_all(
        self,
        fixtures: Sequence[tuple[Entrant, Entrant, int]],
        games: int,
        on_progress: Callable[[str, int], None] | None = None,
        on_match: Callable[[Match], None] | None = None,
    ) -> list[Match]:
        """Play each player against its opponent, with its seed.

        When a match disproves a guess about the game, those before it are played again, so that all can be compared.
        """
        matches: dict[int, Match] = {}
        while len(matches) < len(fixtures):
            number = min(set(range(len(fixtures))).difference(matches))
            player, opponent, seed = fixtures[number]
            match = self.play(player, opponent, games, seed, on_progress)
            if on_match:
                on_match(match)
            matches = {number: match} if match.corrections else matches | {number: match}
        return [matches[number] for number in range(len(fixtures))]
