"""The battle behind the game protocol: what a unit sees, and what its team is paid."""

import numpy as np

from league.errors import InputError, check_number
from league.games.battle.rules import COOLDOWN, FIRST_SHOT, HEALTH, RANGE, ROUNDS, SIGHT, SIZE, Fields, lengths
from league.games.protocol import Actions, Flags, Floats, Game, GameBatch, GameSpec, Integers, Observations, Part, Step

_TEAMS = ("red", "blue")
_OWN_VALUES, _UNIT_VALUES, _STATE_VALUES = 5, 7, 4
_MOST_UNITS = 26
# Against the script, a team's own wounds cost less than the enemy's pay. Otherwise running away would be a fair plan.
_WOUND_COST = 0.25
_WIN = 1.0  # on top of the 1 that wiping out the enemy pays hit by hit


class Battle(Game):
    """`enemy` is `scripted`, which leaves only the red seats, or `self`, for a zero-sum game of two teams."""

    is_built_in = True

    def __init__(self, units: int = 5, enemy: str = "scripted") -> None:
        check_number("battle's units", units, 1, _MOST_UNITS, whole=True)
        if enemy not in ("scripted", "self"):
            raise InputError(f"battle's enemy must be scripted or self, not {enemy!r}.")
        self.units, self.teams = units, 1 if enemy == "scripted" else 2
        own, listed = _OWN_VALUES + units, units * _UNIT_VALUES
        changed = [*([f"units={units}"] if units != 5 else []), *(["enemy=self"] if self.teams == 2 else [])]
        self.spec = GameSpec(
            name=f"battle({','.join(changed)})".removesuffix("()"),
            seats=tuple(f"{team}_{unit}" for team in _TEAMS[: self.teams] for unit in range(units)),
            observation_shape=(own + 2 * listed,),
            parts=tuple(Part("units", start, (units, _UNIT_VALUES)) for start in (own, own + listed)),
            actions=FIRST_SHOT + units,
            state_size=2 * units * _STATE_VALUES + 1,
            hidden_information=True,
            zero_sum=self.teams == 2,
            cooperative=self.teams == 1,
            winning_return=None if self.teams == 2 else 1 + _WIN / 2,
            return_bound=1 + _WIN,
            teams=(0,) * units + (1,) * units if self.teams == 2 else (),
        )

    def batch(self, size: int) -> "Battles":
        return Battles(self, size)

    def describe_observation(self) -> str:
        return (
            "The unit's x, y, health, cooldown and the time, and a one-hot of its number. Then for each ally and each "
            "enemy: whether it is in sight, its offset in x and y, distance, health and cooldown, and whether it is in "
            "range."
        )


class Battles(GameBatch):
    """The living units give their orders one after another, unseen, and then the round is played."""

    def __init__(self, game: Battle, size: int) -> None:
        self._units, self._teams = game.units, game.teams
        self._fields = Fields(size, game.units)
        self._orders = np.zeros((size, 2, game.units), np.int64)
        self._seats = np.zeros(size, np.int64)  # to move

    def reset(self, games: Integers, seeds: Integers) -> None:
        self._fields.reset(games, seeds)
        self._seats[games] = 0

    def to_move(self, games: Integers) -> Integers:
        return self._seats[games]

    def observe(self, games: Integers, seats: Integers) -> tuple[Observations, Flags]:
        (teams, units), rows = np.divmod(seats, self._units), np.arange(len(games))
        places, health, cooldowns = self._as_seen_by(games, teams)
        offsets = places - places[rows, units][:, None]
        distances = lengths(offsets)
        in_sight = (health > 0) & (distances <= SIGHT)
        in_range = in_sight & (distances <= RANGE)
        features = np.dstack([in_sight, offsets / SIGHT, distances / SIGHT, health, cooldowns, in_range])
        own = [places[rows, units] / SIZE, health[rows, units], cooldowns[rows, units], self._time(games)]
        listed = (features * in_sight[..., None]).reshape(len(games), -1)
        masks = np.ones((len(games), FIRST_SHOT + self._units), np.bool_)
        masks[:, FIRST_SHOT:] = in_range[:, self._units :] & (cooldowns[rows, units] == 0)[:, None]
        return np.column_stack([*own, np.eye(self._units)[units], listed]).astype(np.float32), masks

    def state(self, games: Integers, seats: Integers) -> Floats:
        places, health, cooldowns = self._as_seen_by(games, seats // self._units)
        units = np.dstack([places / SIZE, health, cooldowns]) * (health > 0)[..., None]
        return np.column_stack([units.reshape(len(games), -1), self._time(games)]).astype(np.float32)

    def step(self, games: Integers, actions: Actions) -> Step:
        seats = self._seats[games]
        self._orders[(games, *np.divmod(seats, self._units))] = actions
        alive = self._alive(games)
        waiting = alive & (np.arange(alive.shape[1]) > seats[:, None])
        paid, over = np.zeros((len(games), self._teams), np.float32), np.zeros(len(games), np.bool_)
        if (is_ready := ~waiting.any(1)).any():
            paid[is_ready], over[is_ready] = self._play_round(games[is_ready])
            waiting[is_ready] = self._alive(games[is_ready])
        self._seats[games] = waiting.argmax(1)
        return Step(paid.repeat(self._units, 1), over, np.zeros_like(over), absent_seats=~alive)

    def render(self, game: int) -> str:
        """Red's units are capitals and blue's are small letters, with their health listed below."""
        places, health, _ = (each[0] for each in self._as_seen_by(np.array([game]), np.array([0])))
        return self._drawn(self._names(0), places, health)

    def view(self, game: int, seat: int) -> str:
        """Return the field as the seat's team sees it, and name the unit that is to get its order."""
        team = seat // self._units
        places, health, _ = (each[0] for each in self._as_seen_by(np.array([game]), np.array([team])))
        lookouts = places[: self._units][health[: self._units] > 0]
        is_seen = (lengths(places[:, None] - lookouts) <= SIGHT).any(1)
        names = self._names(team)
        return f"{self._drawn(names, places, health * is_seen)}\nGive an order to {names[seat % self._units]}."

    def action_name(self, game: int, action: int) -> str:
        steps = ("stand", "forward", "back", "down", "up")
        first = "Aa"[int(self._seats[game] < self._units)]
        return steps[action] if action < FIRST_SHOT else f"fire at {chr(ord(first) + action - FIRST_SHOT)}"

    def _names(self, team: int) -> list[str]:
        return [chr(ord(first) + unit) for first in ("Aa", "aA")[team] for unit in range(self._units)]

    def _drawn(self, names: list[str], places: Floats, health: Floats) -> str:
        cells = np.full((int(SIZE) + 1, int(SIZE) + 1), ".")
        for name, (x, y), left in zip(names, places.round().astype(int), health, strict=True):
            cells[y, x] = name if left else cells[y, x]
        listed = " ".join(f"{name}:{round(left * HEALTH)}" for name, left in zip(names, health, strict=True) if left)
        return "\n".join([*map(" ".join, cells), listed])

    def _play_round(self, games: Integers) -> tuple[Floats, Flags]:
        """Return what each team with seats is paid, and whether the game is over."""
        fields = self._fields
        if self._teams == 1:
            self._orders[games, 1] = fields.scripted_orders(games, team=1)
        losses = fields.play_round(games, self._orders[games]) / (HEALTH * self._units)
        standing = fields.is_standing(games)
        wins = _WIN * (standing & ~standing[:, ::-1])
        paid = losses[:, ::-1] + wins - (losses + wins[:, ::-1] if self._teams == 2 else _WOUND_COST * losses)
        return paid[:, : self._teams].astype(np.float32), ~standing.all(1) | (fields.rounds[games] >= ROUNDS)

    def _alive(self, games: Integers) -> Flags:
        return np.asarray(self._fields.health[games, : self._teams].reshape(len(games), -1) > 0)

    def _time(self, games: Integers) -> Floats:
        return np.asarray(self._fields.rounds[games] / ROUNDS)

    def _as_seen_by(self, games: Integers, teams: Integers) -> tuple[Floats, Floats, Floats]:
        """Return the places, and the health and cooldowns from 0 to 1, of each team's units and then its enemy's."""
        fields = self._fields
        both = games[:, None], np.column_stack([teams, 1 - teams])
        places = np.concatenate([fields.places[games, teams], fields.enemy_places(games, teams)], 1)
        health, cooldowns = (each[both].reshape(len(games), -1) for each in (fields.health, fields.cooldowns))
        return places, health / HEALTH, cooldowns / COOLDOWN
