"""What each idea in Go's recipe is worth, for docs/performance.md: `python scripts/measure_ideas.py FOLDER`.

Each run lacks one idea, and plays a run of the whole recipe that had the same time. It carries on where it was stopped.
"""

import argparse
import dataclasses
from pathlib import Path
from typing import Any
from unittest import mock

from measure_league import estimate, kept, trained

import league
from league.bench.network import BareRates
from league.config.settings import NetworkSettings
from league.games.go import features
from league.games.go.game import Go, GoBatch
from league.games.protocol import Flags, Integers, Observations
from league.networks.kernels import convolution
from league.store import checkpoints, lookup

BLANKS = {
    "ladders": list(range(features.IN_LADDER, features.PLANES)),
    "shapes": [
        features.EDGE,
        *range(features.SIZES - 1, features.OFFERED),
        features.LEAVES + 2,
        *range(features.WOULD_LEAVE, features.IN_LADDER),
    ],
}
LACKING: dict[str, dict[str, Any]] = {
    "Nothing: another seed": {},
    "Shared weights, with the best size without them": {"network.symmetric": False},
    "The ladder planes": {"blank": "ladders"},
    "The other planes that count: 3, 13 to 17, 21, 23 and 24": {"blank": "shapes"},
    "Short unrolls": {"learner.unroll_length": 128, "actors.in_flight": 80, "actors.batches_ahead": 1},
    "Whitening, with the best step without it": {"learner.whitening": 0.0, "learner.muon_rate_ratio": 4.0},
    "Leaving settled games": {"learner.settled": 1.0},
    "The lighter critic: weights of 1 and 10": {"learner.value_weight": 1.0, "learner.ownership_weight": 10.0},
    "Half of the time": {"share": 0.5},
    "The larger steps: Adam's 0.001 and Muon's 0.0075": {"learner.learning_rate": 1e-3, "learner.muon_rate_ratio": 7.5},
}


class Blind(Go):
    """Some planes stay zero."""

    def __init__(self, blank: str) -> None:
        super().__init__(9)
        self._planes = BLANKS[blank]

    def batch(self, size: int) -> GoBatch:
        batch = super().batch(size)

        def observe(games: Integers, seats: Integers) -> tuple[Observations, Flags]:
            planes, masks = GoBatch.observe(batch, games, seats)
            planes[:, self._planes] = 0
            return planes, masks

        batch.observe = observe  # type: ignore[method-assign]
        return batch


def player(run: Path, minutes: float, seed: int, blank: str = "", share: float = 1, **settings: Any) -> Path:
    """A blind run's weights on those planes are zeroed, so that it can play go9 itself."""
    game = f"{__file__}:Blind(blank={blank})" if blank else "go9"
    settings |= {"evaluation.cpu_share": 0.0, "learner.trained_share": 1.0}
    trained(run, game, minutes=share * minutes, seed=seed, settings=settings)
    found, path = lookup.checkpoint("latest", run), run.with_suffix(checkpoints.SUFFIX)
    found.weights["trunk.0.weight"][:, BLANKS.get(blank, [])] = 0
    spec = dataclasses.replace(found.checkpoint.game, name="go9")
    checkpoints.save(path, found.checkpoint.model_copy(update={"game": spec}), found.weights)
    return path


def kernel_speeds() -> str:
    """Bare rates with our convolution over those with torch's, sampled in turn."""
    plain = mock.patch.object(convolution, "applies", lambda *_: False)
    sizes = Go(9), NetworkSettings(width=48, blocks=3)
    ours = BareRates(*sizes)
    with plain:
        torchs = BareRates(*sizes)
    for _ in range(10):
        ours.sample()
        with plain:
            torchs.sample()
    return ", ".join(f"{name} {rate / torchs.means()[name]:.1f} times as fast" for name, rate in ours.means().items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minutes", type=float, default=1.5)
    arguments = parser.parse_args()
    print(f"Winograd's convolution: {kernel_speeds()}.")
    whole = player(arguments.folder / "whole", arguments.minutes, seed=0)
    print("| Without | Score |\n|---|---|")
    for seed, (idea, changes) in enumerate(LACKING.items(), 1):
        own = player(arguments.folder / f"without-{seed}", arguments.minutes, seed, **changes)
        report = kept(own.with_suffix(".match"), lambda own=own: league.evaluate(own, opponents=[whole], games=400))  # type: ignore[misc]
        print(f"| {idea} | {estimate(report['results'][0]['score'], report['results'][0]['interval'])} |", flush=True)


if __name__ == "__main__":
    main()
