"""The league's members: one live policy and its frozen snapshots."""

import re
from collections.abc import Collection, Iterable

MAIN = "main"


class Roster:
    """The snapshots, each known by the step at which it was taken."""

    def __init__(self, steps: Iterable[int] = ()) -> None:
        self.steps = sorted(steps)

    def add(self, step: int) -> None:
        self.steps = sorted({*self.steps, step})

    def prune(self, limit: int, in_play: Collection[int]) -> None:
        """Drop snapshots where they stand closest, but never the first, the newest or one that is in play."""
        steps = self.steps
        while len(steps) > limit:
            spare = [index for index in range(1, len(steps) - 1) if steps[index] not in in_play]
            if not spare:
                return
            del steps[min(spare, key=lambda index: steps[index + 1] - steps[index - 1])]

    def earlier(self, step: int) -> int:
        """The snapshot nearest to a quarter of the way to `step`."""
        return min(self.steps, key=lambda candidate: abs(candidate - step / 4))


def snapshot_name(step: int) -> str:
    return f"{MAIN}-{step}"


def snapshot_step(name: str) -> int | None:
    """None if `name` is not a snapshot's."""
    match = re.fullmatch(rf"{MAIN}-(0|[1-9][0-9]{{0,18}})", name)
    return int(match[1]) if match else None


def snapshot_steps(names: Iterable[str]) -> list[int]:
    """The steps of those names that are snapshots', in order."""
    return sorted(step for step in map(snapshot_step, names) if step is not None)
