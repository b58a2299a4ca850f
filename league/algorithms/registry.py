"""From `--algorithm NAME` or `--algorithm file.py:factory` to an algorithm's class."""

import inspect

from league.algorithms.ddpg import DDPG, TD3
from league.algorithms.gumbel import Gumbel
from league.algorithms.muzero import MuZero
from league.algorithms.ppo import PPO
from league.algorithms.vtrace import VTrace
from league.config.settings import LearnerSettings
from league.core.algorithm import Algorithm
from league.errors import InputError, suggestion
from league.factories import blaming, load_factory, split_parameters

BUILT_IN: dict[str, type[Algorithm]] = {
    "vtrace": VTrace,
    "ppo": PPO,
    "gumbel": Gumbel,
    "muzero": MuZero,
    "ddpg": DDPG,
    "td3": TD3,
}


def algorithm_class(text: str) -> type[Algorithm]:
    """A user's factory is a subclass of `Algorithm`, or a function that returns one."""
    if text in BUILT_IN:
        return BUILT_IN[text]
    if ":" not in text:
        hint = suggestion(text, BUILT_IN) or f" Choose {', '.join(BUILT_IN)} or your own, as file.py:factory."
        raise InputError(f"Unknown algorithm '{text}'.{hint}")
    name, parameters = split_parameters(text)
    found = load_factory(name)
    if not isinstance(found, type):
        with blaming(text):
            found = found(**parameters)
    elif parameters:
        raise InputError(
            f"{name} is a class, which takes settings: write --set learner.{next(iter(parameters))}=VALUE."
        )
    if not (isinstance(found, type) and issubclass(found, Algorithm)):
        raise InputError(
            f"{name} should be a subclass of league.VTrace, league.PPO or league.Algorithm, or return one."
        )
    if inspect.isabstract(found):
        raise InputError(f"{name} has to define {', '.join(sorted(found.__abstractmethods__))}.")
    for base in found.__mro__[1:]:
        inherited = vars(base).get("Settings", LearnerSettings)
        if not (isinstance(found.Settings, type) and issubclass(found.Settings, inherited)):
            raise InputError(
                f"In {name}, write `class Settings({base.__name__}.Settings)`, to keep the other settings."
            )
    return found
