"""Every setting of a run, with its default and meaning. `docs/settings.md` is generated from this file."""

import re
import secrets
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

DEFAULT_MINUTES = 30.0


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
    core: Literal["none", "gru", "lstm", "own"] = Field(
        "none",
        description="`gru` or `lstm` gives each seat a memory, for games whose observations leave out the past. "
        "It becomes `own` if your own network has one.",
    )
    core_size: int = Field(64, ge=1, le=4096, description="Units in that core.")
    symmetric: bool = Field(
        True, description="Share weights between the rotations and reflections of a board that has them."
    )
    critic: bool = Field(
        False, description="Give the learner a critic of its own, which also sees the game's whole state if it has one."
    )
    action_values: bool = Field(
        False, description="With `critic` and discrete actions, it values each action too, which V-trace then uses."
    )
    version: int = Field(
        1, ge=1, le=2, description="2 normalises observations and follows their structure. 1 reads them as they come."
    )
    model: bool = Field(False, description="Whether it is a learned model of the game. MuZero sets it.")
    heads: int = Field(
        0, ge=0, le=16, description="For DDPG and TD3, the pairs of an actor and a critic in their ensemble."
    )
    twins: bool = Field(False, description="In an ensemble, whether each head has a second critic. TD3 sets it.")
    factory: str = Field("", description="[Your own network](extending.md#a-network). `--network` sets it.")

    @property
    def kind(self) -> str:
        return "model" if self.model else "ensemble" if self.heads else "policy"

    @property
    def is_plain(self) -> bool:
        """Whether its heads are known without making it, the actors run them all, and each row stands alone."""
        return not self.factory and self.core == "none" and not self.critic

    @property
    def memory(self) -> int:
        """The number of values that a seat carries from one decision to the next."""
        return self.core_size * {"none": 0, "gru": 1, "lstm": 2, "own": 1}[self.core]

    @model_validator(mode="after")
    def _built_in_core_needs_built_in_network(self) -> Self:
        if self.factory and self.core in ("gru", "lstm"):
            raise ValueError("a core cannot be added to your own network. Give its forward a `memory` parameter")
        if self.kind != "policy" and not self.is_plain:
            raise ValueError(
                f"this algorithm's {self.kind} cannot be your own network, or have a core or a team's critic"
            )
        return self


class ActorSettings(Section):
    count: int | None = Field(
        None, ge=0, le=1024, description="Actor processes here. Unless given, it follows `per_cpu`."
    )
    per_cpu: float = Field(0.125, gt=0, le=4, description="Actors for each CPU, rounded up.")
    games: int = Field(0, ge=0, le=4096, description="Games in flight in each actor. 0 shares `in_flight` among them.")
    in_flight: int = Field(80, ge=1, le=65_536, description="Games in flight in all. More adds policy lag.")
    batches_ahead: int = Field(
        1, ge=1, le=64, description="The actors pause once this many batches await the learner. More adds policy lag."
    )
    inference: str = Field(
        "central", description="[Where the network runs](scaling.md#where-the-network-runs). `--inference` sets it."
    )
    pull_seconds: float = Field(0.2, ge=0, le=60, description="How often an actor that runs the network pulls weights.")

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
    """The settings that every algorithm has. Each algorithm's `Settings` class adds its own."""

    unused: ClassVar[frozenset[str]] = frozenset()  # those that an algorithm has no use for, which it refuses

    batch_size: int = Field(
        384, ge=1, le=1 << 20, description="Decisions in an update, rounded up to whole trajectories."
    )
    unroll_length: int = Field(128, ge=1, le=4096, description="A seat's trajectory is cut after this many decisions.")
    settled: float = Field(
        0.7,
        ge=0,
        le=1,
        description="In a game with ownership, a seat's trajectory ends early once the network is this sure of the "
        "owners, on average.",
    )
    whole_every: int = Field(4, ge=1, le=1000, description="One such game in this many is always recorded to its end.")
    discount: float = Field(1.0, ge=0, le=1, description="Applied at each of a seat's own decisions.")
    value_lambda: float = Field(0.92, ge=0, le=1, description="The λ of the value targets and auxiliary targets.")
    advantage_lambda: float = Field(0.5, ge=0, le=1, description="The λ of the advantages.")
    advantage_scale: float = Field(
        0.0, ge=0, description="Advantages are divided by this much reward. 0 follows their running size."
    )
    entropy: float = Field(0.07, ge=0, description="Weight of the entropy bonus. With a target, its least weight.")
    entropy_target: float = Field(
        0.0,
        ge=0,
        le=1,
        description="[The policy's randomness](algorithms.md#exploration) at the start, which steers the entropy "
        "bonus. 0 is off, as it is if you set `entropy` alone.",
    )
    final_entropy_target: float = Field(
        0.0, ge=0, le=1, description="That at the end of the budget. It moves linearly."
    )
    barrier: float = Field(0.0, ge=0, description="Weight of a log barrier, which keeps every legal action in play.")
    final_entropy: float = Field(
        1.0,
        ge=0,
        le=1,
        description="The factor on `entropy` and `barrier` at the end of the budget. It falls linearly.",
    )
    magnet: float = Field(0.0, ge=0, description="Weight of the KL pull to a slow copy of the policy. 0 is off.")
    magnet_rate: float = Field(
        0.005, ge=0, le=1, description="Least EMA rate of that copy, for each gradient step at the peak learning rate."
    )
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
        0.01, gt=0, le=1, description="EMA rate of the weights that checkpoints play. 1 turns the average off."
    )
    threads: int = Field(
        0, ge=0, le=1024, description="Threads that share a batch. 0 gives one to each CPU, with at least 96 rows each."
    )

    @model_validator(mode="after")
    def _sets_nothing_unused(self) -> Self:
        for name in sorted(self.unused):
            if getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"this algorithm does not use {name}")
        return self

    def changed(self, changes: Mapping[str, Any]) -> Self:
        return self.model_validate(self.model_dump() | dict(changes))


class StoredLearnerSettings(LearnerSettings):
    """The `learner` section as it is stored and sent. It carries the algorithm's own settings unchecked.

    A process can then read a run's settings without importing the algorithm, which may be a user's code.
    """

    model_config = ConfigDict(extra="allow")


class LeagueSettings(Section):
    """[The league](league.md) explains the roles, and the score that the thresholds are on."""

    mode: Literal["auto", "selfplay", "pfsp", "full", "exploit"] = Field(
        "selfplay",
        description="`auto`, `selfplay`, `pfsp` or `full`; `exploit` plays only the guests. `--league` sets it.",
    )
    matchmaker: str = Field("", description="[Your own matchmaker](extending.md#a-matchmaker), as `file.py:factory`.")
    guests: list[str] = Field([], max_length=32, description="Fixed opponents, named as for `league eval --opponent`.")
    mains: list[dict[str, int | float | str]] = Field(
        [{}],
        min_length=1,
        max_length=16,
        description="For each main agent, the `learner` settings in which it differs: `[{}, {learning_rate = 0.002}]`.",
    )
    stranger_share: float = Field(
        0.1, ge=0, le=0.9, description="In an `auto` league, the least share of the games that are against strangers."
    )
    stranger_opening: int = Field(
        10, ge=1, le=1 << 30, description="The most decisions that a stranger makes before the network takes over."
    )
    main_exploiters: int = Field(1, ge=0, le=16, description="Main exploiters in a `full` league.")
    league_exploiters: int = Field(1, ge=0, le=16, description="League exploiters in a `full` league.")
    main_exploiter_weight: float = Field(
        0.5, gt=0, description="A main exploiter's share of training, where a main agent's is 1."
    )
    league_exploiter_weight: float = Field(0.5, gt=0, description="A league exploiter's share of training, likewise.")
    snapshot_share: float = Field(
        0.5, ge=0, le=1, description="Share of a main agent's games against frozen members, drawn by PFSP."
    )
    weakness_share: float = Field(
        0.15, ge=0, le=1, description="Share of a main agent's games against members that it loses to, if any."
    )
    exploited_score: float = Field(
        0.3, ge=0, le=1, description="An exploiter's snapshot is such a weakness if the main agent scores under this."
    )
    winning_score: float = Field(
        0.7,
        ge=0,
        le=1,
        description="A main agent's own snapshot is a weakness if it scores under this against it. A member that "
        "scores over this against all its targets gets a snapshot early.",
    )
    hopeless_score: float = Field(
        0.1, ge=0, le=1, description="A member that scores at most this against a main agent plays its snapshots."
    )
    decay: float = Field(0.99, gt=0, le=1, description="Per-game decay of a live member's results against an opponent.")
    main_period: float = Field(
        0.04, gt=0, le=1, description="Longest wait for a main agent's next snapshot, as a share of the budget."
    )
    exploiter_period: float = Field(0.08, gt=0, le=1, description="The same wait for an exploiter.")
    league_exploiter_resets: float = Field(
        0.25, ge=0, le=1, description="A league exploiter's chance of a reset after a snapshot."
    )
    reset_to: Literal["first", "earlier", "latest"] = Field(
        "earlier", description="The snapshot of `main` that a reset goes to: `first`, `earlier` or `latest`."
    )
    rating_share: float = Field(0.05, ge=0, le=0.9, description="Share of games between frozen members, for ratings.")
    max_snapshots: int = Field(48, ge=0, description="Snapshots kept, besides any in play. 0 keeps them all.")

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        if self.snapshot_share + self.weakness_share > 1 + 1e-9:
            raise ValueError("snapshot_share and weakness_share add up to more than 1")
        if self.mode in ("auto", "selfplay") and self.guests and "mode" in self.model_fields_set:
            raise ValueError(f"{self.mode} has no place for guests, so add --league pfsp")
        if self.mode == "exploit" and not self.guests:
            raise ValueError("exploit plays only league.guests, and there are none")
        return self


class RecordSettings(Section):
    """[Learning from recorded games](records.md), before self-play and beside it."""

    paths: list[str] = Field([], description="Files of games, or folders of them. `--records` sets it.")
    players: list[str] = Field([], description="Whose moves to imitate, by name. Empty means everyone but `random`.")
    epochs: float = Field(16.0, ge=0, le=10_000, description="Passes over the records before self-play begins.")
    longest_start: float = Field(0.6, ge=0, le=1, description="The most of the budget that those passes may take.")
    share: float = Field(0.5, ge=0, lt=1, description="After that, the share of the updates that are on records.")
    final_share: float = Field(0.4, ge=0, lt=1, description="That at the end of the budget. It moves linearly.")
    mixed_epochs: float = Field(
        24.0,
        ge=0,
        le=1e6,
        description="The mixing stops after about this many passes, so that self-play can go further.",
    )


class EvaluationSettings(Section):
    cpu_share: float = Field(
        0.1, ge=0, le=1, description="Share of the CPUs for evaluators, with their engines and inference. 0 is off."
    )
    opponents: list[str] = Field(
        [],
        description="`self`, `first`, `earlier`, or any [opponent](evaluation.md) that is not a checkpoint. "
        "Empty means the defaults of `league eval`.",
    )
    game: str = Field("", description="The game with other parameters, if evaluation should differ from training.")
    games: int = Field(
        0,
        ge=0,
        le=100_000,
        description="Games in each match, split over the seats. 0 is 16, or fewer where `cpu_share` would not "
        "otherwise cover the run.",
    )
    count: int = Field(0, ge=0, le=1024, description="Evaluator processes. 0 is enough to use `cpu_share`.")
    rounds: int = Field(
        5, ge=1, le=10_000, description="Rounds of evaluation in a deterministic run, evenly spaced over the budget."
    )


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
    deterministic: bool = Field(
        False,
        description="[One process, and the same bits for a seed](runs.md#deterministic-runs). A flag sets it.",
    )
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="Of the learner and the inference server: `cpu`, `cuda`, or `auto` for the faster."
    )


class Settings(Section):
    game: str = Field(description="The [game](games.md). `--game` sets it.")
    algorithm: str = Field(
        "vtrace", description="[The algorithm](algorithms.md), or your own as `file.py:factory`. `--algorithm` sets it."
    )
    seed: int = Field(
        default_factory=lambda: secrets.randbelow(1 << 31),
        ge=0,
        lt=1 << 63,
        description="Random unless it is given. `--seed` sets it.",
    )
    trackers: list[str] = Field([], description="[Trackers](tracking.md), by name. `--tracker` sets it.")
    init: str = Field("", description="A checkpoint whose weights and network the run starts from. `--init` sets it.")
    budget: Budget = Budget()
    network: NetworkSettings = NetworkSettings()
    actors: ActorSettings = ActorSettings()
    learner: StoredLearnerSettings = StoredLearnerSettings()
    league: LeagueSettings = LeagueSettings()
    records: RecordSettings = RecordSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    run: RunSettings = RunSettings()

    @model_validator(mode="after")
    def _mains_share_the_actors(self) -> Self:
        for changes in self.league.mains:
            for key in changes.keys() & {"unroll_length", "settled", "whole_every", "trained_share"}:
                raise ValueError(f"in league.mains, {key} cannot differ, since the actors are shared")
        return self
