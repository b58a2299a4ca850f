"""What an actor puts between its games and the league's slots: a search over the real rules, or an ensemble's noise."""

import dataclasses
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from league.core.experience import ExperienceSpec, SearchPlan
from league.core.policy import VERSIONS, Decision, Pending, Policy, Request, playing_temperature
from league.games.actions import random_actions
from league.games.protocol import Arrays, Game, Integers
from league.policies.search import Advisor
from league.policies.slots import OneMember, split_by_member
from league.search.gumbel import Improvement, gumbel_search

SEARCH_POLICY, SEARCH_VALUES = "search_policy", "search_values"  # extras: [B, actions], and the scaled returns
PROPOSALS, NOISE = "proposals", "noise"  # an ensemble's extras: each head's action, [B, heads, continuous], and σ, [B]
UNTRAINED = -1.0  # in place of σ, until the first update
_NOISE_LEVELS = 3  # 0, σ and 2σ


def acting_policy(
    spec: ExperienceSpec, game: Game, slots: Policy, live: Collection[str], random: np.random.Generator
) -> Policy:
    """`live` names the members that learn, and so explore."""
    if not spec.acting:
        return slots
    if spec.acting.search:
        return _Searching(game, spec.acting.search, spec.discount, slots, live, random)
    return _Exploring(slots, spec.acting.asks, live, random)


def explored(found: Improvement, request: Request, share: float, random: np.random.Generator) -> Integers:
    """Return the search's actions, with this share of them replaced by uniform draws."""
    uniform = np.where(request.masks, random.random(request.masks.shape), -1).argmax(1)
    return np.where(random.random(len(request)) < share, uniform, found.actions)


class _Searching:
    """Every member searches before it moves, and judges the leaves with its own slot."""

    memory = 0

    def __init__(
        self,
        game: Game,
        plan: SearchPlan,
        discount: float,
        slots: Policy,
        live: Collection[str],
        random: np.random.Generator,
    ) -> None:
        self._game, self._plan, self._discount = game, plan, discount
        self._slots, self._live, self._random = slots, live, random

    def submit(self, request: Request) -> Decision:
        parts = [(rows, self._search(member, own)) for member, rows, own in split_by_member(request)]
        return Decision.gathered(request, parts)

    def _search(self, member: str, request: Request) -> Decision:
        plan, positions, spec, slot = self._plan, request.positions, self._game.spec, _Slot(self._slots, member)
        assert positions
        advisor = Advisor(self._game, slot, spec, plan.return_scale, plan.simulations, self._discount)
        is_live = member in self._live
        noise = 1.0 if is_live else playing_temperature(spec)
        found = gumbel_search(advisor.model(positions.batch, positions.games), plan, noise, self._random)
        values = found.returns[np.arange(len(request)), positions.seats] / plan.return_scale
        extras: Arrays = {
            VERSIONS: np.full(len(request), slot.oldest_version),
            SEARCH_POLICY: found.policies.astype(np.float32),
            SEARCH_VALUES: values.astype(np.float32),
        }
        return Decision(explored(found, request, plan.random_share * is_live, self._random), request.memories, extras)


class _Slot:
    """One member's slot for the length of a search. It notes the version of the weights that answer first."""

    memory = 0

    def __init__(self, slots: Policy, member: str) -> None:
        self._slot = OneMember(slots, member)
        self.oldest_version: int | None = None

    def submit(self, request: Request) -> Decision:
        decision = self._slot.submit(dataclasses.replace(request, extras=(*request.extras, VERSIONS))).result()
        if self.oldest_version is None:
            self.oldest_version = int(decision.extras[VERSIONS][0])
        return decision


class _Exploring:
    """A live member plays each game with one head, which the game's seed draws, and adds Gaussian noise.

    Each place in the batch stands for an actor of its own: a third add no noise, a third σ and a third 2σ.
    """

    memory = 0

    def __init__(
        self, slots: Policy, asks: tuple[str, ...], live: Collection[str], random: np.random.Generator
    ) -> None:
        self._slots, self._asks, self._live, self._random = slots, asks, live, random

    def submit(self, request: Request) -> Pending:
        parts = []
        for member, rows, own in split_by_member(request):
            extras = (*own.extras, *self._asks) if member in self._live else own.extras
            asked = dataclasses.replace(own, extras=extras)
            parts.append((rows, asked, OneMember(self._slots, member).submit(asked)))
        return _Noisy(request, parts, self._random)


@dataclass(frozen=True, slots=True)
class _Noisy:
    request: Request
    parts: list[tuple[Integers, Request, Pending]]
    random: np.random.Generator

    def result(self) -> Decision:
        answers = [(rows, self._with_noise(asked, pending.result())) for rows, asked, pending in self.parts]
        return Decision.gathered(self.request, answers)

    def _with_noise(self, request: Request, decision: Decision) -> Decision:
        if PROPOSALS not in decision.extras:
            return decision
        positions, proposals, noise = request.positions, decision.extras[PROPOSALS], decision.extras[NOISE]
        assert positions
        if noise[0] == UNTRAINED:
            return dataclasses.replace(decision, actions=random_actions(positions.spec, request.masks, self.random))
        actions = proposals[np.arange(len(request)), positions.seeds[positions.games] % proposals.shape[1]]
        stds = noise * ((positions.games + 1) % _NOISE_LEVELS)
        actions = actions + stds[:, None] * self.random.standard_normal(actions.shape)
        return dataclasses.replace(decision, actions=actions.clip(-1, 1).astype(np.float32))
