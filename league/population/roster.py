"""The league's members, and which of them make room for new ones."""

from collections.abc import Collection, Mapping

from pydantic import BaseModel, Field

from league.population.members import Frozen, Live, snapshot_name


class Roster(BaseModel):
    live: dict[str, Live]
    frozen: dict[str, Frozen] = Field({})  # oldest first

    def snapshots(self, of: str | None = None) -> list[Frozen]:
        return [each for each in self.frozen.values() if each.role != "guest" and of in (None, each.of)]

    def snapshot(self, name: str, step: int, share_used: float) -> None:
        live, taken = self.live[name], snapshot_name(step, name)
        self.frozen.setdefault(taken, Frozen(name=taken, role=live.role, step=step, of=name, parent=live.parent))
        live.parent, live.began, live.trained = taken, share_used, False

    def remove(self, name: str) -> None:
        """Its children pass to its parent."""
        parent = self.frozen.pop(name).parent
        members: list[Live | Frozen] = [*self.live.values(), *self.frozen.values()]
        for each in members:
            each.parent = parent if each.parent == name else each.parent

    def least_missed(self, nash: Mapping[str, float], in_play: Collection[str]) -> str | None:
        """The snapshot that stands closest to its neighbours, among those with the least Nash weight.

        It is never one in play, a live member's newest, or the run's first.
        """
        costs = {}
        for name in self.live:
            line = self.snapshots(name)
            for before, each, after in zip([None, *line], line, line[1:], strict=False):
                costs[each.name] = nash.get(each.name, 0.0), after.step - (before.step if before else 0)
        spare = costs.keys() - {*in_play, *(each.name for each in self.snapshots()[:1])}
        return min(sorted(spare), key=costs.__getitem__, default=None)
