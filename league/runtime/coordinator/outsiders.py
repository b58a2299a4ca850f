"""What a start of a run brings in from outside: first weights, and guests."""

from dataclasses import dataclass

from league.config.settings import Settings
from league.errors import InputError
from league.eval import roshambo
from league.eval.opponents import EXAMPLES, builtin_opponent
from league.games.protocol import Arrays, Game
from league.policies.slots import OWN_SHAPE
from league.population.members import guest_name
from league.store import lookup, playable
from league.store.directory import RunDirectory
from league.store.lookup import LoadedCheckpoint


@dataclass(frozen=True, slots=True)
class Outsiders:
    first_weights: Arrays  # empty for new ones
    checkpoints: dict[str, LoadedCheckpoint]  # by name, the guests that the run has no copy of yet
    scripted: set[str]


def outsiders(settings: Settings, game: Game, run: RunDirectory | None) -> Outsiders:
    """Find the guests and the first weights, or raise InputError. `run` is the one that is being resumed."""
    checkpoints, scripted = {}, set()
    if settings.league.guests and len(game.spec.seats) == 1:
        raise InputError(f"{game.spec.name} has one seat, so there is none for an opponent.")
    for source in settings.league.guests:
        name = guest_name(source)
        if source.startswith(roshambo.PREFIX):
            raise InputError(f"{source} is only for evaluation: the bots measure play against opponents never met.")
        if builtin_opponent(source, game):
            scripted.add(name)
        elif not (run and run.checkpoint(name).exists()):
            found = lookup.checkpoint(source, None, others=EXAMPLES)
            checkpoints[name] = _fitting(found, settings, game, ("core", "memory"))
    if not settings.init or (run and run.state.exists()):
        return Outsiders({}, checkpoints, scripted)
    shared = (*(key for key in OWN_SHAPE if key != "heads"), "core", "memory")  # One head may seed several.
    first = _fitting(lookup.checkpoint(settings.init, None), settings, game, shared)
    return Outsiders(first.weights, checkpoints, scripted)


def _fitting(found: LoadedCheckpoint, settings: Settings, game: Game, shared: tuple[str, ...]) -> LoadedCheckpoint:
    if found.mixture:
        raise InputError("A run cannot take in `nash`, which is several checkpoints. Name one, such as `best`.")
    playable.policy_of(found, game.spec, settings.network.factory)
    if settings.network.factory and not found.checkpoint.network.factory:
        raise InputError(f"{found.path} has a built-in network, and this run has {settings.network.factory}.")
    for key in shared:
        if (theirs := getattr(found.checkpoint.network, key)) != (ours := getattr(settings.network, key)):
            raise InputError(f"{found.path} has a network with {key} {theirs}, and this run's has {ours}.")
    network = found.checkpoint.network
    if network.version > 1 and not network.factory:  # The run builds the network anew, from its own spec.
        for key in ("parts", "counts", "combinations", "symmetries", *(["state_size"] if network.critic else [])):
            if (theirs := getattr(found.checkpoint.game, key)) != (ours := getattr(game.spec, key)):
                raise InputError(f"{found.path} reads the game with {key} {theirs}, and this run with {ours}.")
    return found
