"""Builds the game and the policy of a stored checkpoint. A user's own code is imported only if the caller names it."""

import contextlib
import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from league.config.stored import ask_to_name
from league.core.experience import SearchPlan
from league.core.policy import Policy
from league.errors import InputError, check_number
from league.factories import short_name
from league.games.protocol import Game, GameSpec
from league.games.registry import is_users_own, make_game
from league.policies.mixture import Mixture
from league.policies.search import USUAL_IN_A_MODEL, USUAL_SIMULATIONS, Advisor, Advisors
from league.search.puct import MAX_SIMULATIONS
from league.store.lookup import LoadedCheckpoint

if TYPE_CHECKING:
    from league.eval.exploitability import Tree
    from league.policies.network import NetworkPolicy

_MOST_IN_A_MODEL = 2000  # simulations, since a match keeps a tree for each of its games at once


def game_of(found: LoadedCheckpoint, named: str | None) -> Game:
    """Make the checkpoint's game, or the named one, and check that the checkpoint can play it."""
    stored = found.checkpoint.game.name
    if named is None and is_users_own(stored):
        raise ask_to_name(found.path, "--game", stored)
    game = make_game(named or stored, found.checkpoint.game)
    found.checkpoint.check_plays(game.spec, str(found.path))
    return game


def policy_of(found: LoadedCheckpoint, spec: GameSpec, named_network: str | None) -> Policy:
    """Return the checkpoint's network as a policy, or a mixture if `found` has several members."""
    if found.mixture:
        return Mixture([(weight, policy_of(part, spec, named_network)) for weight, part in found.mixture])
    return network_of(found, spec, named_network)


def why_no_search(found: LoadedCheckpoint, game: Game) -> str | None:
    """Return the reason that this checkpoint cannot search in this game, or None if it can."""
    if not game.spec.is_discrete:
        return "its actions cannot be listed"
    if found.checkpoint.network.model:
        return None
    return game.why_no_search() or ("its network has a recurrent core" if found.checkpoint.network.memory else None)


def usual_simulations(found: LoadedCheckpoint, game: Game) -> int:
    """Return how much a checkpoint searches against a person. Environments are too slow to copy unless asked."""
    if found.checkpoint.network.model:
        return USUAL_IN_A_MODEL
    return 0 if game.stepped_in_python or why_no_search(found, game) else USUAL_SIMULATIONS


def searching_its_model(found: LoadedCheckpoint, policy: Policy, simulations: int = USUAL_IN_A_MODEL) -> Policy:
    """Return the checkpoint's policy, made to search before each move if its network has a model of the game."""
    if not found.checkpoint.network.model:
        return policy
    from league.policies.learned_model import ModelSearch
    from league.policies.network import NetworkPolicy

    check_number("--simulations", simulations, 1, _MOST_IN_A_MODEL, whole=True)
    if isinstance(policy, Mixture):
        pairs = zip(found.mixture, policy.parts, strict=True)
        return Mixture([(weight, searching_its_model(part, own, simulations)) for (weight, part), (_, own) in pairs])
    assert isinstance(policy, NetworkPolicy)
    return ModelSearch(policy, SearchPlan(simulations), found.checkpoint.discount)


def advisors_of(
    found: LoadedCheckpoint,
    game: Game,
    named_network: str | None,
    simulations: int | None,
    level_temperature: float | None = None,
) -> Advisors:
    """Return an advisor for the checkpoint, or one for each member of a mixture.

    With `simulations` of None, the advisors search as `usual_simulations` says.
    Asking for simulations where search is impossible raises InputError.
    """
    if simulations is None:
        simulations = 0 if level_temperature else usual_simulations(found, game)
    check_number("--simulations", simulations, 0, MAX_SIMULATIONS, whole=True)
    if simulations and (reason := why_no_search(found, game)):
        raise InputError(f"{game.spec.name} cannot be searched: {reason}. Leave out --simulations.")

    def advisor(part: LoadedCheckpoint) -> Advisor:
        policy, stored = network_of(part, game.spec, named_network), part.checkpoint
        scale, discount, model = stored.return_scale, stored.discount, None
        if stored.network.model:
            from league.policies.learned_model import LearnedModel

            model = functools.partial(LearnedModel, policy, discount, scale)
        return Advisor(game, policy, stored.game, scale, simulations, discount, level_temperature, model)

    return Advisors([(weight, advisor(part)) for weight, part in found.mixture or [(1.0, found)]])


def network_of(found: LoadedCheckpoint, spec: GameSpec, named_network: str | None) -> "NetworkPolicy":
    """Build the checkpoint's network and load its weights. Raises InputError if they do not fit or are damaged."""
    checkpoint, weights = found.checkpoint, found.weights
    checkpoint.check_plays(spec, str(found.path))
    network = checkpoint.network
    if network.factory:
        if not named_network or short_name(named_network) != short_name(network.factory):
            raise ask_to_name(found.path, "--network", network.factory)
        network = network.model_copy(update={"factory": named_network})
    from league.policies.network import NetworkPolicy  # torch takes seconds, and bad input should not wait

    policy = NetworkPolicy(checkpoint.game, network)
    wanted = {key: tensor.numel() for key, tensor in policy.network.tensors().items()}
    if wanted != {key: array.size for key, array in weights.items()} or policy.memory != network.memory:
        whose = network.factory or "the network that it names, so it is damaged"
        raise InputError(f"The weights in {found.path} do not fit {whose}.")
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise InputError(f"{found.path} is damaged: some of its weights are not finite.")
    policy.load(checkpoint.step, weights)
    return policy


def tree_of(game: Game) -> "Tree":
    """Walk a game's tree for exact exploitability. OpenSpiel is imported only then."""
    from league.eval.exploitability import Tree

    return Tree(game)


@contextlib.contextmanager
def one_thread_each() -> Iterator[None]:
    """Limit torch to one thread. A match has its own threads, and torch's would only take CPU from the engines."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
