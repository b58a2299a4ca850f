"""Compare training on a slow environment with bare loops that only step it: `python scripts/measure_adapter.py`.

There is a bare loop for each CPU, timed before and after the run. Keep the machine otherwise idle.
"""

import subprocess
import sys
import tempfile
import time
from typing import Any

import gymnasium

import league
from league.processes import available_cpus

SECONDS = 10


class Laboured(gymnasium.Wrapper[Any, Any, Any, Any]):
    """CartPole, with about a millisecond of Python in each step."""

    def __init__(self) -> None:
        super().__init__(gymnasium.make("CartPole-v1"))

    def step(self, action: Any) -> Any:
        sum(number * number for number in range(20_000))
        return super().step(action)


def bare_loop() -> float:
    env, steps, began = Laboured(), 0, time.perf_counter()
    env.reset(seed=0)
    while (seconds := time.perf_counter() - began) < SECONDS:
        if any(env.step(steps % 2)[2:4]):
            env.reset()
        steps += 1
    return steps / seconds


def bare_rate() -> float:
    loops = [
        subprocess.Popen([sys.executable, __file__, "bare"], stdout=subprocess.PIPE) for _ in range(available_cpus())
    ]
    return sum(float(loop.communicate()[0]) for loop in loops)


def main() -> None:
    before = bare_rate()
    with tempfile.TemporaryDirectory() as run:
        status = league.train(f"{__file__}:Laboured", run_dir=run, minutes=4 * SECONDS / 60)
    ours, after = status["moves"] / status["elapsed_s"], bare_rate()
    print(
        f"Training played {ours:,.0f} moves a second, and the bare loops {before:,.0f} before and {after:,.0f} after."
    )
    print(f"That is {2 * ours / (before + after):.2f} of their rate.")


if __name__ == "__main__":
    print(bare_loop()) if sys.argv[1:] == ["bare"] else main()
