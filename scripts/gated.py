"""A game and a network that can be made to wait at a chosen moment of a run, for `stops.py` and the tests.

A process waits at a moment for as long as a file of that name is in the current folder, and marks that it is there.
"""

import os
import sys
import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

_IS_WORKER = "workers" in Path(sys.argv[0]).parts
_fsync = os.fsync


def _wait_at(moment: str) -> None:
    while Path(moment).exists():
        Path(f"{moment}.reached").touch()
        time.sleep(0.05)


def _fsync_at_the_gate(fd: Any) -> None:
    if Path("run/state.safetensors.partial").exists():
        _wait_at("save")
    _fsync(fd)


os.fsync = _fsync_at_the_gate


class Echo(gymnasium.Env[Any, Any]):
    """See one of four values, and name it."""

    def __init__(self) -> None:
        _wait_at("start-up" if _IS_WORKER else "constructor")
        self.observation_space = self.action_space = gymnasium.spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._shown = int(self.np_random.integers(4))
        return self._shown, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        _wait_at(f"step-{os.getpid()}")
        return self._shown, float(action == self._shown), True, False, {}


def network(spec: Any) -> Any:
    import torch

    class Linear(torch.nn.Linear):
        def forward(self, observations: torch.Tensor) -> Any:
            if torch.is_grad_enabled():
                _wait_at("update")
            outputs = super().forward(observations)
            return outputs[:, 1:], outputs[:, 0]

    return Linear(int(np.prod(spec.observation_shape)), 1 + spec.actions)
