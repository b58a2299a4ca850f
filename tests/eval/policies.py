"""Policies whose answers a test dictates."""

import dataclasses

import numpy as np

from league.core.policy import PROBABILITIES, Decision
from tests.fakes import FlatPolicy


class Predicting(FlatPolicy):
    """Finds every move as likely, and gives the same predictions, such as `values`, for every position."""

    def __init__(self, **predictions):
        self.predictions = predictions

    def submit(self, request):
        decision = super().submit(request)
        extras = {name: np.array([each] * len(request)) for name, each in self.predictions.items()}
        return dataclasses.replace(decision, extras=decision.extras | extras)


class Always:
    """Plays one action of two."""

    memory = 0

    def __init__(self, action):
        self.action = action

    def submit(self, request):
        actions = np.full(len(request), self.action)
        return Decision(actions, request.memories, {PROBABILITIES: np.eye(2)[actions]})
