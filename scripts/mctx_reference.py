"""Writes tests/search/mctx.json: what mctx's Gumbel search finds in the tests' fixed tree.

It needs mctx, which league does not install: pip install mctx && PYTHONPATH=. python scripts/mctx_reference.py
"""

import json
from pathlib import Path
from typing import Any

import jax
import mctx
import numpy as np

from tests.search import table

CASES = [(1, 0.9, 3, 16), (1, 0.9, 16, 4), (1, 1.0, 50, 16), (2, 1.0, 7, 2), (2, 0.95, 32, 16), (2, 1.0, 5, 1)]


def searched(seats: int, discount: float, simulations: int, considered: int) -> dict[str, Any]:
    following, rewards, logits, values = map(jax.numpy.asarray, (table.NEXT, table.REWARDS, table.LOGITS, table.VALUES))

    def step(_: None, key: Any, actions: Any, at: Any) -> tuple[Any, Any]:
        discounts, after = jax.numpy.full(len(at), discount if seats == 1 else -discount), following[at, actions]
        output = mctx.RecurrentFnOutput(
            reward=rewards[at, actions], discount=discounts, prior_logits=logits[after], value=values[after]
        )
        return output, after

    at = jax.numpy.arange(table.ROOTS)
    root = mctx.RootFnOutput(prior_logits=logits[at], value=values[at], embedding=at)
    found = mctx.gumbel_muzero_policy(
        None, jax.random.PRNGKey(simulations), root, step, simulations, max_num_considered_actions=considered
    )
    arrays = {
        "gumbels": found.search_tree.extra_data.root_gumbel,
        "actions": found.action,
        "policies": found.action_weights,
        "visits": found.search_tree.summary().visit_counts,
        "q": found.search_tree.summary().qvalues,
    }
    case = {"seats": seats, "discount": discount, "simulations": simulations, "considered": considered}
    return case | {name: np.asarray(each, np.float64).round(6).tolist() for name, each in arrays.items()}


if __name__ == "__main__":
    lines = [json.dumps(searched(*case)) for case in CASES]
    (Path(__file__).parents[1] / "tests/search/mctx.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
