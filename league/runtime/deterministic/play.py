"""All the games of a deterministic run: one actor, and one more for each scripted guest, which take turns."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from league.config.settings import Settings
from league.core.experience import ExperienceSpec
from league.core.policy import Policy
from league.errors import LeagueError
from league.games.protocol import Arrays
from league.games.registry import make_game
from league.population.league import ACTORS
from league.population.members import guest_name
from league.runtime.coordinator.dealer import matchups_of
from league.runtime.coordinator.keeper import Keeper
from league.runtime.roles.actor import Actor, Output
from league.runtime.roles.guest import GuestActor

_MOST_REFUSALS = 1000  # in a row, by a matchmaker


class Play:
    def __init__(
        self,
        settings: Settings,
        spec: ExperienceSpec,
        keeper: Keeper,
        slots: Policy,
        seeds: np.random.Generator,
        on_step: Callable[[Output], None],
    ) -> None:
        self._keeper, self._on_step = keeper, on_step
        game, size = make_game(settings.game, spec.game), settings.actors.games
        self._actor = Actor(game, spec, settings, slots, size, seeds, keeps_histories=True)
        self._is_going = np.zeros(size, np.bool_)
        scripted = [source for source in settings.league.guests if guest_name(source) in keeper.league.scripted]
        guests = [GuestActor(source, game, spec, settings, slots, seeds) for source in scripted]
        self._guests = {guest.name: guest for guest in guests}
        self._venues = {ACTORS: max(1, size // 2)} | {guest.name: guest.size for guest in guests}

    def train(self) -> None:
        """Make one move in every game. If too few games are waiting to fill the batch, deal a series instead."""
        if self._actor.games_waiting >= np.count_nonzero(~self._is_going):
            self._step()
        elif not any(self._deal(training=True) for _ in range(_MOST_REFUSALS)):
            raise LeagueError(f"The matchmaker has chosen no opponent {_MOST_REFUSALS:,} times in a row.")

    def rate(self, games: int, check_for_stop: Callable[[], None]) -> None:
        """Play about this many games between frozen members, and finish all that are in flight."""
        dealing = self._keeper.league.dealing
        enough = dealing.rating_games + games
        while True:
            check_for_stop()
            wants_more = dealing.rating_games < enough and not self._actor.games_waiting
            if wants_more and self._deal(training=False):
                continue
            if not (self._is_going.any() or self._actor.games_waiting):
                break
            self._step()

    def close(self) -> None:
        self._actor.close()
        for guest in self._guests.values():
            guest.close()

    def state(self) -> tuple[dict[str, Any], Arrays]:
        """A guest plays a whole series in one turn, so only the main actor has games in flight."""
        values, arrays = self._actor.state()
        return values, arrays | {"is_going": self._is_going}

    def restore(self, values: Mapping[str, Any], arrays: Arrays) -> bool:
        """Return whether the games in flight could be played again as they were."""
        self._is_going[:] = arrays["is_going"]
        return self._actor.restore(values, arrays, np.flatnonzero(self._is_going))

    def _deal(self, training: bool) -> bool:
        if not (dealt := self._keeper.league.deal(self._venues, training)):
            return False
        venue, matchups = dealt[0], matchups_of(dealt[1], self._keeper.archive.spec)
        if venue == ACTORS:
            self._actor.add(matchups)
        else:
            self._guests[venue].play(matchups, self._on_step)
        return True

    def _step(self) -> None:
        starting = np.flatnonzero(~self._is_going)[: self._actor.games_waiting]
        self._actor.begin(starting)
        self._is_going[starting] = True
        self._actor.ask(np.flatnonzero(self._is_going))
        output = self._actor.step()
        self._is_going[output.over] = False
        self._on_step(output)
