"""Games come in series with the same members, since each slot in play costs the inference server a forward pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from league.eval.teams import teams_of
from league.games.protocol import Floats, GameSpec, Numbers


@dataclass(frozen=True, slots=True)
class Series:
    """`member` takes each team in turn: game k has matchup k modulo their number."""

    id: int
    member: str
    opponents: tuple[str, ...]  # for the teams after the member's, repeated if they are fewer
    games: int  # a multiple of the number of teams
    incarnation: int | None  # the member's, if it is live and trains on these games

    def matchups(self, spec: GameSpec) -> list[list[str]]:
        """For each of the member's teams, the slot of each seat."""
        teams = teams_of(spec)
        team_of = {seat: team for team, seats in enumerate(teams) for seat in seats}
        order = [self.member, *(self.opponents * len(teams))]
        return [
            [order[(team_of[seat] - own) % len(teams)] for seat in range(len(spec.seats))] for own in range(len(teams))
        ]

    def returns_by_opponent(
        self, spec: GameSpec, returns: Floats
    ) -> Iterator[tuple[str, Sequence[tuple[Numbers, Numbers]]]]:
        """From [games, seats], for each of the member's teams, its own returns and that opponent's."""
        teams, matchups = teams_of(spec), np.array(self.matchups(spec))
        by_team = [returns[team :: len(teams)].astype(np.float64) for team in range(len(teams))]
        for opponent in dict.fromkeys(self.opponents):
            if opponent != self.member or self.incarnation is None:  # self-play says nothing about an opponent
                parts = zip(by_team, teams, matchups == opponent, strict=True)
                yield opponent, [(games[:, own].mean(1), games[:, other].mean(1)) for games, own, other in parts]
