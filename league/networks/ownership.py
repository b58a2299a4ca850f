"""The head that predicts who will own each point of a board, for games that declare `ownership`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

OWNERSHIP = "ownership"  # the head's name: [B, points], from 1 for the seat's own point to -1 for another's


def margin(ownership: "Tensor") -> "Tensor":
    """Return the lead in points, [B], scaled so that a quarter of the board is worth as much as a win."""
    return ownership.sum(1) * (4 / max(1, ownership.shape[1]))
