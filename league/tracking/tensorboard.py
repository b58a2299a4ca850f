"""TensorBoard, through its own event writer, which needs neither torch nor TensorFlow."""

import json
import textwrap
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.text.metadata import create_summary_metadata
from tensorboard.summary.writer.event_file_writer import EventFileWriter
from tensorboard.util.tensor_util import make_tensor_proto

from league.tracking import Subject


class TensorBoardTracker:
    def __init__(self, folder: Path) -> None:
        self._writer = EventFileWriter(str(folder))

    def log(self, step: int, metrics: Mapping[str, float], games: Mapping[str, bytes]) -> None:
        scalars = [Summary.Value(tag=key, simple_value=value) for key, value in metrics.items()]
        self.write(step, scalars + [_game(f"games/{name}", content) for name, content in games.items()])

    def write(self, step: int, values: list[Any]) -> None:
        self._writer.add_event(Event(wall_time=time.time(), step=step, summary=Summary(value=values)))
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()


def start(subject: Subject, folder: Path, notify: Callable[[str], None]) -> TensorBoardTracker:
    tracker = TensorBoardTracker(folder)
    tracker.write(0, [_text("settings", json.dumps(subject.details, indent=2))])
    return tracker


def _game(tag: str, content: bytes) -> Any:
    if tag.endswith(".gif"):
        return Summary.Value(tag=tag, image=Summary.Image(encoded_image_string=content))
    return _text(tag, content.decode(errors="replace"))


def _text(tag: str, text: str) -> Any:
    verbatim = textwrap.indent(text, "    ")  # TensorBoard reads text as Markdown
    return Summary.Value(tag=tag, metadata=create_summary_metadata(None, None), tensor=make_tensor_proto(verbatim))
