"""Why a run has made no update lately, with the game's speed where that is the cause."""

from league.config.settings import Settings

_SLOW_BATCH_SECONDS = 10.0


class Pace:
    def __init__(self, settings: Settings, checked_moves_per_s: float) -> None:
        """`checked_moves_per_s` is the game's speed in one process, as the check before training found it, or 0."""
        self._settings = settings
        self._expected = checked_moves_per_s * max(1, settings.actors.count or 0)
        self._moves = 0  # since the last update

    def played(self, moves: int) -> None:
        self._moves += moves

    def updated(self) -> None:
        self._moves = 0

    def warning(self) -> str | None:
        """Return what to tell the user at the start, if the game is slow."""
        advice = self._advice(self._expected)
        return advice and f"Updates will be slow: {advice}."

    def why_no_update(self, seconds: float, is_playing: bool) -> str:
        speed = self._moves / seconds if self._moves and seconds else self._expected
        if advice := self._advice(speed):
            return advice
        if is_playing:
            return "the workers are alive, but slow or stuck"
        return "the workers are still starting, which for a board game takes longest the first time"

    def _advice(self, moves_per_s: float) -> str | None:
        """None unless playing a batch takes long. Nothing reaches the learner before a game or an unroll ends."""
        actors, learner = self._settings.actors, self._settings.learner
        in_flight = max(1, actors.count or 0) * actors.games
        seconds = learner.batch_size / moves_per_s if moves_per_s else 0
        if seconds < _SLOW_BATCH_SECONDS or self._moves > learner.batch_size + in_flight * learner.unroll_length:
            return None
        return (
            f"the game is played at {moves_per_s:.2g} moves a second, so a batch of {learner.batch_size:,} takes "
            f"{seconds:,.0f} s or more. Make its step faster, add --actors (more than the cores, if it mostly waits), "
            "or lower learner.batch_size and actors.in_flight. run.stall_seconds is the longest wait for an update"
        )
