"""Every setting of a run, with its default and meaning. `docs/settings.md` is generated from this file."""

import math
import re
import secrets
from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from league.games.protocol import GameSpec

DEFAULT_MINUTES = 30.0
MAX_WEIGHTS = 50_000_000  # all of them cross a socket after every update, and a run holds a dozen copies
# Width and blocks, for work up to each limit. Shared weights need more channels, and learn them sooner.
_SIZES = {1.5e6: (16, 2), 8e6: (24, 2), math.inf: (32, 3)}
_SHARED_SIZES = {1.5e6: (32, 2), 10e6: (48, 3), 60e6: (48, 5), math.inf: (64, 6)}
_THREAD_ROWS = 96  # at least, for a learner's thread to pay its way
_REMOTE_ACTORS = 4  # a guess, where there are none here


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class Budget(Section):
    """The run's total, over all its starts. Give one of the three; the default is 30 minutes."""

    minutes: float | None = Field(None, gt=0, description="Running time, counted from the first move of each start.")
    moves: int | None = Field(None, gt=0, description="Moves played in training games, by all seats.")
    steps: int | None = Field(None, gt=0, description="Learner updates.")

    @model_validator(mode="after")
    def _one_at_most(self) -> Self:
        if len(self.model_dump(exclude_none=True)) > 1:
            raise ValueError("give only one of minutes, moves and steps")
        return self

    def in_moves(self, moves_a_minute: float, batch_size: int) -> float:
        return self.moves or (self.steps or 0) * batch_size or (self.minutes or DEFAULT_MINUTES) * moves_a_minute

    def share_used(self, seconds: float, moves: int, steps: int) -> float:
        if self.steps:
            return steps / self.steps
        return moves / self.moves if self.moves else seconds / 60 / (self.minutes or DEFAULT_MINUTES)


class NetworkSettings(Section):
    """Residual convolutions for a board, strided ones for pixels, and a residual MLP otherwise."""

    width: int = Field(0, ge=0, le=4096, description="Channels, or hidden units. 0 follows the budget and the CPUs.")
    blocks: int = Field(0, ge=0, le=64, description="Residual blocks. 0 follows the budget and the CPUs.")
    core: Literal["none", "gru", "lstm"] = Field(
        "none", description="`gru` or `lstm` gives each seat a memory, for games whose observations leave out the past."
    )
    core_size: int = Field(64, ge=1, le=4096, description="Units in that core.")
    symmetric: bool = Field(
        True, description="Share weights between the turns and reflections of a board such as Go's."
    )
    factory: str = Field("", description="[Your own network](your-own.md#a-network). `--network` sets it.")

    @property
    def memory(self) -> int:
        """The values that a seat carries from one decision to the next."""
        return self.core_size * {"none": 0, "gru": 1, "lstm": 2}[self.core]

    def may_be_too_large(self, spec: GameSpec) -> bool:
        """Say whether a generous count of a built-in network's weights passes the limit. The true count needs torch."""
        inputs = math.prod(spec.observation_shape) if spec.layout == "flat" else 64 * spec.observation_shape[0]
        units = max(self.width, 128) + self.memory
        dense = 0 if spec.layout == "flat" else 2 * math.prod(spec.observation_shape[1:]) * max(self.width, 32)
        trunk = self.width * (inputs + 18 * self.width * (self.blocks + 1)) + dense + 2048 * units
        return (trunk + units * (spec.actions + 4 * self.memory)) * max(1, len(set(spec.sides))) > MAX_WEIGHTS

    @model_validator(mode="after")
    def _core_is_ours(self) -> Self:
        if self.factory and self.memory:
            raise ValueError("a core cannot be added to your own network")
        return self


class ActorSettings(Section):
    count: int | None = Field(
        None, ge=0, le=1024, description="Actor processes here. Unless given, it follows `per_cpu`."
    )
    per_cpu: float = Field(0.125, gt=0, le=4, description="Actors for each CPU, rounded up.")
    games: int = Field(0, ge=0, le=4096, description="Games in flight in each actor. 0 shares `in_flight` among them.")
    in_flight: int = Field(80, ge=1, le=65_536, description="Games in flight in all. More adds policy lag.")
    batches_ahead: int = Field(
        1, ge=1, le=64, description="The actors pause once this many await the learner. More adds policy lag."
    )
    inference: str = Field(
        "central", description="[Where the network runs](scaling.md#where-the-network-runs). `--inference` sets it."
    )
    pull_seconds: float = Field(0.2, ge=0, le=60, description="Between an actor's pulls, unless that is `central`.")

    @property
    def runs_network(self) -> bool:
        return self.inference != "central"

    @property
    def stages(self) -> int:
        """The K of `split:K`, or 0."""
        return int(self.inference.partition(":")[2] or 0)

    @model_validator(mode="after")
    def _is_a_place(self) -> Self:
        if not re.fullmatch("central|local|split:[1-9][0-9]?", self.inference):
            raise ValueError(f"inference is central, local or split:K with K from 1, and not '{self.inference}'")
        return self


class LearnerSettings(Section):
    batch_size: int = Field(
        384, ge=1, le=1 << 20, description="Decisions in an update, rounded up to whole trajectories."
    )
    unroll_length: int = Field(128, ge=1, le=4096, description="A seat's trajectory is cut after this many decisions.")
    settled: float = Field(
        0.7, ge=0, le=1, description="A seat's record ends once the mean size of the predicted ownership passes this."
    )
    whole_every: int = Field(4, ge=1, le=1000, description="One game in this many is recorded to its end all the same.")
    reuse: int = Field(1, ge=1, le=64, description="Updates that each trajectory takes part in.")
    min_fill: int = Field(
        0, ge=0, le=1 << 24, description="Decisions to gather before the first update from an empty window."
    )
    discount: float = Field(1.0, ge=0, le=1, description="Applied at each of a seat's own decisions.")
    value_lambda: float = Field(0.92, ge=0, le=1, description="V-trace λ of the value and ownership targets.")
    advantage_lambda: float = Field(0.5, ge=0, le=1, description="V-trace λ of the advantages.")
    rho_clip: float = Field(1.0, gt=0, description="V-trace's clip on ρ, the weight of a decision's own error.")
    c_clip: float = Field(1.0, gt=0, description="V-trace's clip on c, the weight of later errors.")
    trust_region: float = Field(
        0.2, gt=0, description="No policy gradient once the log ratio has moved this far the way the advantage pushes."
    )
    entropy: float = Field(0.07, ge=0, description="Weight of the entropy bonus.")
    barrier: float = Field(0.0, ge=0, description="Weight of a log barrier, which keeps every legal action in play.")
    final_entropy: float = Field(
        1.0, ge=0, le=1, description="The weights of those two at the end of the budget, as a share of their first."
    )
    magnet: float = Field(0.0, ge=0, description="Weight of the KL pull to a slow copy of the policy. 0 is off.")
    magnet_rate: float = Field(0.005, ge=0, le=1, description="Slowest rate at which that copy follows, an update.")
    reward_clip: float = Field(
        0.0, ge=0, description="The learner clips rewards to ± this; reports stay raw. 0 is off."
    )
    value_weight: float = Field(1.0, ge=0, description="Weight of the value's squared error.")
    ownership_weight: float = Field(6.0, ge=0, description="Weight of the ownership's mean squared error.")
    optimiser: Literal["muon", "adam"] = Field(
        "muon", description="`muon` on the trunk's matrices and Adam on the rest, or `adam` on everything."
    )
    learning_rate: float = Field(1e-3, ge=0, description="Adam's rate. Muon's follows it, so 0 freezes every weight.")
    muon_rate_ratio: float = Field(7.5, ge=0, description="Muon's step as a multiple of `learning_rate`.")
    whitening: float = Field(
        0.0, ge=0, le=0.5, description="Muon's step is scaled by its inputs' covariance to minus this power. 0 is off."
    )
    weight_decay: float = Field(0.02, ge=0, description="Decoupled decay of the weights that Muon trains.")
    gradient_clip: float = Field(2.0, gt=0, description="Largest gradient norm.")
    schedule: Literal["linear", "cosine", "constant"] = Field(
        "linear", description="How the rate decays: `linear`, `cosine` or `constant`."
    )
    warmup_steps: int = Field(20, ge=0, description="Updates of warm-up, at the start and when a run is extended.")
    decay_share: float = Field(0.6, gt=0, le=1, description="The final share of the budget over which the rate decays.")
    final_rate: float = Field(0.03, ge=0, le=1, description="The rate at the end, as a share of its peak.")
    average_rate: float = Field(
        0.01, gt=0, le=1, description="Slowest rate of the moving average that checkpoints play. 1 turns it off."
    )
    threads: int = Field(
        0, ge=0, le=1024, description="Threads that share a batch. 0 is one a CPU, or one for 96 rows."
    )

    def changed(self, changes: Mapping[str, Any]) -> Self:
        return self.model_validate(self.model_dump() | dict(changes))


class LeagueSettings(Section):
    """[The league](league.md) explains the roles, and the score that the thresholds are on."""

    mode: Literal["selfplay", "pfsp", "full", "exploit"] = Field(
        "selfplay", description="`selfplay`, `pfsp` or `full`; `exploit` plays only the guests. `--league` sets it."
    )
    guests: list[str] = Field([], max_length=32, description="Fixed opponents, named as for `league eval --opponent`.")
    mains: list[dict[str, int | float | str]] = Field(
        [{}],
        min_length=1,
        max_length=16,
        description="For each main agent, the `learner` settings in which it differs: `[{}, {learning_rate = 0.002}]`.",
    )
    main_exploiters: int = Field(1, ge=0, le=16, description="In a `full` league.")
    league_exploiters: int = Field(1, ge=0, le=16, description="In a `full` league.")
    main_exploiter_weight: float = Field(0.5, gt=0, description="Each one's use of the learner, beside a main's 1.")
    league_exploiter_weight: float = Field(0.5, gt=0, description="Each one's use of the learner, beside a main's 1.")
    snapshot_share: float = Field(0.5, ge=0, le=1, description="Share of a main's games against all frozen members.")
    weakness_share: float = Field(0.15, ge=0, le=1, description="Share against those that it fails against, if any.")
    exploited_score: float = Field(0.3, ge=0, le=1, description="Under this, a main fails against an exploiter.")
    winning_score: float = Field(
        0.7,
        ge=0,
        le=1,
        description="Under this, a main fails against its own past. Over it against all targets, a member is frozen.",
    )
    hopeless_score: float = Field(0.1, ge=0, le=1, description="Up to this, a live main's snapshots stand in for it.")
    decay: float = Field(0.99, gt=0, le=1, description="A live member's results against an opponent fade so, a game.")
    main_period: float = Field(0.04, gt=0, le=1, description="Longest wait for a snapshot, as a share of the budget.")
    exploiter_period: float = Field(0.08, gt=0, le=1, description="The same, for an exploiter.")
    league_exploiter_resets: float = Field(0.25, ge=0, le=1, description="Its chance of a reset after a snapshot.")
    reset_to: Literal["first", "earlier", "latest"] = Field(
        "earlier", description="The snapshot of `main` that a reset goes to: `first`, `earlier` or `latest`."
    )
    rating_share: float = Field(0.05, ge=0, le=0.9, description="Share of games between frozen members, for ratings.")
    max_snapshots: int = Field(48, ge=0, description="Snapshots kept, besides any in play. 0 keeps them all.")

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        if self.snapshot_share + self.weakness_share > 1 + 1e-9:
            raise ValueError("snapshot_share and weakness_share add up to more than 1")
        if self.mode == "selfplay" and self.guests and "mode" in self.model_fields_set:
            raise ValueError("selfplay has no place for guests, so add --league pfsp")
        if self.mode == "exploit" and not self.guests:
            raise ValueError("exploit plays only league.guests, and there are none")
        return self


class EvaluationSettings(Section):
    cpu_share: float = Field(
        0.1, ge=0, le=1, description="Share of the CPUs for evaluators, with their engines and inference. 0 is off."
    )
    opponents: list[str] = Field(
        [],
        description="Any of `random`, `self`, `first`, `earlier`, `mcts:N`, `gnugo:LEVEL`, `gtp:COMMAND` and "
        "`file.py:factory`. Empty means those of `league eval`, without `pretrained:go9`.",
    )
    game: str = Field("", description="The game with other parameters, if evaluation should differ from training.")
    games: int = Field(16, ge=2, le=100_000, description="Games in each match, split over the seats.")
    count: int = Field(0, ge=0, le=1024, description="Evaluator processes. 0 is enough to use `cpu_share`.")


class RunSettings(Section):
    checkpoint_seconds: float = Field(60.0, gt=0, description="Longest time between checkpoints.")
    log_seconds: float = Field(5.0, ge=0, description="Time between lines of training metrics. 0 logs every update.")
    log_info: list[str] = Field([], description="Keys of an environment's `info` to log, as each game's last has them.")
    stall_seconds: float = Field(
        300.0,
        gt=0,
        description="A run with no update for this long stops. A tenth of it in one call of a game is a hang.",
    )
    save_replay: bool = Field(False, description="Save the trajectories that await the learner too, for `--resume`.")
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="Of the learner and the inference server: `cpu`, `cuda`, or `auto` for the faster."
    )


class Settings(Section):
    game: str = Field(description="The [game](games.md). `--game` sets it.")
    seed: int = Field(
        default_factory=lambda: secrets.randbelow(1 << 31),
        ge=0,
        lt=1 << 63,
        description="Random unless it is given. `--seed` sets it.",
    )
    trackers: list[Literal["neptune", "tensorboard"]] = Field(
        [], description="Any of `neptune` and `tensorboard`. `--tracker` sets it."
    )
    init: str = Field("", description="A checkpoint whose weights and network the run starts from. `--init` sets it.")
    budget: Budget = Budget()
    network: NetworkSettings = NetworkSettings()
    actors: ActorSettings = ActorSettings()
    learner: LearnerSettings = LearnerSettings()
    league: LeagueSettings = LeagueSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    run: RunSettings = RunSettings()

    @model_validator(mode="after")
    def _mains_differ_as_they_may(self) -> Self:
        for changes in self.league.mains:
            for key in changes.keys() & {"unroll_length", "settled", "whole_every"}:
                raise ValueError(f"in league.mains, {key} cannot differ, since the actors are shared")
            try:
                self.learner.changed(changes)
            except ValidationError as error:
                first = error.errors()[0]
                cause = "not a setting of the learner" if first["type"] == "extra_forbidden" else first["msg"]
                raise ValueError(f"in league.mains, {first['loc'][0]}: {cause}") from None
        return self

    def work(self, spec: GameSpec, cpus: int) -> float:
        """The budget, in moves on a 9x9 board. A core plays and trains on about 200,000 of those a minute."""
        moves = self.budget.in_moves(cpus * 200_000, self.learner.batch_size)
        return moves * 81 / math.prod(spec.observation_shape[1:]) if spec.layout == "board" else moves

    def for_game(self, spec: GameSpec, cpus: int) -> Self:
        """Settle what then holds for the run's whole life: the game's full name, the budget and the network."""
        budget = self.budget if self.budget != Budget() else Budget(minutes=DEFAULT_MINUTES)
        choices = _SHARED_SIZES if spec.symmetric and self.network.symmetric else _SIZES
        width, blocks = next(size for limit, size in choices.items() if self.work(spec, cpus) < limit)
        blocks += not spec.per_point_actions  # with bare stones for input, it has more to work out
        sizes = {"width": self.network.width or width, "blocks": self.network.blocks or blocks}
        network = self.network.model_copy(update=sizes)
        return self.model_copy(update={"game": spec.name, "budget": budget, "network": network})

    def inference_threads(self, spec: GameSpec) -> int:
        """Playing costs about a third of what learning does. A dense network's operations are too small to share."""
        return 1 if spec.layout == "flat" else math.ceil(self.learner.threads / 3)

    def for_machine(self, cpus: int, opponents: list[str], on_gpu: bool = False) -> Self:
        """Settle what follows the machine. Each start of a run does this anew."""
        count = math.ceil(cpus * self.actors.per_cpu) if self.actors.count is None else self.actors.count
        games = self.actors.games or max(
            min(8, self.actors.in_flight), self.actors.in_flight // (count or _REMOTE_ACTORS)
        )
        share = self.evaluation.cpu_share
        threads = 1 if on_gpu else min(cpus, math.ceil(self.learner.batch_size / _THREAD_ROWS))
        evaluators = (self.evaluation.count or math.ceil(cpus * share)) if share else 0
        update = {
            "actors": self.actors.model_copy(update={"count": count, "games": games}),
            "learner": self.learner.model_copy(update={"threads": self.learner.threads or threads}),
            "run": self.run.model_copy(update={"device": "cuda" if on_gpu else "cpu"}),
            "evaluation": self.evaluation.model_copy(update={"count": evaluators, "opponents": opponents}),
        }
        return self.model_copy(update=update)
