"""Turns what happens in a run into metrics, sample games and its status."""

import json
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import numpy as np

from league.config.settings import Settings
from league.eval.results import label, seat_scores, stakes_vary
from league.policies.strangers import STRANGER
from league.population.members import MAIN, guest_name
from league.population.series import Series
from league.population.standings import Standings
from league.runtime.coordinator.archive import Archive
from league.runtime.coordinator.rounds import Fixture
from league.runtime.messages import Evaluated, Results, Updated
from league.runtime.supervision.supervisor import Worker
from league.store.directory import RunDirectory
from league.store.metrics import Averages, MetricsFile
from league.store.status import Status, WorkerStatus

_logger = logging.getLogger("league")
_STATUS_SECONDS = 0.5
_COMPLAINT_SECONDS = 60.0
_UPDATES_A_LOGICAL_SECOND = 10


class MetricsSink(Protocol):
    """The run's trackers."""

    def log(
        self, step: int, metrics: dict[str, float], games: Mapping[str, bytes], is_repeat: bool = False
    ) -> None: ...

    def check(self) -> None: ...


class Reporter:
    """In a deterministic run, lines are spaced by updates and not by seconds, and no metric is a measure of time."""

    def __init__(
        self,
        run: RunDirectory,
        archive: Archive,
        trackers: MetricsSink,
        settings: Settings,
        on_status: Callable[[Status], None],
    ) -> None:
        self._run, self._archive, self._progress = run, archive, archive.state.progress
        self._trackers, self._settings, self._on_status = trackers, settings, on_status
        self._seat_labels, self._info_seen = [label(seat) for seat in archive.spec.seats], set[str]()
        self._file, self._lost_up_to = MetricsFile(run.metrics), -1
        self.go_back()
        self._kinds = {STRANGER: "strangers"} | {guest_name(source): "guests" for source in settings.league.guests}
        self._status_due, self._cpu_seconds, self._cpu_read_at = 0.0, dict[str, float](), 0.0
        self._workers: Sequence[Worker] = ()
        self._complaint_due = 0.0

    def go_back(self) -> None:
        """Forget all that was logged after the present step, since the weights that it spoke of are lost."""
        if (highest := self._file.keep_up_to(self._progress.step)) > self._progress.step:
            self._lost_up_to = max(self._lost_up_to, highest)
        self._run.delete_games_after(self._progress.step)
        self.averages, self._rows_trained = Averages(), 0
        self._at_start = self._at_last_line = self._progress.model_copy()

    def forget_games(self) -> None:
        """Drop the figures of training games that have not been logged yet."""
        self.averages.drop("train/")

    def games_played(self, series: Series, results: Results) -> None:
        if series.incarnation is None:
            return
        whole = results.lengths > 0
        self.averages.extend("train/game_length", results.lengths[whole].tolist())
        self._note_info(results.info)
        own = np.resize(np.array(series.matchups(self._archive.spec)) == series.member, results.returns.shape)
        against = "self" if own.all() else self._kinds.get(series.opponents[0], "league")
        prefix, spec = f"{_prefix(series.member)}train/{against}", self._archive.spec
        won = seat_scores(spec, results.returns) == 1
        self.averages.add({f"{prefix}/zero_sum": spec.zero_sum})
        if spec.zero_sum:
            self.averages.add({f"{prefix}/stakes_vary": stakes_vary(spec, results.returns[whole])})
        own &= whole[:, None]
        for seat, name in enumerate(self._seat_labels):
            self.averages.count(f"{prefix}/games_{name}", int(own[:, seat].sum()))
            self.averages.extend(f"{prefix}/return_{name}", results.returns[own[:, seat], seat].tolist())
            if spec.has_winners:
                self.averages.extend(f"{prefix}/win_rate_{name}", won[own[:, seat], seat].tolist())

    def _note_info(self, info: Mapping[str, list[float]]) -> None:
        for key in self._settings.run.log_info:
            names = {key: label(key)} | {
                f"{key}/{seat}": f"{label(key)}/{label(seat)}" for seat in self._archive.spec.seats
            }
            for own in names.keys() & info.keys():
                self.averages.extend(f"info/{names[own]}", info[own])
            if names.keys().isdisjoint(info) and key not in self._info_seen:
                _logger.warning(f"run.log_info names '{key}', and the first games ended with no number under that key.")
            self._info_seen.add(key)

    def updated(self, update: Updated) -> None:
        self.averages.add({_prefix(update.member) + key: value for key, value in update.metrics.items()})
        self.averages.count(f"{_prefix(update.member)}progress/updates", 1)
        self._rows_trained += update.rows
        if self._is_line_due():
            self._log_training()

    def _is_line_due(self) -> bool:
        step, seconds = self._progress.step, self._settings.run.log_seconds
        if self._settings.run.deterministic:
            return step == 1 or step % max(1, round(seconds * _UPDATES_A_LOGICAL_SECOND)) == 0
        is_first = self._at_last_line is self._at_start
        return is_first or self._progress.elapsed_s >= self._at_last_line.elapsed_s + seconds

    def saved(self) -> None:
        self._run.write_status(self._status(self._workers))

    def rated(self, standings: Standings) -> None:
        if self._progress.share_used < 1:  # a key has one value a step, and the last step's is for `finish`
            self._log(self._progress.step, standings.metrics(), {})

    def evaluated(self, fixture: Fixture, result: Evaluated) -> None:
        if result.notice:
            _logger.warning("".join(filter(str.isprintable, result.notice)))
        prefix = f"eval/{label(fixture.opponent)}"
        steps = {f"{prefix}/step": fixture.step, f"{prefix}/opponent_step": fixture.opponent_step}
        steps["exact/step"] = fixture.step if "exact/exploitability" in result.metrics else None
        metrics = result.metrics | self._file.pooled(result.metrics)
        metrics |= {key: step for key, step in steps.items() if step is not None}
        if self._log(fixture.step, metrics, result.records):
            self._run.save_games(fixture.step, result.records)

    def dropped(self, count: int, reason: str) -> None:
        self.averages.count("transport/dropped", count)
        if time.monotonic() >= self._complaint_due:
            self._complaint_due = time.monotonic() + _COMPLAINT_SECONDS
            _logger.warning(f"Dropped a message: {reason}. The metric transport/dropped counts them.")

    def tick(self, now: float, workers: Sequence[Worker]) -> None:
        self._workers = workers
        if now >= self._status_due:
            self._status_due = now + _STATUS_SECONDS
            self._trackers.check()
            self._run.write_status(status := self._status(workers))
            self._on_status(status)

    def finish(self, standings: Standings) -> None:
        """Log what is left. A deterministic run that will be resumed logs nothing, as if it had never stopped."""
        if self._archive.is_finished or not self._settings.run.deterministic:
            if any(key.endswith("progress/updates") for key in self.averages.counts):
                self._log_training()
            files = {"standings.json": json.dumps(standings.report()).encode()}
            self._log(self._progress.step, standings.metrics(), files)
        self._run.write_status(self._status(workers=[]))

    def _log_training(self) -> None:
        now = self._progress
        metrics = self.averages.take() | {"progress/moves": now.moves, "progress/games": now.games}
        if not self._settings.run.deterministic:
            metrics |= self._health()
        self._at_last_line, self._rows_trained = now.model_copy(), 0
        self._log(now.step, metrics, {})

    def _health(self) -> dict[str, float]:
        now, before = self._progress, self._at_last_line
        metrics = {"workers/restarts": sum(worker.restarts for worker in self._workers), **self._cores_used()}
        if seconds := now.elapsed_s - before.elapsed_s:
            metrics["throughput/moves_per_s"] = (now.moves - before.moves) / seconds
            metrics["throughput/trained_per_s"] = self._rows_trained / seconds
        return metrics

    def _cores_used(self) -> dict[str, float]:
        """Return the cores that each role kept busy. It goes by the wall clock, since the budget's clock can stop."""
        before, self._cpu_seconds = self._cpu_seconds, defaultdict(float, coordinator=time.process_time())
        for worker in self._workers:
            self._cpu_seconds[worker.role] += worker.cpu_seconds()
        then, self._cpu_read_at = self._cpu_read_at, time.monotonic()
        seconds = self._cpu_read_at - then
        return {f"cpu/{role}": max(0, self._cpu_seconds[role] - old) / seconds for role, old in before.items()}

    def _log(self, step: int, metrics: Mapping[str, float], games: Mapping[str, bytes]) -> bool:
        if new := self._file.append(step, self._progress.elapsed_s, metrics):
            self._trackers.log(step, new, games, is_repeat=step <= self._lost_up_to)
        return bool(new)

    def _status(self, workers: Sequence[Worker]) -> Status:
        now, start = self._progress, self._at_start
        used, gained = min(1.0, now.share_used), now.share_used - start.share_used
        seconds_left = (1 - used) * (now.elapsed_s - start.elapsed_s) / gained if gained > 0 else None
        return Status(
            state="running",
            run_dir=str(self._run.path),
            game=self._archive.spec.name,
            network=self._settings.network.factory,
            algorithm=self._settings.algorithm,
            matchmaker=self._settings.league.matchmaker,
            deterministic=self._settings.run.deterministic,
            seats=self._seat_labels,
            opponents=self._settings.evaluation.opponents if self._settings.evaluation.count else [],
            **now.model_dump(include={"step", "moves", "games", "elapsed_s"}),
            saved_step=self._archive.step,
            budget_used=used,
            seconds_left=seconds_left,
            workers=[WorkerStatus(role=each.role, pid=each.process.pid, restarts=each.restarts) for each in workers],
            metrics=self._file.newest,
        )


def _prefix(member: str) -> str:
    return "" if member == MAIN else f"members/{member}/"
