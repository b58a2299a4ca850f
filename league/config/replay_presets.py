"""The presets of the algorithms that learn from a replay. They are laid over those of the game."""

from league.config.presets import Preset
from league.config.rules import is_tiny
from league.games.measures import Measures
from league.games.protocol import Game, GameSpec

# A search asks for a batch of leaves at each simulation, so it needs many games in flight. Its target is one step from
# the policy that played, so the policy can improve only as often as the replay turns over, and the replay is small.
SEARCH: Preset = {
    "network.core": "none",
    "network.critic": False,
    "learner.value_lambda": 0.9,
    "learner.entropy": 0.0,
    "learner.warmup_steps": 5,
    "learner.threads": 1,
    "actors.batches_ahead": 4,
}
# An actor waits for each batch of leaves, so a second one fills its core.
GUMBEL: Preset = {
    "actors.per_cpu": 1.0,
    "actors.in_flight": 384,
    "learner.unroll_length": 8,
    "learner.replay_size": 10_000,
    "learner.batch_size": 512,
    "learner.gradient_steps": 2,
    "learner.reuse": 2.5,
    "learner.value_weight": 3.0,
    "learner.q_scale": 0.07,
}
# An environment is copied in Python for each simulation. Moves are then few, so each is learnt from sooner and oftener.
SLOW_COPIES: Preset = {
    "actors.in_flight": 32,
    "learner.batch_size": 128,
    "learner.min_fill": 200,
    "learner.reuse": 10.0,
    "learner.replay_size": 3000,
}
MUZERO: Preset = {
    "network.model": True,
    "network.version": 2,
    "actors.per_cpu": 0.125,
    "actors.in_flight": 128,
    "learner.value_weight": 2.0,
    "learner.batch_size": 256,
    "learner.reuse": 3.0,
    "learner.least_q_range": 0.05,
    "learner.unroll_length": 16,
    "learner.replay_size": 15_000,
}
# Trajectories of three decisions give returns of one to three steps.
ENSEMBLE: Preset = {
    "network.heads": 3,
    "network.width": 128,
    "network.blocks": 1,
    "network.core": "none",
    "network.critic": False,
    "actors.per_cpu": 0.125,
    "actors.in_flight": 12,
    "actors.batches_ahead": 2,
    "learner.batch_size": 128,
    "learner.gradient_steps": 24,
    "learner.reuse": 32.0,
    "learner.unroll_length": 3,
    "learner.replay_size": 1_000_000,
    "learner.min_fill": 3000,
    "learner.priority_exponent": 0.3,
    "learner.learning_rate": 0.001,
    "learner.final_rate": 0.1,
    "learner.warmup_steps": 2,
    "learner.threads": 1,
    "run.save_replay": True,
}
TWINS: Preset = {"network.twins": True, "learner.actor_delay": 2, "learner.target_noise": 0.2}
# Each game in flight has to fill a trajectory before the first update, and a simulator may take much memory.
SLOW_GAME: Preset = {"actors.in_flight": 12, "actors.per_cpu": 1.0, "learner.min_fill": 300}
_SLOW_SECONDS = 0.005  # for a move
_ENSEMBLE_VALUE = 10.0  # that random play's returns are scaled to. Smaller ones drown in the critics' own noise.


def for_gumbel(game: Game, measures: Measures) -> dict[str, Preset]:
    slow = {"slow copies": SLOW_COPIES} if game.stepped_in_python else {}
    return {"search": _search(game.spec, measures), "gumbel": GUMBEL, **slow, **_slow_game(game.spec, measures)}


def for_muzero(spec: GameSpec, measures: Measures) -> dict[str, Preset]:
    return {"search": _search(spec, measures), "muzero": MUZERO, **_slow_game(spec, measures)}


def for_ensemble(spec: GameSpec, measures: Measures, twins: bool) -> dict[str, Preset]:
    scale = {"learner.return_scale": _rounded(_return_size(spec, measures) / _ENSEMBLE_VALUE)}
    ensemble = ENSEMBLE | scale | _no_strangers(spec)
    return {"ensemble": ensemble, **({"twin critics": TWINS} if twins else {}), **_slow_game(spec, measures)}


def _no_strangers(spec: GameSpec) -> Preset:
    """An `auto` league is tuned for learning from fresh games."""
    return {"league.mode": "selfplay"} if spec.zero_sum else {}


def _slow_game(spec: GameSpec, measures: Measures) -> dict[str, Preset]:
    return {"slow game": SLOW_GAME} if spec.trunk == "pixels" or measures.seconds_a_move > _SLOW_SECONDS else {}


def _search(spec: GameSpec, measures: Measures) -> Preset:
    """Self-play in a tiny game soon repeats its best lines, and only random moves keep the others trained."""
    repeats_itself = spec.zero_sum and measures.branching > 1 and is_tiny(measures)
    return SEARCH | {
        **_no_strangers(spec),
        "learner.return_scale": _rounded(_return_size(spec, measures)),
        "learner.random_share": 0.25 if repeats_itself else 0.03,
    }


def _return_size(spec: GameSpec, measures: Measures) -> float:
    return spec.return_bound or measures.return_size or 1.0


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
