"""Time management under GTP's main time and Canadian or Japanese byo-yomi."""

import math
from dataclasses import dataclass

_LAG_SECONDS = 0.2  # allowed for the delay between this engine and the controller's clock
_FEWEST_MOVES_LEFT = 15


@dataclass
class Clock:
    """One colour's clock. It tracks the remaining time itself, and the controller may correct it."""

    main_seconds: float = math.inf
    period_seconds: float = 0.0
    period_stones: int = 0
    is_japanese: bool = False  # a period is for one stone, and the controller counts periods in place of stones

    def __post_init__(self) -> None:
        if self.period_seconds and not self.period_stones:  # GTP's way to say that there is no limit
            self.main_seconds = math.inf
        self.restart()

    def restart(self) -> None:
        self.correct(self.main_seconds, 0)

    def correct(self, seconds: float, stones: int) -> None:
        """Set the remaining time. `stones` is the number still to play in this period, or 0 in main time."""
        self._left, self._stones = seconds, min(stones, 1) if self.is_japanese else stones
        if not stones and seconds <= 0 and self.period_stones:
            self._left, self._stones = self.period_seconds + seconds, self.period_stones

    def spend(self, seconds: float) -> None:
        """Charge one move's time, and start a new period if the move completed one."""
        if self._stones == 1:
            self.correct(self.period_seconds, self.period_stones)
        else:
            self.correct(self._left - seconds, max(0, self._stones - 1))

    def allowance(self, empty_points: int) -> float:
        """Return the seconds that the next move may take, with a safety margin."""
        if self._stones:
            share = self._left / self._stones
        else:
            overtime = self.period_seconds / self.period_stones if self.period_stones else 0.0
            share = max(overtime, self._left / max(_FEWEST_MOVES_LEFT, empty_points))
        return max(share / 2, 0.9 * share - _LAG_SECONDS) if share > 0 else 0.0
