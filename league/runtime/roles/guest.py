"""A scripted guest's work. Opponents import Go's compiled code, so this is kept out of every other actor's start."""

from collections.abc import Callable

import numpy as np

from league.config.settings import Settings
from league.core.experience import ExperienceSpec
from league.core.policy import Policy
from league.eval.opponents import builtin_opponent
from league.games.protocol import Game
from league.population.members import guest_name
from league.runtime.messages import Matchups
from league.runtime.roles.actor import Actor, Output


class GuestActor:
    """A scripted guest, such as an engine or a bot, has an actor of its own, so that it holds up no other game."""

    def __init__(
        self,
        source: str,
        game: Game,
        spec: ExperienceSpec,
        settings: Settings,
        slots: Policy,
        seeds: np.random.Generator,
    ) -> None:
        entrant = builtin_opponent(source, game)
        assert entrant, "the guests were checked before the run began"
        self.name, self._player, self._seeds = guest_name(source), entrant.make_player(), seeds
        self.size = self._player.capacity
        self._actor = Actor(game, spec, settings, slots, self.size, seeds, players={self.name: self._player})

    def play(self, dealt: Matchups, on_step: Callable[[Output], None]) -> None:
        """Play a whole series. A player's games all begin together, so they are played in rounds."""
        self._actor.add(dealt)
        while self._actor.games_waiting:
            going = np.arange(min(self.size, self._actor.games_waiting))
            self._actor.begin(going)
            self._player.begin(int(self._seeds.integers(2**31)))
            while len(going):
                self._actor.ask(going)
                on_step(output := self._actor.step())
                going = output.going

    def close(self) -> None:
        self._player.close()
        self._actor.close()
