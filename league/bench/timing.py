"""Timing one thing on one core."""

import time
from collections.abc import Callable


def per_second(work: Callable[[], int], seconds: float) -> float:
    """`work` returns how much it has done. Its first call, which may compile something, is not counted."""
    work()
    done, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        done += work()
    return done / elapsed
