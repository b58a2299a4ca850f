"""From the names of players and checkpoints to the sides in a match, and the matches between them."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from league.eval.advisor import SearchPlayer
from league.eval.match import play_match
from league.eval.opponents import ENGINE_TIMEOUT, EXAMPLES, builtin_opponent, opponents_for
from league.eval.players import Entrant, Policy, PolicyPlayer, playing_temperature
from league.eval.results import Match
from league.factories import without_parameters
from league.games.protocol import Game
from league.inference import loading, lookup
from league.inference.lookup import Found
from league.processes import available_cpus

_logger = logging.getLogger("league")


@dataclass(frozen=True)
class Field:
    game: Game
    network: str | None = None
    chosen_temperature: float | None = None
    engine_timeout: float = ENGINE_TIMEOUT

    @property
    def temperature(self) -> float:
        return playing_temperature(self.game.spec) if self.chosen_temperature is None else self.chosen_temperature

    def policy(self, found: Found) -> Policy:
        return loading.policy_of(found, self.game.spec, self.network)

    def entrant(self, name: str, policy: Policy) -> Entrant:
        return Entrant(name, lambda: PolicyPlayer(policy, self.game.spec, self.temperature))

    def searcher(self, name: str, found: Found, simulations: int) -> Entrant:
        advisors = loading.advisors_of(found, self.game, self.network, simulations)
        return Entrant(name, lambda: SearchPlayer(advisors, self.temperature))

    def opponents(
        self, names: Sequence[str], found: Found, policy: Policy, run_dir: Path | str | None = None
    ) -> list[tuple[Entrant, int | None]]:
        """Those of the checkpoint `found`, each with its step if it is another checkpoint."""
        run_dir = run_dir or (found.run.path if found.run else None)
        sides: dict[str, tuple[Entrant, int | None]] = {}
        own = f"pretrained:{without_parameters(self.game.spec.name)}"
        for name in opponents_for(self.game, names, own if own in lookup.pretrained() else None):
            if entrant := builtin_opponent(name, self.game, self.engine_timeout):
                sides[entrant.name] = entrant, None
            elif name == "self":
                sides[name] = self.entrant(name, policy), None
            elif names or found.run or name == own:  # a checkpoint that has left its run has no earlier snapshot
                other = lookup.checkpoint(name, run_dir, found.checkpoint.step, others=[*EXAMPLES, "self"])
                sides[name] = self.entrant(name, self.policy(other)), None if other.mixture else other.checkpoint.step
        return list(sides.values())

    def play(
        self,
        player: Entrant,
        opponent: Entrant,
        games: int,
        seed: int,
        on_progress: Callable[[str, int], None] | None = None,
    ) -> Match:
        def after_games(count: int) -> None:
            if on_progress:
                on_progress(opponent.name, count)

        after_games(0)
        threads = available_cpus() if self.game.as_openspiel() else 1  # an environment may keep global state
        with loading.one_thread_each():
            match = play_match(self.game, player, opponent, games, seed, threads, after_games)
        for notice in filter(None, [match.failure_notice(), match.replay_notice()]):
            _logger.warning(notice)
        return match
