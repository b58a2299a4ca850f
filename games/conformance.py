"""`league games check`: random play that looks for whatever would spoil training."""

import zlib
from dataclasses import dataclass, field

import numpy as np

from league.errors import InputError
from league.factories import blaming
from league.games import checks
from league.games.protocol import Game, GameBatch, GameSpec

_GAMES, _MOVES = 30, 10_000  # whichever comes first


@dataclass
class Findings:
    games: int = 0
    moves: int = 0
    masked: bool = False  # whether any action was ever ruled out
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Playout:
    moves: int
    finished: bool
    masked: bool
    returns: tuple[float, ...]
    checksum: int  # of all that was seen


def check_game(game: Game) -> Findings:
    """Raises at the first fault. What is merely suspicious becomes a warning."""
    spec, findings, playouts = game.spec, Findings(), list[_Playout]()
    with blaming(spec.name):
        batch = game.batch(2)
        while len(playouts) < _GAMES and findings.moves < _MOVES:
            playouts.append(_play(spec, batch, 0, seed=len(playouts)))
            findings.moves += playouts[-1].moves
        again, beside_another = _play(spec, batch, 1, seed=0), _play(spec, batch, 1, seed=0, disturb=0)
        findings.masked, findings.warnings = any(each.masked for each in playouts), game.suspicions()
    if again != playouts[0]:
        findings.warnings.append("The same seed and actions gave another game, so evaluations will not repeat exactly.")
    elif beside_another != again:
        raise InputError(f"Two games of {spec.name} share state: starting one changed the other.")

    returns = np.array([each.returns for each in playouts if each.finished]).reshape(-1, len(spec.seats))
    findings.games = len(returns)
    if spec.zero_sum and len(returns) and np.ptp(returns.sum(1)) > 1e-4 * max(1, np.abs(returns).max()):
        raise InputError(f"{spec.name} declares zero_sum, but its returns summed to {set(returns.sum(1).tolist())}.")
    if spec.return_bound and np.abs(returns).max(initial=0) > spec.return_bound * 1.0001:
        raise InputError(f"{spec.name} declares return_bound={spec.return_bound}, but paid {np.abs(returns).max():g}.")
    if not len(returns):
        findings.warnings.append(f"No game ended in {_MOVES:,} random moves, so evaluations will be slow.")
    elif not returns.any():
        findings.warnings.append("Random play never earned a reward, so there may be nothing to learn from at first.")
    return findings


def _play(spec: GameSpec, batch: GameBatch, table: int, seed: int, disturb: int | None = None) -> _Playout:
    games, random = np.array([table]), np.random.default_rng(seed)
    returns, checksum, moves, over, masked = np.zeros(len(spec.seats)), 0, 0, False, False
    batch.reset(games, np.array([seed]))
    while not over and moves < _MOVES:
        if disturb is not None and moves < 5:
            batch.reset(np.array([disturb]), np.array([seed + 1]))
        seats, observations, masks = checks.next_turns(spec, batch, games)
        if (masks > batch.legal(games)).any():
            raise InputError(f"{spec.name} offers {spec.seats[seats[0]]} an action that it does not call legal.")
        checksum, masked = zlib.crc32(observations.tobytes(), checksum), masked or not masks.all()
        step = checks.step(spec, batch, games, np.array([random.choice(np.flatnonzero(masks[0]))]))
        returns, moves, over = returns + step.rewards[0], moves + 1, bool(step.terminated[0] or step.truncated[0])
    return _Playout(moves, over, masked, tuple(returns.tolist()), checksum)
