"""Seeded resets of an Atari game that do not load its ROM again."""

import random
import re
import sys
from typing import Any

_GENERATOR = re.compile(rb"(?:\d+ ){600,}")  # the words of a Mersenne Twister, as a saved state spells them


def keep_rom_loaded(env: Any) -> None:
    """If `env` is ALE's, make its seeded resets restore a saved state, which is many times faster.

    ALE takes a seed only while it loads a ROM. So the ROM is loaded once, with a fixed seed, and each game's seed
    shuffles the words of the saved random generators. A game still follows from its seed alone.
    """
    ale_py = sys.modules.get("ale_py")
    if ale_py is None or not isinstance(env, ale_py.AtariEnv):
        return
    load = env.load_game
    saved = b""

    def restore() -> None:
        nonlocal saved
        shuffler = random.Random(env.ale.getInt("random_seed"))
        if not saved:
            env.ale.setInt("random_seed", 1)
            load()
            saved = env.ale.cloneState(include_rng=True).serialize()

        def shuffled(match: re.Match[bytes]) -> bytes:
            first, *words = match[0].split()  # the first word may begin with a byte of the previous field
            shuffler.shuffle(words)
            return b" ".join([first, *words, b""])

        env.ale.restoreState(ale_py.ALEState(_GENERATOR.sub(shuffled, saved)))

    env.load_game = restore
