"""The rules of the battle, for many games at once. All units act together in each round."""

import numpy as np

from league.games.protocol import Flags, Floats, Integers

SIZE = 20.0  # of the square field
SIGHT, RANGE, SPEED = 9.0, 5.0, 1.0
HEALTH = 7  # Each hit takes one.
COOLDOWN = 2  # rounds in which a unit cannot fire after a shot
ROUNDS = 80
# An order is to stand, to take one of these steps, or to fire at an enemy. Forward is towards the enemy.
STEPS = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]], np.float32) * SPEED
FIRST_SHOT = len(STEPS)


class Fields:
    """Arrays are [games, 2 teams, units, ...]. Each team's places are in its own frame, where it starts on the left."""

    def __init__(self, games: int, units: int) -> None:
        self.units = units
        self.places = np.zeros((games, 2, units, 2), np.float32)
        self.health = np.zeros((games, 2, units), np.int64)
        self.cooldowns = np.zeros_like(self.health)
        self.rounds = np.zeros(games, np.int64)

    def reset(self, games: Integers, seeds: Integers) -> None:
        for game, seed in zip(games.tolist(), seeds.tolist(), strict=True):
            random = np.random.default_rng(seed)
            centres = np.column_stack([np.full(2, 3.5), random.uniform(6, SIZE - 6, 2)])
            self.places[game] = centres[:, None] + random.uniform(-3, 3, (2, self.units, 2))
        self.health[games] = HEALTH
        self.cooldowns[games] = self.rounds[games] = 0

    def enemy_places(self, games: Integers, teams: Integers | int) -> Floats:
        """Return where the other team's units are in each team's own frame, [G, units, 2]."""
        places = self.places[games, 1 - teams]
        places[..., 0] = SIZE - places[..., 0]
        return np.asarray(places)

    def scripted_orders(self, games: Integers, team: int) -> Integers:
        """Focus fire: shoot the weakest unit in range. With none in range, march on the nearest, seen or not."""
        offsets = self.enemy_places(games, team)[:, None] - self.places[games, team][:, :, None]
        health = self.health[games, 1 - team][:, None]
        distances = np.where(health > 0, lengths(offsets), np.inf)
        in_range = distances <= RANGE
        shots = FIRST_SHOT + np.where(in_range, health, np.inf).argmin(2)
        nearest = np.take_along_axis(offsets, distances.argmin(2)[..., None, None], 2)[:, :, 0]
        is_ready = self.cooldowns[games, team] == 0
        return np.asarray(np.where(in_range.any(2), shots * is_ready, (nearest @ STEPS.T).argmax(2)))

    def play_round(self, games: Integers, orders: Integers) -> Integers:
        """Carry out legal orders, [G, 2, units]. Return the health that each team lost, [G, 2]."""
        health = self.health[games]
        orders = orders * (health > 0)
        hits = (orders[..., None] == FIRST_SHOT + np.arange(self.units)).sum(2)[:, ::-1]
        losses = np.minimum(hits, health)
        fires = orders >= FIRST_SHOT
        self.health[games] = health - losses
        self.cooldowns[games] = np.where(fires, COOLDOWN, np.maximum(self.cooldowns[games] - 1, 0))
        self.places[games] = (self.places[games] + STEPS[orders * ~fires]).clip(0, SIZE)
        self.rounds[games] += 1
        return np.asarray(losses.sum(2))

    def is_standing(self, games: Integers) -> Flags:
        """Return whether each team has a unit left, [G, 2]."""
        return np.asarray(self.health[games].any(2))


def lengths(offsets: Floats) -> Floats:
    return np.asarray(np.hypot(offsets[..., 0], offsets[..., 1]))
