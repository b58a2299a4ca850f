"""MLflow, through its own client: to the store that MLFLOW_TRACKING_URI names, or else to ./mlflow.db."""

import os
import re
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from league.tracking import Subject

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # before the import, or the client reports to its makers

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from mlflow.exceptions import MlflowException

_ID_TAG = "league.run_id"


class MlflowTracker:
    def __init__(self, subject: Subject) -> None:
        self._client = client = MlflowClient(os.environ.get("MLFLOW_TRACKING_URI", "sqlite:///mlflow.db"))
        experiment = self._experiment(os.environ.get("MLFLOW_EXPERIMENT_NAME", "league"))
        earlier = client.search_runs([experiment], f"tags.`{_ID_TAG}` = '{subject.id}'", max_results=1)
        run = earlier[0] if earlier else client.create_run(experiment, None, {_ID_TAG: subject.id}, subject.name)
        self._id, known = run.info.run_id, run.data.params
        client.update_run(self._id, status="RUNNING")
        details = {_name(key): str(value) for key, value in subject.details.items() if value is not None}
        # A parameter can never change, so a value that a resumed run has changed becomes a tag.
        client.log_batch(
            self._id,
            params=[Param(key, value) for key, value in details.items() if key not in known],
            tags=[RunTag(key, value) for key, value in details.items() if known.get(key, value) != value],
        )

    def log(self, step: int, metrics: Mapping[str, float], games: Mapping[str, bytes]) -> None:
        now = int(1000 * time.time())
        self._client.log_batch(self._id, [Metric(_name(key), value, now, step) for key, value in metrics.items()])
        for name, content in games.items():
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, Path(name).name)).write_bytes(content)
                self._client.log_artifact(self._id, str(path), f"games/{step}")

    def close(self) -> None:
        self._client.set_terminated(self._id)

    def _experiment(self, name: str) -> str:
        try:
            return str(self._client.create_experiment(name))
        except MlflowException:
            if not (existing := self._client.get_experiment_by_name(name)):
                raise
            return str(existing.experiment_id)


def start(subject: Subject, folder: Path, notify: Callable[[str], None]) -> MlflowTracker:
    return MlflowTracker(subject)


def _name(key: str) -> str:
    """MLflow's names have only letters, digits and a few marks."""
    return re.sub(r"[^\w/.: -]", "_", key)
