"""The league's members, and the choice of which snapshot to drop when the league is full."""

from collections.abc import Collection, Mapping

from pydantic import BaseModel, Field

from league.population.members import Frozen, Live, snapshot_name


class Roster(BaseModel):
    """The live (learning) members and the frozen members, by name."""

    live: dict[str, Live]
    frozen: dict[str, Frozen] = Field({})  # oldest first

    def snapshots(self, of: str | None = None) -> list[Frozen]:
        """Return the snapshots of one live member, or of all live members, oldest first."""
        return [each for each in self.frozen.values() if each.role != "guest" and of in (None, each.of)]

    def snapshot(self, name: str, step: int, share_used: float) -> None:
        """Add a snapshot of a live member, and make the snapshot that member's parent."""
        live = self.live[name]
        taken = snapshot_name(step, name)
        self.frozen.setdefault(taken, Frozen(name=taken, role=live.role, step=step, of=name, parent=live.parent))
        live.parent = taken
        live.began = share_used
        live.trained = False

    def remove(self, name: str) -> None:
        """Remove a frozen member. Its children become children of its parent."""
        parent = self.frozen.pop(name).parent
        members: list[Live | Frozen] = [*self.live.values(), *self.frozen.values()]
        for each in members:
            each.parent = parent if each.parent == name else each.parent

    def least_missed(self, nash: Mapping[str, float], in_play: Collection[str]) -> str | None:
        """Return the snapshot to drop: among those with the least Nash weight, the closest in steps to its neighbours.

        A snapshot in play, a live member's newest snapshot and the run's first snapshot are never chosen.
        """
        costs = {}
        for name in self.live:
            line = self.snapshots(name)
            for before, each, after in zip([None, *line], line, line[1:], strict=False):
                costs[each.name] = nash.get(each.name, 0.0), after.step - (before.step if before else 0)
        spare = costs.keys() - {*in_play, *(each.name for each in self.snapshots()[:1])}
        return min(sorted(spare), key=costs.__getitem__, default=None)
