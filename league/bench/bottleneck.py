"""Names the part of a run that limits its speed, from what each role's processes were seen to do."""

from league.bench.system import Rates

_BUSY = 0.8  # of the time, for a core or a process that has none to spare
_FULL = 0.9  # of all the CPU time, for a machine that has none to spare
_ADVICE = {
    "actor": "Make the game's step faster, or add cores with --actors to use them.",
    "inference": "Try --inference local, a smaller network or a GPU.",
    "learner": "Try more cores, a smaller network or a GPU.",
    "coordinator": "Its games are very short, and more cores will not help.",
}
_ADVICE_ON_A_GPU = {
    "inference": "Raise actors.in_flight, so that requests are larger.",
    "learner": "Raise learner.batch_size, or add GPUs with torchrun.",
}
_NAMES = {"actor": "the actors", "inference": "the inference server"}


def bottleneck(rates: Rates, cores: int, actors: int, device: str) -> dict[str, str]:
    """Return its `role`, and a `reason` that says what to try."""
    used = rates.cores
    advice = _ADVICE | (_ADVICE_ON_A_GPU if device == "cuda" else {})
    if (total := sum(used.values())) >= _BUSY * cores:
        role = max(advice, key=used.__getitem__)
        reason = f"The cores are busy, and {used[role] / total:.0%} of that is {_NAMES.get(role, f'the {role}')}."
    elif rates.machine_load >= _FULL:
        reason = f"The machine is busy, and training got only {total:.1f} of its {cores} cores, so these rates are low."
        return {"role": "other programs", "reason": f"{reason} Measure again when it is idle."}
    elif rates.learner_wait_share < 1 - _BUSY:
        role, reason = "learner", "The learner seldom waits for games."
    else:
        loads = {"actor": used["actor"] / actors, "inference": used["inference"], "coordinator": used["coordinator"]}
        role = max(loads, key=loads.__getitem__)
        reason = f"The learner waits {rates.learner_wait_share:.0%} of the time"
        if loads[role] < _BUSY / 2:
            return {"role": "actor", "reason": f"{reason}, and so does the game. Add --actors, even past the cores."}
        reason += f", for {_NAMES.get(role, f'the {role}')}."
    return {"role": role, "reason": f"{reason} {advice[role]}"}
