"""Exports a policy that takes a game's own observations and gives its own actions, and checks it in real games."""

import contextlib
from typing import Any

import numpy as np
import torch

from league.core.policy import PROBABILITIES, Request
from league.games import checks
from league.games.actions import as_values, random_action
from league.games.native import NativeForm
from league.games.protocol import Game
from league.networks.export import checked, session_of, to_onnx
from league.networks.native import Native
from league.policies.network import NetworkPolicy

_DECISIONS = 64
_TIE = 1e-3  # between the two likeliest options of a choice, within which rounding may change the top action


def export_native(
    policy: NetworkPolicy,
    game: Game,
    seat: int | None,
    return_scale: float,
    temperature: float,
    description: dict[str, Any],
) -> tuple[bytes, dict[str, Any]]:
    """Return the model, and what to report of it."""
    form = game.native_form(seat) or NativeForm(game.spec)
    module = Native(policy.network, form, seat, temperature, return_scale)
    example = module.blank_inputs(3)
    outputs = list(module(*map(torch.from_numpy, example.values())))
    model, signature = to_onnx(module, example, outputs, description)
    differences = _differences(session_of(model), outputs, module, form, policy, game, seat, return_scale)
    return model, signature | {"largest_difference": checked(differences)}


def _differences(
    session: Any,
    outputs: list[str],
    module: Native,
    form: NativeForm,
    policy: NetworkPolicy,
    game: Game,
    only_seat: int | None,
    return_scale: float,
) -> list[float]:
    """Play at random, and feed the model as an engine would. Compare its value and top action with the policy's."""
    spec, only, random, blank = game.spec, np.array([0]), np.random.default_rng(0), module.blank_inputs(1)
    differences, is_over = [0.0], True
    with contextlib.closing(game.batch(1)) as batch:
        for _ in range(_DECISIONS * (1 if only_seat is None else len(spec.seats))):
            if is_over:
                batch.reset(only, random.integers(2**31, size=1))
                ours = np.zeros((len(spec.seats), 1, policy.memory), np.float32)
                theirs = [blank.get("memory")] * len(spec.seats)
            (seat,), seen, masks = checks.next_turns(spec, batch, only)
            if only_seat in (None, seat):
                decision = policy.submit(Request(seen, masks, ours[seat], extras=(PROBABILITIES, "values")))
                own = batch.library_view(0)[0] if type(form) is not NativeForm else seen[0]
                given = {name: array[None] for name, array in form.arrays_of(own, seat).items()}
                given |= {"action_mask": masks[:, form.mask_places], "seat": np.array([seat]), "memory": theirs[seat]}
                inputs = {name: np.asarray(given[name], array.dtype) for name, array in blank.items()}
                answer = dict(zip(outputs, session.run(None, inputs), strict=True))
                ours[seat], theirs[seat] = decision.memories, answer.get("next_memory")
                differences.append(abs(answer["value"][0] / return_scale - decision.extras["values"][0]))
                choices = np.split(decision.extras[PROBABILITIES][0], np.cumsum(spec.choices))[:-1]
                if all((each > each.max() * (1 - _TIE)).sum() == 1 for each in choices):
                    wanted = form.values_of(game.library_action(as_values(decision.actions)[0], seat))
                    found = np.concatenate([answer[f"top_{each.name}"].ravel() for each in form.outputs])
                    differences.append((np.abs(found - wanted) / form.units(wanted)).max())
            step = batch.step(only, random_action(spec, masks, random))
            is_over = bool(step.terminated[0] or step.truncated[0])
    return differences
